#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

inline constexpr Index max_dimensions = 200;
inline constexpr int max_level = 24;
inline constexpr Index max_grid_points = Index{1} << 26;

/// A regular sparse grid of hat functions on the unit cube, without boundary points.
///
/// A subspace has a level from 1 in each dimension, and 2^(level - 1) hats along it. The grid has
/// those whose levels above 1 add up to less than its own level. They form a tree, listed depth
/// first: a child raises one dimension after those that its parent has raised, and the index of one
/// of its points is the parent's index followed by level - 1 more bits.
class SparseGrid {
 public:
  struct Subspace {
    int depth = 0;      ///< The number of raised dimensions: those with a level above 1.
    int dimension = 0;  ///< The last raised dimension.
    int level = 1;      ///< The level in `dimension`.
    int bits = 0;       ///< The subspace has 2^bits points.
    Index start = 0;    ///< The index of its first point in a coefficient vector.
  };

  SparseGrid() = default;

  /// Throws, before it allocates, if the grid is past the limit.
  SparseGrid(Index dimensions, int level) : dimensions_{dimensions}, level_{level} {
    if (dimensions < 1 || dimensions > max_dimensions) {
      fail("there are ", dimensions, " columns, but a sparse grid takes from 1 to ", max_dimensions,
           "; choose some with the `columns` option");
    }
    if (level < 1 || level > max_level) fail("`level` must be from 1 to ", max_level);
    if (count(dimensions, level) > max_grid_points) {
      fail("a grid of level ", level, " in ", dimensions, " dimensions has ",
           count(dimensions, level), " points, and the limit is ", max_grid_points,
           "; set `level` to at most ", finest_level(dimensions, max_grid_points),
           ", or use fewer columns");
    }
    add({}, 0);
  }

  /// The number of grid points: the sum over j < level of 2^j C(j + d - 1, j).
  static double count(Index dimensions, int level) {
    double points = 0;
    double term = 1;
    for (int j = 0; j < level; ++j) {
      points += term;
      term = term * 2 * static_cast<double>(j + dimensions) / (j + 1);
    }
    return points;
  }

  /// The highest level whose grid has at most `points` points.
  static int finest_level(Index dimensions, Index points) {
    int level = 1;
    while (level < max_level && count(dimensions, level + 1) <= static_cast<double>(points))
      ++level;
    return level;
  }

  [[nodiscard]] Index dimensions() const { return dimensions_; }
  [[nodiscard]] int level() const { return level_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<const Subspace> subspaces() const { return subspaces_; }

  /// Calls `visit(subspace, raised)`, where `raised` has the ancestors below the root and then the
  /// subspace itself: one for each raised dimension.
  template <class Visit>
  void for_each_subspace(Visit visit) const {
    std::vector<Subspace> raised;
    for (const Subspace& subspace : subspaces_) {
      raised.resize(subspace.depth);
      if (subspace.depth > 0) raised.back() = subspace;
      visit(subspace, std::span<const Subspace>{raised});
    }
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the level.
  void add(Subspace subspace, int first_free) {
    subspace.start = size_;
    size_ += Index{1} << subspace.bits;
    subspaces_.push_back(subspace);
    for (int dimension = first_free; subspace.bits + 1 < level_ && dimension < dimensions_;
         ++dimension) {
      for (int level = 2; subspace.bits + level <= level_; ++level) {
        add({subspace.depth + 1, dimension, level, subspace.bits + level - 1}, dimension + 1);
      }
    }
  }

  Index dimensions_ = 0;
  int level_ = 0;
  Index size_ = 0;
  std::vector<Subspace> subspaces_;
};

}  // namespace lodemill::detail
