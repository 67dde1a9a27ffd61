#pragma once

#include "lodemill/data/features.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

namespace detail {

/// Counts of numbers from 2^-30 to 2^10, in 16 bins an octave, which give their median to about 1%.
class LogHistogram {
 public:
  void add(double value) {
    // The bits of a positive double rise with it, by 2^52 an octave.
    const auto place = std::bit_cast<Index>(value) >> shift;
    ++counts_[value > 0 ? std::clamp<Index>(place - first, 0, bins - 1) : 0];
  }
  void add(const LogHistogram& other) {
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  }

  [[nodiscard]] std::optional<double> median() const {
    double below = static_cast<double>(std::reduce(counts_.begin(), counts_.end())) / 2;
    if (below == 0) return {};
    Index bin = 0;
    while (static_cast<double>(counts_[bin]) < below) below -= static_cast<double>(counts_[bin++]);
    const auto edge = [](Index place) { return std::bit_cast<double>((first + place) << shift); };
    return bin == 0
               ? 0
               : std::lerp(edge(bin), edge(bin + 1), below / static_cast<double>(counts_[bin]));
  }

 private:
  static constexpr int shift = 48;
  static constexpr Index bins = Index{16} * 40;
  static constexpr Index first = std::bit_cast<Index>(0x1p-30) >> shift;

  std::array<Index, bins> counts_ = {};
};

}  // namespace detail

/// The regression metrics of one target.
struct TargetScore {
  Index rows = 0;
  double mean = 0;       ///< The mean of the true values.
  double variation = 0;  ///< The total sum of squares around `mean`.
  double squared_errors = 0;
  double absolute_errors = 0;
  detail::LogHistogram relative_errors = {};

  /// The root of the mean squared error.
  [[nodiscard]] double rmse() const {
    return std::sqrt(squared_errors / static_cast<double>(rows));
  }

  [[nodiscard]] double mean_absolute_error() const {
    return absolute_errors / static_cast<double>(rows);
  }

  /// The median of |prediction - truth| / |truth|, over the true values that are not 0. It is
  /// accurate to about 1% of itself, and at most 1,024.
  [[nodiscard]] std::optional<double> median_relative_error() const {
    return relative_errors.median();
  }

  /// The coefficient of determination, unless the true values are constant.
  [[nodiscard]] std::optional<double> r_squared() const {
    if (variation == 0) return {};
    return 1 - squared_errors / variation;
  }

  /// Scores one row.
  void add(double prediction, double truth) {
    const double error = std::abs(prediction - truth);
    merge(1, truth, 0);
    squared_errors += error * error;
    absolute_errors += error;
    if (truth != 0) relative_errors.add(error / std::abs(truth));
  }

  /// Merges the scores of other rows.
  void add(const TargetScore& other) {
    if (other.rows == 0) return;
    merge(other.rows, other.mean, other.variation);
    squared_errors += other.squared_errors;
    absolute_errors += other.absolute_errors;
    relative_errors.add(other.relative_errors);
  }

 private:
  /// Pools the mean and the variation, as in Chan, Golub and LeVeque (1979).
  void merge(Index more_rows, double their_mean, double their_variation) {
    const double gap = their_mean - mean;
    const double part = static_cast<double>(more_rows) / static_cast<double>(rows + more_rows);
    mean += gap * part;
    variation += their_variation + gap * gap * part * static_cast<double>(rows);
    rows += more_rows;
  }
};

/// The scores of each real target, over any number of batches.
struct TargetScores {
  explicit TargetScores(Index count) : targets(count) {}

  /// Missing true values are skipped.
  LODEMILL_API void add(const RowMatrix& predictions, const Features& truth);

  void add(const TargetScores& other) {
    for (std::size_t i = 0; i < targets.size(); ++i) targets[i].add(other.targets.at(i));
  }

  std::vector<TargetScore> targets;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/scores_impl.hpp"
#endif
