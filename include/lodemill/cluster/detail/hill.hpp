#pragma once

#include "lodemill/core/index.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill::detail {

/// An edge between basins counts in proportion to its density to this power.
inline constexpr double valley_power = 3;

inline double log_of_sum(double a, double b) {
  const auto [low, high] = std::minmax({a, b});
  return low == -HUGE_VAL ? high : high + portable::log(1 + portable::exp(low - high));
}

/// The mean of some log-densities, each weighted by its density squared: a level near their top,
/// with less noise than their maximum has.
struct Level {
  double mean = 0;
  double log_weight = -HUGE_VAL;
  double count = 1;  ///< Kish's effective number of terms.

  void add(const Level& other) {
    if (other.log_weight == -HUGE_VAL) return;
    log_weight = log_of_sum(log_weight, other.log_weight);
    const double share = portable::exp(other.log_weight - log_weight);
    mean += share * (other.mean - mean);
    count = 1 / ((1 - share) * (1 - share) / count + share * share / other.count);
  }
  auto operator<=>(const Level&) const = default;
};

/// A level of `LogDensity::smooth`, and one of `LogDensity::blended`.
using Levels = std::array<Level, 2>;

/// The edges between two hills.
struct Border {
  double weight = 0;                ///< The sum of the edge weights, over the mean edge weight.
  double log_weighted = -HUGE_VAL;  ///< log of that sum with each term times density^valley_power.
  Levels levels = {};

  void add(const Border& other) {
    weight += other.weight;
    log_weighted = log_of_sum(log_weighted, other.log_weighted);
    for (const int i : {0, 1}) levels.at(i).add(other.levels.at(i));
  }
  auto operator<=>(const Border&) const = default;
};

/// A candidate cluster: one or more merged basins.
struct Hill {
  double points = 0;         ///< The number of points, with each basin's weighted by its density.
  double largest_basin = 0;  ///< The points of its largest basin, weighted likewise.
  double blended = 0;        ///< The density-weighted mean of `LogDensity::blended`.
  double typical = 0;        ///< The typical `LogDensity::smooth` of its highest basin.
  Levels levels = {};
  Levels peaks = levels;  ///< The levels of its part with the highest lower bound.
  Index rows = 0;
  Index first_row = 0;  ///< Breaks ties in the same way on any layout.
};

/// The border between the hills that are known by `first` and by the greater `second`.
struct Valley {
  Index first = 0;
  Index second = 0;
  Border border = {};

  auto operator<=>(const Valley&) const = default;
};

/// Tests whether the valley between two hills is deeper or wider than sampling noise explains.
class ValleyTest {
 public:
  /// The graph has `points` points of `degree` edges each, which fill `dimension` dimensions.
  ValleyTest(Index points, Index degree, double dimension)
      : degree_{static_cast<double>(degree)},
        log_tests_{portable::log(std::max(2.0, static_cast<double>(points) / degree_))},
        power_{1 - 1 / dimension},
        log_unit_{(1 + 1 / dimension) * portable::log(degree_)} {}

  /// The greater of the scores for depth and width. The offsets put the strongest valleys in
  /// samples of noise or of one Gaussian just below 3.
  [[nodiscard]] double significance(const Hill& a, const Hill& b, const Border& border) const {
    return std::max(depth(a, b, border) + 4.25, width(a, b, border) - 0.75);
  }

  /// A level less four of its standard errors.
  [[nodiscard]] double lower_bound(const Level& level) const {
    return level.mean - 4 * std::sqrt(variance(level.count));
  }

  /// Merges `other` into `hill`.
  void absorb(Hill& hill, const Hill& other) const {
    const double top = std::max(hill.blended, other.blended);
    const double own_weight = portable::exp(hill.blended - top);
    const double other_weight = portable::exp(other.blended - top);
    const double points = own_weight * hill.points + other_weight * other.points;
    hill.blended = std::lerp(hill.blended, other.blended, other_weight * other.points / points);
    hill.largest_basin =
        std::max(own_weight * hill.largest_basin, other_weight * other.largest_basin);
    hill.points = points;
    hill.rows += other.rows;
    hill.first_row = std::min(hill.first_row, other.first_row);
    hill.typical = std::max(hill.typical, other.typical);
    // A peak is never diluted by the background that joins its hill.
    const auto lower_bound_of = [this](const Level& level) { return lower_bound(level); };
    for (const int i : {0, 1}) {
      hill.levels.at(i).add(other.levels.at(i));
      hill.peaks.at(i) = std::ranges::max({hill.peaks.at(i), other.peaks.at(i), hill.levels.at(i)},
                                          {}, lower_bound_of);
    }
  }

 private:
  /// The noise of a level is that of a Poisson count of its points, which smoothing has averaged
  /// with their neighbours.
  [[nodiscard]] double variance(double points) const { return 1 / (points + degree_); }

  /// In standard errors, how far the border lies below both peaks by both estimates of the density.
  /// Borders follow the lowest lines of the noise, which alone puts them 0.3 lower, and the deepest
  /// of m valleys gains sqrt(2 ln m) by chance.
  [[nodiscard]] double depth(const Hill& a, const Hill& b, const Border& border) const {
    double least = HUGE_VAL;
    for (const int i : {0, 1}) {
      const Level& saddle = border.levels.at(i);
      for (const Level& peak : {a.peaks.at(i), b.peaks.at(i)}) {
        least = std::min(
            least, (peak.mean - saddle.mean - 0.3) /
                       std::sqrt(variance(peak.count) + variance(4 * saddle.count / degree_)));
      }
    }
    return least - std::sqrt(2 * log_tests_);
  }

  /// The log of the edges that would cross the border if there were no valley, over those that do.
  /// Bisecting a ball of n points in d dimensions cuts about k^(1 + 1/d) n^(1 - 1/d) of them. n is
  /// the size of a hill's largest basin, so a long, thin cluster is measured by its width.
  [[nodiscard]] double width(const Hill& a, const Hill& b, const Border& border) const {
    const double crossing =
        std::min(portable::log(border.weight),
                 border.log_weighted - valley_power * std::min(a.blended, b.blended));
    return log_unit_ + power_ * portable::log(std::min(a.largest_basin, b.largest_basin)) -
           crossing - log_tests_ / 10;
  }

  double degree_;
  double log_tests_;  // The log of about how many valleys are tested.
  double power_;
  double log_unit_;
};

}  // namespace lodemill::detail
