#pragma once

#include <numbers>

#include "lodemill/plot/detail/colour_bar.hpp"
#include "lodemill/som/lattice.hpp"

namespace lodemill::detail {

/// The cells that draw a SOM within a `room`. If it has more than `most` units on a side, each cell
/// pools a square of units.
class MapCells {
 public:
  MapCells(const Lattice& lattice, Point room, Index most)
      : lattice_{lattice},
        pool_{ceil_div(std::max(lattice.rows, lattice.columns), most)},
        cells_{ceil_div(lattice.rows, pool_), ceil_div(lattice.columns, pool_),
               pool_ == 1 ? lattice.grid : MapGrid::rectangular},
        size_{std::min({room.x / in_cells().x, room.y / in_cells().y, 60.0})} {}

  [[nodiscard]] Index count() const { return cells_.units(); }
  [[nodiscard]] double size() const { return size_; }

  /// The width and the height of the map in the picture.
  [[nodiscard]] Point extent() const { return {size_ * in_cells().x, size_ * in_cells().y}; }

  /// A remark for the reader if cells pool units, and else nothing.
  [[nodiscard]] std::string pooling_note() const {
    if (pool_ == 1) return "";
    return concat("Each cell pools ", std::min(pool_, lattice_.rows), " × ",
                  std::min(pool_, lattice_.columns), " units.");
  }

  [[nodiscard]] Index cell_of(Index unit) const {
    return unit / lattice_.columns / pool_ * cells_.columns + unit % lattice_.columns / pool_;
  }

  [[nodiscard]] Point centre(Point corner, Index cell) const {
    const Index row = cell / cells_.columns;
    return {
        corner.x + size_ * (static_cast<double>(cell % cells_.columns) + cells_.shift(row) + 0.5),
        corner.y + size_ * (static_cast<double>(row) * row_spacing() + cell_height() / 2)};
  }

  /// Colours each cell by the mean `value_of(unit)`, and returns the key to the colours.
  template <class ValueOf>
  ColourBar shade(Svg& svg, Point corner, ColourMap map, ValueOf value_of) const {
    std::vector<double> means(count());
    std::vector<double> units(count());
    for (Index unit = 0; unit < lattice_.units(); ++unit)
      means[cell_of(unit)] += (value_of(unit) - means[cell_of(unit)]) / ++units[cell_of(unit)];
    const ColourBar colours = colours_for(means, map);
    const int corners = cells_.hexagonal() ? 6 : 4;
    const double radius = size_ / 2 / std::cos(std::numbers::pi / corners) + 0.5;
    std::vector<Point> outline(corners);
    for (Index cell = 0; cell < count(); ++cell) {
      const Point middle = centre(corner, cell);
      for (int i = 0; i < corners; ++i) {
        const double angle = std::numbers::pi * (2 * i + 1) / corners;
        outline[i] = {middle.x + radius * std::cos(angle), middle.y + radius * std::sin(angle)};
      }
      svg.line(outline, concat("fill:", colours.colour(means[cell])));
    }
    return colours;
  }

 private:
  /// Spans the values. It leaves out the farthest 2% at an end where they would take over a quarter
  /// of the colours, unless the rest are as good as constant.
  static ColourBar colours_for(std::vector<double> values, ColourMap map) {
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) return {map, {0, 1}};
    std::ranges::sort(values);
    const Axis whole{values.front(), values.back()};
    const double low = values[values.size() / 50];
    const double high = values[values.size() - 1 - values.size() / 50];
    if (whole.fraction(high) - whole.fraction(low) < 1e-6) return {map, whole};
    const std::array clips{whole.fraction(low) > 0.25, whole.fraction(high) < 0.75};
    return {map, {clips[0] ? low : values.front(), clips[1] ? high : values.back()}, clips};
  }

  [[nodiscard]] double row_spacing() const { return std::sqrt(cells_.squared_row_spacing()); }
  [[nodiscard]] double cell_height() const { return 1 / row_spacing(); }
  [[nodiscard]] Point in_cells() const {
    return {static_cast<double>(cells_.columns) + (cells_.rows > 1 ? cells_.shift(1) : 0),
            static_cast<double>(cells_.rows - 1) * row_spacing() + cell_height()};
  }

  Lattice lattice_;
  Index pool_;
  Lattice cells_;
  double size_;
};

}  // namespace lodemill::detail
