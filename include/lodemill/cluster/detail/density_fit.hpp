#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/executor.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The mean of each hat over all ranks' rows. Each value is rounded to a whole number of small
/// units before it is added, so the sums are the same in any order. Collective.
inline std::vector<double> hat_means(const Executor& executor, const SparseGrid& grid,
                                     std::span<const Bounds> bounds, const Features& x) {
  const Context& context = executor.context;
  const Index rows = all_reduce<Sum>(context.ranks(), x.rows());
  const auto columns = varying(bounds);
  const auto unit = [&](Index row, Index dimension) {
    return bounds[columns[dimension]].to_unit(x(row, columns[dimension]));
  };
  double highest = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    double root = 1;
    for (Index dimension = 0; dimension < grid.dimensions(); ++dimension) {
      const double value = unit(row, dimension);
      root *= std::max(0.0, 2 * std::min(value, 1 - value));
    }
    highest = std::max(highest, root);
  }
  highest = all_reduce<Maximum>(context.ranks(), highest);
  if (highest < 1e-200) fail("no row lies within the `bounds`");
  const int bits =
      std::min(50, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows))));
  const double units = std::ldexp(1.0, bits - std::min(0, std::ilogb(highest) + grid.level()));

  Buffer<double> own(executor.shares_work ? x.rows() * x.width() : 0);
  if (executor.shares_work)
    x.for_each({0, x.rows()}, [&](Index row, Index column, double value) {
      own[row * x.width() + column] = value;
    });
  const auto all = all_gather(context.ranks(), std::exchange(own, {}));
  const auto sizes = all_gather(context.ranks(), std::array{x.rows()});
  executor.for_points<char>(sizes.all(), 0, [&](int home, Range some, std::span<char> /*results*/) {
    executor.steps->add_hats(
        unit_points(some.size(), bounds,
                    [&](Index i, Index column) {
                      return executor.shares_work ? all[home][(some.begin + i) * x.width() + column]
                                                  : x(some.begin + i, column);
                    }),
        units);
  });
  auto total = executor.steps->take_hat_sums();
  all_reduce<Sum>(context.ranks(), total);
  std::vector<double> means(grid.size());
  for (Index i = 0; i < grid.size(); ++i)
    means[i] = static_cast<double>(total[i]) / units / static_cast<double>(rows);
  return means;
}

struct Solution {
  std::vector<double> coefficients;
  Index iterations = 0;
  double residual = 1;  ///< Relative to the right side.
};

/// Solves (A + lambda I) coefficients = `means` by conjugate gradients, which beat the usual
/// preconditioners here. A product is so cheap that every rank makes it. Unlike devices may round
/// differently, so all take the first rank's result. Collective.
inline Solution solve_density(const Executor& executor, const SparseGrid& grid,
                              std::vector<double> means, double lambda, double tolerance,
                              Index max_iterations) {
  const double scale = std::pow(3.0, static_cast<double>(grid.dimensions()));
  for (double& value : means) value *= scale;
  const double first_norm = std::inner_product(means.begin(), means.end(), means.begin(), 0.0);
  const auto space = executor.steps->gradient_space(std::move(means), lambda * scale);
  Solution solution;
  for (double norm = first_norm;
       solution.residual > tolerance && solution.iterations < max_iterations;
       ++solution.iterations) {
    const double last_norm = std::exchange(norm, space->advance(norm / space->multiply()));
    space->turn(norm / last_norm);
    solution.residual = std::sqrt(norm / first_norm);
  }
  solution.coefficients = space->solution();
  broadcast(executor.context.ranks(), solution.coefficients);
  if (!std::isfinite(solution.residual))
    fail("the density cannot be solved with a `lambda` of ", lambda);
  return solution;
}

}  // namespace lodemill::detail
