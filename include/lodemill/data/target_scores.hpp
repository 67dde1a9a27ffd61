#pragma once

#include "lodemill/data/features.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

/// The regression metrics of one target.
struct TargetScore {
  Index rows = 0;
  double mean = 0;       ///< The mean of the true values.
  double variation = 0;  ///< The total sum of squares around `mean`.
  double squared_errors = 0;
  double absolute_errors = 0;

  /// The root of the mean squared error.
  [[nodiscard]] double rmse() const {
    return std::sqrt(squared_errors / static_cast<double>(rows));
  }

  [[nodiscard]] double mean_absolute_error() const {
    return absolute_errors / static_cast<double>(rows);
  }

  /// The coefficient of determination, unless the true values are constant.
  [[nodiscard]] std::optional<double> r_squared() const {
    if (variation == 0) return {};
    return 1 - squared_errors / variation;
  }

  /// Scores one row.
  void add(double prediction, double truth) {
    add({1, truth, 0, (prediction - truth) * (prediction - truth), std::abs(prediction - truth)});
  }

  /// Merges the scores of other rows, after Chan, Golub and LeVeque (1979).
  void add(const TargetScore& other) {
    if (other.rows == 0) return;
    const double gap = other.mean - mean;
    const double part = static_cast<double>(other.rows) / static_cast<double>(rows + other.rows);
    *this = {rows + other.rows, mean + gap * part,
             variation + other.variation + gap * gap * part * static_cast<double>(rows),
             squared_errors + other.squared_errors, absolute_errors + other.absolute_errors};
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
