#pragma once

#include <queue>

#include "lodemill/core/detail/union_find.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill::detail {

/// An edge between basins counts in proportion to its density to this power.
inline constexpr double valley_power = 3;

/// The edges between two hills.
struct Border {
  double weight = 0;                ///< The sum of the edge weights, over the mean edge weight.
  double log_weighted = -HUGE_VAL;  ///< log of that sum with each term times density^valley_power.

  void add(Border other) {
    weight += other.weight;
    const auto [low, high] = std::minmax({log_weighted, other.log_weighted});
    log_weighted = low == -HUGE_VAL ? high : high + portable::log(1 + portable::exp(low - high));
  }
};

/// A candidate cluster: one or more merged basins. Its statistics are weighted by density.
struct Hill {
  double points = 0;
  double largest_basin = 0;
  double blended = 0;  ///< Weighted mean of `LogDensity::blended`.
  double smooth = 0;   ///< Weighted mean of `LogDensity::smooth`.
  std::map<Index, Border> borders = {};
};

/// Merges adjacent hills, highest cut ratio first, while that is at least `min_cut_ratio`.
///
/// Bisecting a ball of n points in d dimensions cuts about k^(1 + 1/d) n^(1 - 1/d) kNN edges. The
/// cut ratio is a border's weight over that: low at a narrow neck, and lower in a density valley. n
/// is the size of a hill's largest basin, so a long, thin cluster is measured by its width.
class HillMerger {
 public:
  HillMerger(std::vector<Hill> hills, Index degree, double dimension)
      : hills_{std::move(hills)},
        sets_{std::ssize(hills_)},
        power_{1 - 1 / dimension},
        unit_{portable::pow(static_cast<double>(degree), 1 + 1 / dimension)} {
    // A merge slightly changes the ratios of all of a hill's borders. They are recomputed only when
    // they leave the queue, or in the next round, which keeps the work near linear.
    for (bool merged = true; merged;) {
      for (Index hill = 0; hill < std::ssize(hills_); ++hill) {
        for (const auto& [other, border] : hills_[hill].borders) {
          if (hill < other) enqueue(hill, other);
        }
      }
      merged = !queue_.empty();
      while (!queue_.empty()) merge_best();
    }
  }

  /// The hill that a basin has become part of.
  Index owner(Index basin) { return sets_.root(basin); }

  [[nodiscard]] const Hill& hill(Index number) const { return hills_[number]; }

 private:
  /// Borders within samples of one uniform or Gaussian cluster stay above this ratio.
  static constexpr double min_cut_ratio = 0.016;

  [[nodiscard]] double cut_ratio(Index first, Index second) const {
    const Hill& a = hills_[first];
    const Hill& b = hills_[second];
    const Border border = a.borders.at(second);
    const double cut = std::min(
        border.weight,
        portable::exp(border.log_weighted - valley_power * std::min(a.blended, b.blended)));
    return cut / (unit_ * portable::pow(std::min(a.largest_basin, b.largest_basin), power_));
  }

  void enqueue(Index first, Index second) {
    if (const double value = cut_ratio(first, second); value >= min_cut_ratio)
      queue_.emplace(value, first, second);
  }

  void merge_best() {
    auto [value, kept, absorbed] = queue_.top();
    queue_.pop();
    if (owner(kept) != kept || owner(absorbed) != absorbed) return;
    if (cut_ratio(kept, absorbed) < value) return enqueue(kept, absorbed);
    if (hills_[kept].borders.size() < hills_[absorbed].borders.size()) std::swap(kept, absorbed);
    Hill& hill = hills_[kept];
    const Hill other = std::exchange(hills_[absorbed], {});
    sets_.attach(absorbed, kept);

    const double top = std::max(hill.blended, other.blended);
    const double own_weight = portable::exp(hill.blended - top);
    const double other_weight = portable::exp(other.blended - top);
    const double points = own_weight * hill.points + other_weight * other.points;
    hill.blended = std::lerp(hill.blended, other.blended, other_weight * other.points / points);
    hill.smooth = std::lerp(hill.smooth, other.smooth, other_weight * other.points / points);
    hill.largest_basin =
        std::max(own_weight * hill.largest_basin, other_weight * other.largest_basin);
    hill.points = points;

    hill.borders.erase(absorbed);
    for (const auto& [third, border] : other.borders) {
      if (third == kept) continue;
      hill.borders[third].add(border);
      hills_[third].borders.erase(absorbed);
      hills_[third].borders[kept] = hill.borders[third];
      enqueue(kept, third);
    }
  }

  std::vector<Hill> hills_;
  UnionFind sets_;
  double power_;
  double unit_;
  std::priority_queue<std::tuple<double, Index, Index>> queue_;
};

}  // namespace lodemill::detail
