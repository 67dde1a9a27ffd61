#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// How steeply a border's worth falls as it lies lower: with this power of the density.
inline constexpr double valley_power = 3;

/// The edges between two hills.
struct Border {
  double bonds = 0;  ///< Their number, by strength.
  double log_worth =
      -HUGE_VAL;  ///< Of the same, with each times its density to the `valley_power`.

  void add(Border other) {
    bonds += other.bonds;
    const auto [low, high] = std::minmax({log_worth, other.log_worth});
    log_worth = low == -HUGE_VAL ? high : high + std::log1p(std::exp(low - high));
  }
};

/// One or more basins. Sparse parts count for little in all of its figures.
struct Hill {
  double points = 0;
  double largest_basin = 0;
  double blended = 0;  ///< Its usual `LogDensity::blended`,
  double smooth = 0;   ///< and `LogDensity::smooth`.
  std::map<Index, Border> borders = {};
};

/// Joins neighbouring hills, best first, while their border is like a cut through the inside of
/// one.
///
/// Cutting a round set of n points in d dimensions severs about k^(1 + 1/d) n^(1 - 1/d) edges. A
/// border's share of that is low at a narrow neck, and is lowered further where it lies in a
/// valley. n is that of a hill's largest basin, so a long, thin cluster is measured by its width.
class HillMerger {
 public:
  HillMerger(std::vector<Hill> hills, Index degree, double dimension)
      : hills_{std::move(hills)},
        owners_(hills_.size()),
        power_{1 - 1 / dimension},
        unit_{std::pow(static_cast<double>(degree), 1 + 1 / dimension)} {
    std::iota(owners_.begin(), owners_.end(), 0);
    // A merge changes the shares of all of a hill's borders a little. They are looked at again only
    // when their turn comes, or in the next round, which keeps the work near linear.
    for (bool merged = true; merged;) {
      for (Index hill = 0; hill < std::ssize(hills_); ++hill) {
        for (const auto& [other, border] : hills_[hill].borders) {
          if (hill < other) offer(hill, other);
        }
      }
      merged = !queue_.empty();
      while (!queue_.empty()) take_best();
    }
  }

  /// The hill that a basin has become part of.
  Index owner(Index basin) {
    while (owners_[basin] != basin) basin = owners_[basin] = owners_[owners_[basin]];
    return basin;
  }

  [[nodiscard]] const Hill& hill(Index number) const { return hills_[number]; }

 private:
  /// Borders within samples of one uniform or Gaussian cluster stay above this share.
  static constexpr double least_share = 0.016;

  [[nodiscard]] double share(Index first, Index second) const {
    const Hill& a = hills_[first];
    const Hill& b = hills_[second];
    const Border border = a.borders.at(second);
    const double bonds = std::min(
        border.bonds, std::exp(border.log_worth - valley_power * std::min(a.blended, b.blended)));
    return bonds / (unit_ * std::pow(std::min(a.largest_basin, b.largest_basin), power_));
  }

  void offer(Index first, Index second) {
    if (const double value = share(first, second); value >= least_share)
      queue_.emplace(value, first, second);
  }

  void take_best() {
    auto [value, kept, gone] = queue_.top();
    queue_.pop();
    if (owners_[kept] != kept || owners_[gone] != gone) return;
    if (share(kept, gone) < value) return offer(kept, gone);
    if (hills_[kept].borders.size() < hills_[gone].borders.size()) std::swap(kept, gone);
    Hill& hill = hills_[kept];
    const Hill other = std::exchange(hills_[gone], {});
    owners_[gone] = kept;

    const double top = std::max(hill.blended, other.blended);
    const double own_weight = std::exp(hill.blended - top);
    const double other_weight = std::exp(other.blended - top);
    const double points = own_weight * hill.points + other_weight * other.points;
    hill.blended = std::lerp(hill.blended, other.blended, other_weight * other.points / points);
    hill.smooth = std::lerp(hill.smooth, other.smooth, other_weight * other.points / points);
    hill.largest_basin =
        std::max(own_weight * hill.largest_basin, other_weight * other.largest_basin);
    hill.points = points;

    hill.borders.erase(gone);
    for (const auto& [third, border] : other.borders) {
      if (third == kept) continue;
      hill.borders[third].add(border);
      hills_[third].borders.erase(gone);
      hills_[third].borders[kept] = hill.borders[third];
      offer(kept, third);
    }
  }

  std::vector<Hill> hills_;
  std::vector<Index> owners_;
  double power_;
  double unit_;
  std::priority_queue<std::tuple<double, Index, Index>> queue_;
};

}  // namespace lodemill::detail
