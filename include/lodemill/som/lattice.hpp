#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

inline constexpr Index max_map_side = 1 << 15;
inline constexpr Index max_map_values = Index{1} << 31;

enum class MapGrid { rectangular, hexagonal };
enum class Neighbourhood { gaussian, bubble };

/// Where the units of a map lie. They are numbered row by row from 0, the column fastest. A
/// hexagonal grid shifts its odd rows right by a half, and has them sqrt(0.75) apart.
struct Lattice {
  Index rows = 0;
  Index columns = 0;
  MapGrid grid = MapGrid::rectangular;
  bool toroidal = false;  ///< Opposite edges are joined.

  [[nodiscard]] Index units() const { return rows * columns; }
  [[nodiscard]] bool hexagonal() const { return grid == MapGrid::hexagonal; }
  [[nodiscard]] double shift(Index row) const { return hexagonal() && row % 2 == 1 ? 0.5 : 0; }
  [[nodiscard]] double squared_pitch() const { return hexagonal() ? 0.75 : 1; }

  /// The squared distance between two rows, and across a row between two places on it. Both are
  /// exact.
  [[nodiscard]] double squared_rise(Index row, Index other) const {
    return squared_pitch() * squared_gap(static_cast<double>(row - other), rows);
  }
  [[nodiscard]] double squared_run(double offset) const { return squared_gap(offset, columns); }

  [[nodiscard]] double squared_distance(Index unit, Index other) const {
    return squared_rise(unit / columns, other / columns) +
           squared_run(static_cast<double>(unit % columns - other % columns) +
                       shift(unit / columns) - shift(other / columns));
  }

  /// A unit has up to eight neighbours, or six on a hexagonal grid.
  [[nodiscard]] bool adjacent(Index unit, Index other) const {
    return unit != other && squared_distance(unit, other) <= (hexagonal() ? 1 : 2);
  }

  /// The rows or columns within `reach` of one of `size`, each once. On a torus they may lie beyond
  /// the edges, for `wrap` to bring back.
  [[nodiscard]] Range around(Index place, Index reach, Index size) const {
    if (!toroidal) return {std::max<Index>(0, place - reach), std::min(size, place + reach + 1)};
    return 2 * reach + 1 >= size ? Range{0, size} : Range{place - reach, place + reach + 1};
  }

  static Index wrap(Index place, Index size) {
    return place < 0 ? place + size : place >= size ? place - size : place;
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
  [[nodiscard]] double squared_gap(double offset, Index size) const {
    const double gap =
        toroidal ? std::min(std::abs(offset), static_cast<double>(size) - std::abs(offset))
                 : offset;
    return gap * gap;
  }
};

}  // namespace lodemill
