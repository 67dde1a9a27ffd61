#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/density.hpp"
#include "lodemill/cluster/mass_matrix.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The mean of each hat over all ranks' rows. Each value is rounded to a whole number of small
/// units before it is added, so the sums are the same in any order. Collective.
inline std::vector<double> hat_means(const Context& context, const SparseGrid& grid,
                                     std::span<const Bounds> bounds, const Features& x) {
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

  std::vector<PerThread<HatWalk>> walks(context.threads(), {HatWalk{grid}});
  std::vector<std::vector<Index>> sums(context.threads(), std::vector<Index>(grid.size() + 16));
  parallel_for(context.threads(), ceil_div(x.rows(), HatWalk::block), [&](Index block, int thread) {
    const Index first = block * HatWalk::block;
    walks[thread].load(std::min(HatWalk::block, x.rows() - first),
                       [&](Index i, Index dimension) { return unit(first + i, dimension); });
    walks[thread].accumulate(units, sums[thread].data());
  });
  auto& total = sums.front();
  for (const auto& own : std::span{sums}.subspan(1))
    std::ranges::transform(total, own, total.begin(), std::plus{});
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
/// preconditioners here. A product is so cheap that every rank makes it, and nothing is sent.
inline Solution solve_density(const SparseGrid& grid, std::vector<double> means, double lambda,
                              double tolerance, Index max_iterations, int threads) {
  const auto dot = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const double scale = std::pow(3.0, static_cast<double>(grid.dimensions()));
  MassMatrix matrix{grid, threads};
  Solution solution{std::vector<double>(means.size())};
  auto residual = std::move(means);
  for (double& value : residual) value *= scale;
  auto search = residual;
  std::vector<double> image;
  const double first_norm = dot(residual, residual);
  for (double norm = first_norm;
       solution.residual > tolerance && solution.iterations < max_iterations;
       ++solution.iterations) {
    image = search;
    matrix.multiply(image);
    for (std::size_t i = 0; i < image.size(); ++i) image[i] += lambda * scale * search[i];
    const double length = norm / dot(search, image);
    for (std::size_t i = 0; i < image.size(); ++i) {
      solution.coefficients[i] += length * search[i];
      residual[i] -= length * image[i];
    }
    const double last_norm = std::exchange(norm, dot(residual, residual));
    for (std::size_t i = 0; i < image.size(); ++i)
      search[i] = residual[i] + norm / last_norm * search[i];
    solution.residual = std::sqrt(norm / first_norm);
  }
  if (!std::isfinite(solution.residual))
    fail("the density cannot be solved with a `lambda` of ", lambda);
  return solution;
}

}  // namespace lodemill::detail
