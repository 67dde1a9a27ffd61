#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

/// How the predictions of one real target fared.
struct TargetScore {
  Index rows = 0;
  double mean = 0;       ///< Of the true values,
  double variation = 0;  ///< and the sum of their squared distances from it.
  double squared_errors = 0;

  /// The root of the mean squared error.
  [[nodiscard]] double rmse() const {
    return std::sqrt(squared_errors / static_cast<double>(rows));
  }

  /// The share of the variation that the predictions explain, if there is any.
  [[nodiscard]] std::optional<double> r_squared() const {
    if (variation == 0) return {};
    return 1 - squared_errors / variation;
  }

  /// After Chan, Golub and LeVeque (1979).
  void add(const TargetScore& other) {
    if (other.rows == 0) return;
    const double gap = other.mean - mean;
    const double part = static_cast<double>(other.rows) / static_cast<double>(rows + other.rows);
    *this = {rows + other.rows, mean + gap * part,
             variation + other.variation + gap * gap * part * static_cast<double>(rows),
             squared_errors + other.squared_errors};
  }
};

/// The scores of each real target, over any number of batches.
struct TargetScores {
  explicit TargetScores(Index count) : targets(count) {}

  /// Missing true values are passed over.
  void add(const RowMatrix& predictions, const Features& truth) {
    if (truth.width() == 0) return;
    if (predictions.rows() != truth.rows() || predictions.cols() != truth.width() ||
        truth.width() != std::ssize(targets))
      detail::fail("the predictions and the targets differ in size");
    truth.for_each({0, truth.rows()}, [&](Index row, Index column, double value) {
      const double error = predictions(row, column) - value;
      if (!std::isnan(value)) targets[column].add({1, value, 0, error * error});
    });
  }

  std::vector<TargetScore> targets;
};

}  // namespace lodemill
