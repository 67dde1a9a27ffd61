#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/detail/normal.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"

namespace lodemill::detail {

/// The errors to expect of a leaf: its weight times the upper confidence limit of its error rate
/// (Quinlan, 1993).
class PessimisticErrors {
 public:
  explicit PessimisticErrors(double confidence)
      : confidence_{confidence}, z_{normal_deviate(confidence)} {}

  /// The binomial limit is exact for no errors. From one error on it is Wilson's, with a continuity
  /// correction, and between the two it is interpolated.
  double operator()(double weight, double errors) const {
    if (errors >= 1) return wilson(weight, errors);
    const double none = -weight * std::expm1(std::log(confidence_) / weight);
    return errors == 0 ? none : none + errors * (wilson(weight, 1) - none);
  }

 private:
  [[nodiscard]] double wilson(double weight, double errors) const {
    const double wrong = errors + 0.5;
    if (wrong >= weight) return weight;
    const double spread = z_ * std::sqrt(wrong * (1 - wrong / weight) + z_ * z_ / 4);
    return weight * (wrong + z_ * z_ / 2 + spread) / (weight + z_ * z_);
  }

  double confidence_;
  double z_;  // The normal deviate that is passed with probability `confidence_`.
};

/// Makes a leaf of each node whose subtree is not expected to err less, from the bottom up.
inline void prune(GrowingTree& tree, std::span<const double> class_weights, double confidence) {
  const PessimisticErrors expected_errors{confidence};
  std::vector<double> errors(tree.nodes.size());
  for (Index i = std::ssize(tree.nodes) - 1; i >= 0; --i) {
    double weight = 0;
    double heaviest = 0;
    for (const auto [index, rows] : tree.counts_of(i)) {
      weight += class_weights[index] * static_cast<double>(rows);
      heaviest = std::max(heaviest, class_weights[index] * static_cast<double>(rows));
    }
    errors[i] = expected_errors(weight, std::max(0.0, weight - heaviest));
    GrowingNode& node = tree.nodes[i];
    if (node.split.branches == 0) continue;
    double below = 0;
    for (Index branch = 0; branch < node.split.branches; ++branch)
      below += errors[node.first_child + branch];
    if (errors[i] <= below) node.split = {};
    errors[i] = std::min(errors[i], below);
  }
}

}  // namespace lodemill::detail
