#pragma once

#include "lodemill/cluster/sparse_grid.hpp"
#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// Finds the one hat of each subspace that covers a point, for a block of points at a time.
///
/// A child's hat is its parent's times the ratio of two one-dimensional hats, so a subspace costs
/// one multiplication a point. A block always has its full size, so that each point meets the same
/// instructions at any position.
class HatWalk {
 public:
  static constexpr Index block = 64;

  explicit HatWalk(const SparseGrid& grid)
      : grid_{&grid}, factors_(grid.dimensions() * grid.level()), path_(grid.level()) {}

  /// Loads up to a block of points for one `evaluate` or `accumulate`. `coordinate(point,
  /// dimension)` is in the unit cube; all hats are 0 outside it.
  template <class Coordinate>
  void load(Index points, Coordinate coordinate) {
    path_.front().value.fill(1);
    for (Index dimension = 0; dimension < grid_->dimensions(); ++dimension) {
      Row<double> values{};
      for (Index point = 0; point < points; ++point) values[point] = coordinate(point, dimension);
      vectorized([&] { load_dimension(dimension, values); });
    }
  }

  /// The sum of the hats times their coefficients, at each point.
  std::array<double, block> evaluate(const double* coefficients) {
    return vectorized([this, coefficients] {
      Row<double> sums{};
      walk(1, [&](Index start, const Hats& hats) {
        const double* const own = coefficients + start;
        for (Index i = 0; i < block; ++i) sums[i] += hats.value[i] * own[hats.index[i]];
      });
      return sums;
    });
  }

  /// Adds each hat's values to its sum, in integer multiples of 1 / `units`. None may reach 2^51.
  void accumulate(double units, Index* sums) {
    vectorized([=, this] {
      walk(units, [&](Index start, const Hats& hats) {
        Row<Index> fixed;
        for (Index i = 0; i < block; ++i) fixed[i] = to_fixed(hats.value[i]);
        Index* const own = sums + start;
        for (Index i = 0; i < block; ++i) own[hats.index[i]] += fixed[i];
      });
    });
  }

 private:
  template <class T>
  using Row = std::array<T, block>;

  struct alignas(64) Hats {
    Row<double> value{};
    Row<std::int32_t> index{};
  };

  void load_dimension(Index dimension, Row<double>& values) {
    Row<double> inverse;
    for (Index i = 0; i < block; ++i) {
      const bool inside = values[i] > 1e-300 && values[i] < 1;
      values[i] = inside ? values[i] : 0.5;
      const double root = 2 * std::min(values[i], 1 - values[i]);
      path_.front().value[i] *= inside ? root : 0;
      inverse[i] = 1 / root;
    }
    for (int level = 2; level <= grid_->level(); ++level) {
      Hats& hats = factors_[dimension * grid_->level() + level - 1];
      const double cells = std::ldexp(1.0, level - 1);
      for (Index i = 0; i < block; ++i) {
        hats.index[i] = static_cast<std::int32_t>(values[i] * cells);
        const double within = values[i] * cells - hats.index[i];
        hats.value[i] = 2 * std::min(within, 1 - within) * inverse[i];
      }
    }
  }

  template <class Visit>
  void walk(double scale, Visit visit) {
    for (double& value : path_.front().value) value *= scale;
    visit(0, path_.front());
    for (const auto& subspace : grid_->subspaces().subspan(1)) {
      const Hats& parent = path_[subspace.depth - 1];
      const Hats& factor = factors_[subspace.dimension * grid_->level() + subspace.level - 1];
      const int shift = subspace.level - 1;
      Hats hats;
      for (Index i = 0; i < block; ++i) hats.value[i] = parent.value[i] * factor.value[i];
      for (Index i = 0; i < block; ++i) hats.index[i] = parent.index[i] << shift | factor.index[i];
      if (subspace.bits + 1 < grid_->level()) path_[subspace.depth] = hats;
      visit(subspace.start, hats);
    }
  }

  const SparseGrid* grid_;
  // For each dimension and level: the hat's ratio to the root's, and its index.
  std::vector<Hats> factors_;
  std::vector<Hats> path_;  // From the root to the current subspace.
};

}  // namespace lodemill::detail
