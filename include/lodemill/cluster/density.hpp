#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/hat_walk.hpp"
#include "lodemill/cluster/sparse_grid.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/features.hpp"

namespace lodemill {

/// The values of one column that map to 0 and to 1.
struct Bounds {
  double low = 0;
  double high = 1;

  [[nodiscard]] double to_unit(double value) const { return (value - low) / (high - low); }
  [[nodiscard]] bool sound() const { return low < high && std::isfinite(high - low); }

  friend bool operator==(Bounds, Bounds) = default;
};

namespace detail {

/// The columns that are not constant.
inline std::vector<Index> varying(std::span<const Bounds> bounds) {
  std::vector<Index> columns;
  for (Index column = 0; column < std::ssize(bounds); ++column) {
    if (bounds[column].sound()) columns.push_back(column);
  }
  return columns;
}

}  // namespace detail

/// A density on a sparse grid. A plain value: it needs no MPI, and threads may share one.
///
/// It takes points in the data's units, and gives the density on the unit cube that `bounds` map
/// them to; divide by `volume()` for one in the data's units. It is zero outside the bounds. Being
/// a least-squares fit, it can dip below zero where there are few points. A constant column
/// has equal bounds, and the density does not depend on it.
class Density {
 public:
  Density() = default;

  Density(std::vector<Bounds> bounds, int level, std::vector<double> coefficients)
      : bounds_{std::move(bounds)},
        coefficients_{std::move(coefficients)},
        columns_{detail::varying(bounds_)} {
    const auto usable = [](Bounds pair) { return pair.sound() || pair.low == pair.high; };
    if (!std::ranges::all_of(bounds_, usable) || level < 1 || level > detail::max_level ||
        detail::SparseGrid::count(std::ssize(columns_), level) !=
            static_cast<double>(coefficients_.size())) {
      detail::fail("a density needs rising bounds, and a coefficient for each grid point");
    }
    grid_ = {std::ssize(columns_), level};
  }

  /// The density at each row of `x`.
  [[nodiscard]] std::vector<double> operator()(const Features& x, int threads = 1) const {
    x.check();
    if (x.width() != std::ssize(bounds_) && x.sparse() == nullptr) {
      detail::fail("the rows have ", x.width(), " features, where ", bounds_.size(),
                   " are expected");
    }
    return at(x.rows(), threads, x);
  }

  /// The density at `count` points, where `coordinate(point, column)` gives their values.
  template <class Coordinate>
  [[nodiscard]] std::vector<double> at(Index count, int threads,
                                       const Coordinate& coordinate) const {
    const detail::MaskedTraps masked;
    using detail::HatWalk;
    if (coefficients_.empty()) detail::fail("the density has not been estimated");
    std::vector<double> values(count);
    std::vector<PerThread<HatWalk>> walks(threads, {HatWalk{grid_}});
    parallel_for(threads, ceil_div(count, HatWalk::block), [&](Index block, int thread) {
      const Index first = block * HatWalk::block;
      const Index size = std::min(HatWalk::block, count - first);
      walks[thread].load(size, [&](Index i, Index dimension) {
        return bounds_[columns_[dimension]].to_unit(coordinate(first + i, columns_[dimension]));
      });
      std::copy_n(walks[thread].evaluate(coefficients_.data()).begin(), size,
                  values.begin() + first);
    });
    return values;
  }

  /// The density of some different columns alone, in rising order, with the others integrated out.
  [[nodiscard]] Density marginal(std::vector<Index> columns) const {
    const detail::MaskedTraps masked;
    std::ranges::sort(columns);
    std::vector<Bounds> bounds;
    for (const Index column : columns) bounds.push_back(bounds_.at(column));
    std::erase_if(columns, [&](Index column) { return !bounds_[column].sound(); });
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
        Index place = 0;
        for (std::size_t i = 0; i < columns.size(); ++i) {
          place =
              place << (levels[i] - 1) | (point >> shifts[i] & ((Index{1} << (levels[i] - 1)) - 1));
        }
        target[place] += weight * coefficients_[subspace.start + point];
      }
    });
    return {std::move(bounds), level(), std::move(sums)};
  }

  [[nodiscard]] int level() const { return grid_.level(); }
  [[nodiscard]] Index grid_points() const { return grid_.size(); }
  [[nodiscard]] std::span<const double> coefficients() const { return coefficients_; }
  [[nodiscard]] std::span<const Bounds> bounds() const { return bounds_; }

  [[nodiscard]] double volume() const {
    double product = 1;
    for (const auto [low, high] : bounds_) product *= low < high ? high - low : 1;
    return product;
  }

  [[nodiscard]] Json to_json() const {
    Json json = {{"level", level()}, {"coefficients", coefficients_}};
    for (const auto [low, high] : bounds_) json["bounds"].push_back({low, high});
    return json;
  }

  static Density from_json(const Json& json) {
    std::vector<Bounds> bounds;
    for (const auto& pair : json.at("bounds")) bounds.push_back({pair.at(0), pair.at(1)});
    return {std::move(bounds), detail::whole_number<int>(json.at("level")),
            json.at("coefficients")};
  }

  friend bool operator==(const Density& a, const Density& b) {
    return a.bounds_ == b.bounds_ && a.coefficients_ == b.coefficients_;
  }

 private:
  std::vector<Bounds> bounds_;
  std::vector<double> coefficients_;
  std::vector<Index> columns_;  // Of each dimension of the grid.
  detail::SparseGrid grid_;
};

}  // namespace lodemill
