#pragma once

#include "lodemill/cluster/detail/pole_sets.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// Multiplies by 3^d times the matrix of the L2 products of a grid's hats, in linear time.
///
/// In one dimension that matrix is U' D U. U takes from each level's hats their projection onto the
/// coarser ones, and adds it to those; D holds the products of what is left, which is orthogonal
/// between levels. Neither moves anything to a finer level, so a sparse grid can apply D U along
/// every line of each dimension in turn, and then U'. With the factor 3, a line of one point needs
/// no work.
class MassMatrix {
 public:
  MassMatrix(const SparseGrid& grid, int threads)
      : threads_{threads},
        pole_sets_{pole_sets_of(grid)},
        scratch_(threads),
        pivots_(Index{1} << (grid.level() - 1)) {
    for (std::size_t i = 1; i < pivots_.size(); ++i) pivots_[i] = 1 / (4 - pivots_[i - 1]);
  }

  void multiply(std::span<double> vector) {
    for (const bool transposed : {false, true}) {
      for (const auto& pole_sets : pole_sets_) {
        // One task per pole set would be too small in many dimensions.
        const Index tasks = std::min(std::ssize(pole_sets), Index{8} * threads_);
        parallel_for(
            std::ssize(vector) < 20'000 ? 1 : threads_, tasks, [&](Index task, int thread) {
              for (Index i = task; i < std::ssize(pole_sets); i += tasks)
                vectorized(
                    [&] { sweep(pole_sets[i], transposed, vector.data(), scratch_[thread]); });
            });
      }
    }
  }

 private:
  /// Arrays with a row for each point or node of a line, and a column for each line of a pole set.
  struct Scratch {
    std::vector<double> surplus, projection, fine, coarse;
  };

  /// Calls `pair(value in the vector, value in the rows)` for each point of one level.
  template <class Pair>
  static void for_each_point(const PoleSet& poles, int level, double* vector, double* rows,
                             Pair pair) {
    const Index points = Index{1} << (level - 1);
    double* from = vector + poles.starts[level - 1];
    for (Index outer = 0; outer < poles.outer; ++outer) {
      for (Index point = 0; point < points; ++point, from += poles.inner) {
        double* const to = rows + (point * poles.outer + outer) * poles.inner;
        for (Index inner = 0; inner < poles.inner; ++inner) pair(from[inner], to[inner]);
      }
    }
  }

  /// Solves tridiag(1, 4, 1) x = `rows` in place, on the nodes 1 to `last` - 1. Both ends are zero.
  void solve(double* rows, Index last, Index lines) const {
    std::fill_n(rows, lines, 0);
    std::fill_n(rows + last * lines, lines, 0);
    for (Index node = 1; node < last; ++node) {
      double* const row = rows + node * lines;
      for (Index i = 0; i < lines; ++i) row[i] = (row[i] - row[i - lines]) * pivots_[node];
    }
    for (Index node = last - 2; node > 0; --node) {
      double* const row = rows + node * lines;
      for (Index i = 0; i < lines; ++i) row[i] -= pivots_[node] * row[i + lines];
    }
  }

  void sweep(const PoleSet& poles, bool transposed, double* vector, Scratch& scratch) const {
    const int levels = static_cast<int>(poles.starts.size());
    const Index lines = poles.outer * poles.inner;
    const std::size_t size = ((Index{1} << levels) + 1) * lines;
    for (auto* array : {&scratch.surplus, &scratch.projection, &scratch.fine, &scratch.coarse}) {
      if (array->size() < size) array->resize(size);
    }
    if (!transposed) std::fill_n(scratch.fine.begin(), size, 0);
    for (int step = 0; step < levels; ++step) {
      const int level = transposed ? step + 1 : levels - step;
      for_each_point(poles, level, vector, scratch.surplus.data(),
                     [](double from, double& to) { to = from; });
      if (transposed) {
        refine(level, lines, scratch);
      } else {
        coarsen(level, lines, scratch);
      }
      for_each_point(poles, level, vector, scratch.surplus.data(),
                     [](double& to, double from) { to = from; });
      scratch.fine.swap(scratch.coarse);
    }
  }

  /// One level of D U. `fine` has the finer levels' projections, as values at this level's nodes,
  /// and `coarse` gets them and this level's at the next level's nodes.
  void coarsen(int level, Index lines, Scratch& scratch) const {
    const Index points = Index{1} << (level - 1);
    double* const surplus = scratch.surplus.data();
    double* const projection = scratch.projection.data();
    for (Index point = 0; point < points; ++point) {
      const double* const left = scratch.fine.data() + 2 * point * lines;
      for (Index i = 0; i < lines; ++i)
        surplus[point * lines + i] += left[lines + i] - (left[i] + left[2 * lines + i]) / 2;
    }
    for (Index i = lines; i < points * lines; ++i)
      projection[i] = 1.5 * (surplus[i - lines] + surplus[i]);
    solve(projection, points, lines);
    for (Index node = 0; node <= points; ++node) {
      for (Index i = 0; i < lines; ++i)
        scratch.coarse[node * lines + i] =
            scratch.fine[2 * node * lines + i] + projection[node * lines + i];
    }
    const double width = std::ldexp(1.0, -level);
    for (Index i = 0; i < points * lines; ++i)
      surplus[i] = width * (2 * surplus[i] - 1.5 * (projection[i] + projection[i + lines]));
  }

  /// One level of U': the steps of U in reverse. It reads `coarse` and writes the next level's
  /// values to `fine`, which `sweep` then swaps with `coarse`.
  void refine(int level, Index lines, Scratch& scratch) const {
    const Index points = Index{1} << (level - 1);
    double* const surplus = scratch.surplus.data();
    double* const projection = scratch.projection.data();
    std::copy_n(scratch.coarse.begin(), points * lines, projection);
    solve(projection, points, lines);
    for (Index i = 0; i < points * lines; ++i)
      surplus[i] += 1.5 * (projection[i] + projection[i + lines]);
    for (Index point = 0; point < points; ++point) {
      double* const left = scratch.fine.data() + 2 * point * lines;
      const double* const own = surplus + point * lines;
      std::copy_n(own, lines, left + lines);
      for (Index i = 0; point > 0 && i < lines; ++i)
        left[i] = scratch.coarse[point * lines + i] - (own[i - lines] + own[i]) / 2;
    }
  }

  int threads_;
  std::vector<std::vector<PoleSet>> pole_sets_;  // By dimension.
  std::vector<PerThread<Scratch>> scratch_;
  std::vector<double> pivots_;  // The reciprocal pivots of tridiag(1, 4, 1), from node 1 on.
};

}  // namespace lodemill::detail
