#pragma once

#include <cstdlib>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

inline constexpr Index max_map_side = 1 << 15;
inline constexpr Index max_map_values = Index{1} << 31;

/// How the units of a SOM are arranged.
enum class MapGrid { rectangular, hexagonal };
constexpr auto names_of(MapGrid) { return std::array{"rectangular", "hexagonal"}; }

/// The neighbourhood function of a SOM: a Gaussian, or 1 within the radius and 0 beyond it.
enum class Neighbourhood { gaussian, bubble };
constexpr auto names_of(Neighbourhood) { return std::array{"gaussian", "bubble"}; }

/// The positions of the units of a SOM, numbered from 0 in row-major order. A hexagonal grid shifts
/// odd rows right by 0.5, and spaces rows sqrt(0.75) apart.
struct Lattice {
  Index rows = 0;
  Index columns = 0;
  MapGrid grid = MapGrid::rectangular;
  bool toroidal = false;  ///< Opposite edges are joined.

  [[nodiscard]] Index units() const { return rows * columns; }
  [[nodiscard]] bool hexagonal() const { return grid == MapGrid::hexagonal; }
  [[nodiscard]] double shift(Index row) const { return hexagonal() && row % 2 == 1 ? 0.5 : 0; }
  [[nodiscard]] double squared_row_spacing() const { return hexagonal() ? 0.75 : 1; }

  /// The squared vertical distance between two rows, and the squared horizontal distance for an
  /// `offset` in columns. Both are exact.
  [[nodiscard]] double squared_dy(Index row, Index other) const {
    return squared_row_spacing() * squared_offset(static_cast<double>(row - other), rows);
  }
  [[nodiscard]] double squared_dx(double offset) const { return squared_offset(offset, columns); }

  [[nodiscard]] double squared_distance(Index unit, Index other) const {
    return squared_dy(unit / columns, other / columns) +
           squared_dx(static_cast<double>(unit % columns - other % columns) +
                      shift(unit / columns) - shift(other / columns));
  }

  /// A unit has up to eight neighbours, or six on a hexagonal grid.
  [[nodiscard]] bool adjacent(Index unit, Index other) const {
    return unit != other && squared_distance(unit, other) <= (hexagonal() ? 1 : 2);
  }

  /// The rows or columns within `reach` of `position`, each once, on an axis of length `size`. On a
  /// torus they may lie outside [0, size); `wrap` maps them back.
  [[nodiscard]] Range around(Index position, Index reach, Index size) const {
    if (!toroidal)
      return {std::max<Index>(0, position - reach), std::min(size, position + reach + 1)};
    return 2 * reach + 1 >= size ? Range{0, size} : Range{position - reach, position + reach + 1};
  }

  static Index wrap(Index position, Index size) {
    return position < 0 ? position + size : position >= size ? position - size : position;
  }

  /// Calls `visit(other)` for each neighbour of a unit.
  template <class Visit>
  void for_each_neighbour(Index unit, Visit visit) const {
    const Range near_rows = around(unit / columns, 1, rows);
    const Range near_columns = around(unit % columns, 1, columns);
    for (Index row = near_rows.begin; row < near_rows.end; ++row) {
      for (Index column = near_columns.begin; column < near_columns.end; ++column) {
        if (const Index other = wrap(row, rows) * columns + wrap(column, columns);
            adjacent(unit, other))
          visit(other);
      }
    }
  }

  /// Throws unless such a map of `width` features can exist.
  void check(Index width = 1) const {
    if (std::min(rows, columns) < 1 || std::max(rows, columns) > max_map_side || units() < 2)
      detail::fail("a `map` needs two or more units, and from 1 to ", max_map_side,
                   " rows and columns");
    if (hexagonal() && toroidal && rows % 2 == 1)
      detail::fail("a hexagonal `map` needs an even number of rows to be `toroidal`");
    if (units() * width > max_map_values)
      detail::fail("a `map` of ", units(), " units with ", width, " features is past the limit of ",
                   max_map_values, " values");
  }

  friend bool operator==(const Lattice&, const Lattice&) = default;

 private:
  [[nodiscard]] double squared_offset(double offset, Index size) const {
    const double gap =
        toroidal ? std::min(std::abs(offset), static_cast<double>(size) - std::abs(offset))
                 : offset;
    return gap * gap;
  }
};

}  // namespace lodemill
