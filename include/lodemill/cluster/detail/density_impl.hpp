#pragma once

#include "lodemill/cluster/detail/density_images.hpp"
#include "lodemill/cluster/detail/hat_walk.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill {

LODEMILL_API Density::Density(std::vector<Bounds> bounds, int level,
                              std::vector<double> coefficients, std::vector<double> periodic)
    : bounds_{std::move(bounds)},
      coefficients_{std::move(coefficients)},
      columns_{detail::varying(bounds_)},
      periods_{std::move(periodic)} {
  periods_.check(std::ssize(bounds_));
  const auto usable = [](Bounds pair) { return pair.is_valid() || pair.low == pair.high; };
  if (!std::ranges::all_of(bounds_, usable) || level < 1 || level > detail::max_level ||
      detail::SparseGrid::count(std::ssize(columns_), level) !=
          static_cast<double>(coefficients_.size())) {
    detail::fail("a density needs rising bounds, and a coefficient for each grid point");
  }
  grid_ = {std::ssize(columns_), level};
}

LODEMILL_API std::vector<double> Density::operator()(const Features& x, int threads) const {
  x.check();
  if (x.width() != std::ssize(bounds_) && x.sparse() == nullptr) {
    detail::fail("the rows have ", x.width(), " features, where ", bounds_.size(), " are expected");
  }
  const detail::MaskedTraps masked;
  using detail::HatWalk;
  if (coefficients_.empty()) detail::fail("the density has not been estimated");
  std::vector<double> values(x.rows());
  std::vector<PerThread<HatWalk>> walks(std::max(threads, 1), {HatWalk{grid_}});
  const auto evaluate = [&](auto value, std::span<double> results) {
    parallel_for(
        threads, ceil_div(std::ssize(results), HatWalk::block), [&](Index block, int thread) {
          const Index first = block * HatWalk::block;
          const Index size = std::min(HatWalk::block, std::ssize(results) - first);
          walks[thread].load(size, [&](Index i, Index dimension) {
            return bounds_[columns_[dimension]].to_unit(value(first + i, columns_[dimension]));
          });
          std::copy_n(walks[thread].evaluate(coefficients_.data()).begin(), size,
                      results.begin() + first);
        });
  };
  detail::sum_over_images(
      *this, [&](Index row, Index column) { return x(row, column); }, evaluate, values);
  return values;
}

LODEMILL_API Density Density::marginal(std::vector<Index> columns) const {
  const detail::MaskedTraps masked;
  std::ranges::sort(columns);
  std::vector<Bounds> bounds;
  if (columns.empty() || columns.front() < 0 || columns.back() >= std::ssize(bounds_) ||
      std::ranges::adjacent_find(columns) != columns.end())
    detail::fail("a marginal needs distinct columns from 0 to ", std::ssize(bounds_) - 1);
  std::vector<double> periodic;
  for (const Index column : columns) {
    bounds.push_back(bounds_[column]);
    if (periods_.any()) periodic.push_back(periods_[column]);
  }
  std::erase_if(columns, [&](Index column) { return !bounds_[column].is_valid(); });
  const detail::SparseGrid small{std::ssize(columns), level()};
  std::map<std::vector<int>, Index> starts;
  small.for_each_subspace([&](const auto& subspace, auto raised) {
    std::vector<int> levels(columns.size(), 1);
    for (const auto& each : raised) levels[each.dimension] = each.level;
    starts[levels] = subspace.start;
  });
  std::vector<double> sums(small.size());
  grid_.for_each_subspace([&](const auto& subspace, auto raised) {
    std::vector<int> levels(columns.size(), 1);
    std::vector<int> shifts(columns.size());
    int lost_bits = subspace.bits;
    for (const auto& each : raised) {
      const auto kept = std::ranges::find(columns, columns_[each.dimension]) - columns.begin();
      if (kept == std::ssize(columns)) continue;
      levels[kept] = each.level;
      shifts[kept] = subspace.bits - each.bits;
      lost_bits -= each.level - 1;
    }
    // A hat of level l has the integral 2^-l.
    const double weight =
        std::ldexp(1.0, static_cast<int>(std::ssize(columns) - grid_.dimensions()) - lost_bits);
    double* const target = sums.data() + starts.at(levels);
    for (Index point = 0; point < Index{1} << subspace.bits; ++point) {
      Index index = 0;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        index =
            index << (levels[i] - 1) | (point >> shifts[i] & ((Index{1} << (levels[i] - 1)) - 1));
      }
      target[index] += weight * coefficients_[subspace.start + point];
    }
  });
  return {std::move(bounds), level(), std::move(sums), std::move(periodic)};
}

}  // namespace lodemill
