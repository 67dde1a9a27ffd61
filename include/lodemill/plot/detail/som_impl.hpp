#pragma once

#include <numbers>

#include "lodemill/plot/detail/frame.hpp"
#include "lodemill/plot/som.hpp"

namespace lodemill {
namespace detail {

/// The cells that draw a SOM. If it has more than `most` units on a side, each cell pools a square
/// of units.
class MapCells {
 public:
  MapCells(const Lattice& lattice, double side, Index most)
      : lattice_{lattice},
        pool_{ceil_div(std::max(lattice.rows, lattice.columns), most)},
        cells_{ceil_div(lattice.rows, pool_), ceil_div(lattice.columns, pool_),
               pool_ == 1 ? lattice.grid : MapGrid::rectangular},
        size_{side / (static_cast<double>(std::max(cells_.rows, cells_.columns)) + 0.5)} {}

  [[nodiscard]] Index count() const { return cells_.units(); }
  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] Index cell_of(Index unit) const {
    return unit / lattice_.columns / pool_ * cells_.columns + unit % lattice_.columns / pool_;
  }

  [[nodiscard]] Point centre(Point corner, Index cell) const {
    const Index row = cell / cells_.columns;
    return {
        corner.x + size_ * (static_cast<double>(cell % cells_.columns) + cells_.shift(row) + 0.5),
        corner.y +
            size_ * (static_cast<double>(row) * std::sqrt(cells_.squared_row_spacing()) + 0.6)};
  }

  /// Shades each cell by the mean `value_of(unit)`, from light to dark. Returns the range of the
  /// shades, which leaves out the farthest 2% at either end.
  template <class ValueOf>
  std::array<double, 2> shade(Svg& svg, Point corner, ValueOf value_of) const {
    std::vector<double> means(count());
    std::vector<double> units(count());
    for (Index unit = 0; unit < lattice_.units(); ++unit)
      means[cell_of(unit)] += (value_of(unit) - means[cell_of(unit)]) / ++units[cell_of(unit)];
    auto sorted = means;
    std::ranges::sort(sorted);
    const double low = sorted[sorted.size() / 50];
    const double high = sorted[sorted.size() - 1 - sorted.size() / 50];
    for (Index cell = 0; cell < count(); ++cell) {
      const Point middle = centre(corner, cell);
      const int corners = cells_.hexagonal() ? 6 : 4;
      const double radius = size_ / 2 / std::cos(std::numbers::pi / corners) + 0.3;
      std::vector<Point> outline;
      for (int i = 0; i < corners; ++i) {
        const double angle = std::numbers::pi * (2 * i + 1) / corners;
        outline.push_back(
            {middle.x + radius * std::cos(angle), middle.y + radius * std::sin(angle)});
      }
      svg.line(outline,
               colour(high > low ? std::clamp((means[cell] - low) / (high - low), 0.0, 1.0) : 0));
    }
    return {low, high};
  }

  static std::string colour(double depth) {
    return concat("fill:rgb(", std::lround(250 - 215 * depth), ',', std::lround(248 - 200 * depth),
                  ',', std::lround(240 - 165 * depth), ')');
  }

 private:
  Lattice lattice_;
  Index pool_;
  Lattice cells_;
  double size_;
};

}  // namespace detail

LODEMILL_API std::string plot(const SomModel& model) {
  const detail::MaskedTraps masked;
  using detail::concat;
  using detail::Frame;
  if (model.hits().empty()) detail::fail("the model has not been trained");
  const detail::MapCells cells{model.lattice(), Frame::side + 60, 100};
  constexpr detail::Point corner{20, 5};
  auto svg = Frame::picture();
  const auto heights = model.u_matrix();
  const auto [low, high] = cells.shade(svg, corner, [&](Index unit) { return heights[unit]; });

  const Classes& classes = model.schema().classes;
  std::vector<double> hits(cells.count());
  std::vector<Index> most_hit_units(cells.count(), no_unit);
  for (Index unit = 0; unit < model.lattice().units(); ++unit) {
    hits[cells.cell_of(unit)] += static_cast<double>(model.hits()[unit]);
    Index& most_hit = most_hit_units[cells.cell_of(unit)];
    if (most_hit == no_unit || model.hits()[unit] > model.hits()[most_hit]) most_hit = unit;
  }
  const double most = std::ranges::max(hits);
  for (Index cell = 0; cell < cells.count(); ++cell) {
    if (hits[cell] == 0) continue;
    const Label label =
        model.unit_labels().empty() ? no_label : model.unit_labels()[most_hit_units[cell]];
    svg.circle(cells.centre(corner, cell),
               cells.size() * std::max(0.12, 0.42 * std::sqrt(hits[cell] / most)),
               concat("stroke:white;stroke-width:.5;fill:",
                      label == no_label ? "#d55e00" : detail::class_colour(classes.index(label))));
    // Colours repeat among many classes.
    if (label == no_label || classes.size() <= 12 || cells.size() < 14) continue;
    const std::string name =
        shorten(classes.name(label), static_cast<std::size_t>(cells.size() / 7));
    const auto [x, y] = cells.centre(corner, cell);
    svg.text({x, y + 4}, name,
             "text-anchor:middle;font-size:10px;stroke:white;stroke-width:2;paint-order:stroke");
  }
  auto entry = [&, line = Index{0}](const std::string& style, const std::string& words) mutable {
    Frame::draw_key(svg, line++, "stroke:#999;stroke-width:.5;" + style, shorten(words, 24));
  };
  entry(detail::MapCells::colour(0), "distance " + detail::rounded_text(low, 3));
  entry(detail::MapCells::colour(1), "distance " + detail::rounded_text(high, 3));
  if (model.unit_labels().empty()) entry("fill:#d55e00", concat("up to ", most, " hits"));
  for (Index i = 0; i < std::min<Index>(classes.size(), 26) && !model.unit_labels().empty(); ++i)
    entry(concat("fill:", detail::class_colour(i)), classes.names[i]);
  return svg.finish();
}

LODEMILL_API std::string plot_planes(const SomModel& model) {
  const detail::MaskedTraps masked;
  if (model.hits().empty()) detail::fail("the model has not been trained");
  constexpr double side = 200;
  const Index planes = std::min<Index>(model.width(), 64);
  const auto across = static_cast<Index>(std::ceil(std::sqrt(planes)));
  const auto corner_of = [](Index column, Index row) {
    return detail::Point{15 + (side + 15) * static_cast<double>(column),
                         40 + (side + 45) * static_cast<double>(row)};
  };
  const auto [width, height] = corner_of(across, ceil_div(planes, across));
  detail::Svg svg{width, height - 30};
  const detail::MapCells cells{model.lattice(), side, 40};
  const RowMatrix codebook = model.codebook();
  for (Index plane = 0; plane < planes; ++plane) {
    const detail::Point corner = corner_of(plane % across, plane / across);
    const auto [low, high] =
        cells.shade(svg, corner, [&](Index unit) { return codebook(unit, plane); });
    svg.text({corner.x, corner.y - 18}, shorten(model.schema().name(plane), 24));
    svg.text({corner.x, corner.y - 4},
             detail::rounded_text(low, 3) + " to " + detail::rounded_text(high, 3), "fill:#555");
  }
  return svg.finish();
}

}  // namespace lodemill
