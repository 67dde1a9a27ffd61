#pragma once

#include "lodemill/core/detail/select.hpp"
#include "lodemill/data/detail/row_embedding.hpp"
#include "lodemill/training/detail/column_rules.hpp"

namespace lodemill::detail {

/// Finds the range, the widest gap and the moments of each feature in a sample of rows.
class RangeFinder {
 public:
  /// `x` is on the features' scales.
  RangeFinder(const Features& x, const Schema& schema)
      : x_{x}, schema_{schema}, ranges_{extremes(false)} {}

  std::vector<FeatureRange> run() && {
    add_moments();
    if (x_.sparse() == nullptr) add_gaps();
    const double share = margin();
    for (FeatureRange& own : ranges_) {
      const double pad =
          share == HUGE_VAL ? max_value : share * (own.high - own.low) + rounding(own);
      own.low -= pad;
      own.high += pad;
    }
    return std::move(ranges_);
  }

 private:
  /// What converting a value to a float, or noise on a constant 0, may change.
  static double rounding(const FeatureRange& own) {
    return is_residue(own.low) && is_residue(own.high) ? 1e-12
                                                       : 2e-7 * std::max(-own.low, own.high);
  }

  /// Calls `see(row, feature, value)` for the stored values that are usable numbers.
  template <class See>
  void for_each_number(See see) const {
    x_.for_each({0, x_.rows()}, [&](Index row, Index feature, double value) {
      if (is_usable(value, 0)) see(row, feature, value);
    });
  }

  /// Whether a row is in a random half of all.
  static bool in_half(Index row) { return Random::mix(row) % 2 == 0; }

  /// Each feature's extremes over all rows, or with `only_half` over those `in_half`.
  [[nodiscard]] std::vector<FeatureRange> extremes(bool only_half) const {
    std::vector ranges(x_.width(), FeatureRange{HUGE_VAL, -HUGE_VAL});
    std::vector<Index> stored(x_.width());
    x_.for_each({0, x_.rows()}, [&](Index row, Index feature, double value) {
      FeatureRange& own = ranges[feature];
      ++stored[feature];
      if (!is_usable(value, 0)) return void(++own.missing);
      if (only_half && !in_half(row)) return;
      own.low = std::min(own.low, value);
      own.high = std::max(own.high, value);
    });
    for (Index i = 0; i < x_.width(); ++i) {
      if (stored[i] == x_.rows() && ranges[i].low <= ranges[i].high) continue;
      ranges[i].low = std::min(ranges[i].low, 0.0);
      ranges[i].high = std::max(ranges[i].high, 0.0);
    }
    return ranges;
  }

  void add_moments() {
    const auto rows = static_cast<double>(x_.rows());
    // For each feature's non-zeros: their sum, their squared deviations and their count.
    std::vector<std::array<double, 3>> sums(x_.width());
    for_each_number([&](Index /*row*/, Index feature, double value) { sums[feature][0] += value; });
    for (Index i = 0; i < x_.width(); ++i)
      ranges_[i].mean = sums[i][0] / std::max(1.0, rows - ranges_[i].missing);
    for_each_number([&](Index /*row*/, Index feature, double value) {
      if (value == 0) return;
      sums[feature][1] += (value - ranges_[feature].mean) * (value - ranges_[feature].mean);
      ++sums[feature][2];
    });
    for (Index i = 0; i < x_.width(); ++i) {
      FeatureRange& own = ranges_[i];
      const double count = rows - own.missing;
      const double squares = sums[i][1] + (count - sums[i][2]) * own.mean * own.mean;
      // A rare feature's values would swamp the others' if they had a deviation of 1.
      const double deviation =
          std::sqrt(squares / std::clamp(2 * sums[i][2], 1.0, std::max(1.0, count)));
      own.scale = 1 / (differ_by_rounding(own.low, own.high) ? std::max(1.0, std::abs(own.mean))
                                                             : std::max(deviation, 1e-150));
      own.missing /= rows;
    }
  }

  /// A gap is a run of empty bins of a histogram, where the neighbouring bins predict 20 rows or
  /// more. The levels of a discrete feature have empty bins beside them, and so leave no gap.
  void add_gaps() {
    const Index bins = std::clamp<Index>(x_.rows() / 8, 8, 256);
    std::vector<Index> counts(bins + 1);
    for (Index feature = 0; feature < x_.width(); ++feature) {
      FeatureRange& own = ranges_[feature];
      const double width = (own.high - own.low) / static_cast<double>(bins);
      if (!(width > 1e-150) || schema_.categorical(feature)) continue;
      std::ranges::fill(counts, 0);
      x_.column(feature).for_each({0, x_.rows()},
                                  [&, density = 1 / width](Index /*row*/, double value) {
                                    if (is_usable(value, 0))
                                      ++counts[static_cast<Index>((value - own.low) * density)];
                                  });
      Index most = 20;
      for (Range run{3, 3}; run.begin + 3 < bins; run.begin = ++run.end) {
        while (run.end + 3 < bins && counts[run.end] == 0) ++run.end;
        const Index expected = run.size() * std::min({counts[run.begin - 3], counts[run.begin - 2],
                                                      counts[run.end + 1], counts[run.end + 2]});
        if (expected < most || counts[run.end] == 0) continue;
        most = expected;
        own.gap_low = own.low + width * (static_cast<double>(run.begin) + 0.01);
        own.gap_high = own.low + width * (static_cast<double>(run.end) - 0.01);
      }
    }
  }

  /// The fraction by which the ranges of half the rows must grow to hold 99.7% of the others.
  [[nodiscard]] double margin() const {
    const auto half = extremes(true);
    std::vector<double> excesses(x_.rows());
    for_each_number([&](Index row, Index feature, double value) {
      const FeatureRange& own = half[feature];
      if ((value >= own.low && value <= own.high) || schema_.categorical(feature)) return;
      if (const double excess = std::max(own.low - value, value - own.high) - rounding(own);
          excess > 0)
        excesses[row] = std::max(excesses[row], excess / (own.high - own.low));
    });
    const double share = nth_smallest(excesses, excesses.size() - 1 - 3 * excesses.size() / 2000);
    return share < 1e6 ? share : x_.rows() < 50 ? 1 : HUGE_VAL;
  }

  const Features& x_;
  const Schema& schema_;
  std::vector<FeatureRange> ranges_;
};

/// The one-hot inputs of the categories that the `sample` lacks. A feature is skipped if over 0.3%
/// of new rows would have an unseen category, by the Good-Turing estimate (Good, 1953).
inline std::vector<Index> unseen_categories(const Features& sample, const Schema& schema) {
  const OneHot one_hot{schema};
  std::vector<Index> unseen;
  for (Index feature = 0; feature < std::ssize(schema.columns); ++feature) {
    std::vector<Index> counts(one_hot.categories(feature));
    for (Index row = 0; !counts.empty() && row < sample.rows(); ++row) {
      if (is_category(sample(row, feature), std::ssize(counts)))
        ++counts[static_cast<Index>(sample(row, feature))];
    }
    if (1000 * std::ranges::count(counts, 1) > 3 * sample.rows()) continue;
    for (Index i = 0; i < std::ssize(counts); ++i) {
      if (counts[i] == 0) unseen.push_back(one_hot.first_input(feature) + i);
    }
  }
  return unseen;
}

}  // namespace lodemill::detail
