#pragma once

#include "lodemill/cluster/detail/executor.hpp"
#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// The grid's bounding box. The hats vanish at its boundary, so it leaves a margin around the rows.
inline std::vector<Bounds> bounds_around(std::span<const ColumnSummary> summaries) {
  std::vector<Bounds> bounds;
  for (const auto& summary : summaries) bounds.push_back({summary.low, summary.high});
  const auto columns = varying(bounds);
  const double margin = std::min(0.1, 0.3 / static_cast<double>(columns.size()));
  for (const Index column : columns) {
    const auto [low, high] = bounds[column];
    const double room = std::max((high - low) * margin / (1 - 2 * margin), std::abs(low) * 1e-15);
    bounds[column] = {low - room, high + room};
  }
  // A grid needs one dimension, even if all rows are equal.
  const double room = std::max(1.0, std::abs(bounds[0].low)) / 2;
  if (columns.empty()) bounds[0] = {bounds[0].low - room, bounds[0].high + room};
  return bounds;
}

/// How many of all ranks' rows lie on or beyond the bounds. Collective.
inline Index rows_outside(const Communicator& ranks, const Features& x,
                          std::span<const Bounds> bounds) {
  Index outside = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    Index column = 0;
    while (column < x.width() && x(row, column) > bounds[column].low &&
           x(row, column) < bounds[column].high)
      ++column;
    outside += Index{column < x.width()};
  }
  return all_reduce<Sum>(ranks, outside);
}

/// The mean of each hat over all ranks' rows. The sums are in fixed point, and so the same in any
/// order. Collective.
inline std::vector<double> hat_means(const Executor& executor, const SparseGrid& grid,
                                     std::span<const Bounds> bounds, const Features& x) {
  const Context& context = executor.context;
  const Index rows = all_reduce<Sum>(context.ranks(), x.rows());
  const auto columns = varying(bounds);
  const auto unit = [&](Index row, Index dimension) {
    return bounds[columns[dimension]].to_unit(x(row, columns[dimension]));
  };
  double highest = 0;  // The root hat's maximum; no other hat is over 2^(level - 1) times as high.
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
  const double units =
      fixed_point_scale(rows, std::min(1.0, std::ldexp(highest, grid.level() - 1)));
  Buffer<double> own(executor.shares_work ? x.rows() * x.width() : 0);
  if (executor.shares_work)
    x.for_each({0, x.rows()}, [&](Index row, Index column, double value) {
      own[row * x.width() + column] = value;
    });
  const auto all = all_gather(context.ranks(), std::exchange(own, {}));
  executor.for_points<char>(
      all_sizes(context.ranks(), x.rows()), 0,
      [&](int home, Range some, std::span<char> /*results*/) {
        executor.steps->add_hats(
            unit_points(some.size(), bounds,
                        [&](Index i, Index column) {
                          return executor.shares_work
                                     ? all[home][(some.begin + i) * x.width() + column]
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

/// Solves (A + `report.lambda` I) coefficients = `means` by conjugate gradients, and reports the
/// convergence. The usual preconditioners do not pay, and a product is so cheap that every rank
/// computes it. Devices may round differently, so all take rank 0's result. Collective.
inline std::vector<double> solve_density(const Executor& executor, const SparseGrid& grid,
                                         std::vector<double> means, const ClusterOptions& options,
                                         DensityReport& report) {
  double scale = 1;
  for (Index i = 0; i < grid.dimensions(); ++i) scale *= 3;
  for (double& value : means) value *= scale;
  const double first_norm = dot(means, means);
  const auto solver = executor.steps->solver(std::move(means), report.lambda * scale);
  solver->solve(first_norm, [&](double norm, double /*decrease*/) {
    report.residual = std::sqrt(norm / first_norm);
    return ++report.iterations < options.max_iterations && report.residual > options.tolerance;
  });
  auto coefficients = solver->solution();
  broadcast(executor.context.ranks(), coefficients);
  if (report.iterations == 0 || !std::isfinite(report.residual))
    fail("the density cannot be solved with a `lambda` of ", report.lambda);
  report.converged = report.residual <= options.tolerance;
  return coefficients;
}

}  // namespace lodemill::detail
