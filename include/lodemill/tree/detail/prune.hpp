#pragma once

#include "lodemill/core/detail/normal.hpp"
#include "lodemill/kernels/math.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"

namespace lodemill::detail {

/// C4.5's pessimistic error estimate of a leaf: its weight times the upper confidence limit of its
/// error rate (Quinlan, 1993).
class PessimisticErrors {
 public:
  explicit PessimisticErrors(double confidence)
      : log_confidence_{portable::log(confidence)},
        z_{static_cast<float>(normal_upper_quantile(confidence))} {}

  /// The binomial limit is exact for no errors. From one error on it is Wilson's, with a continuity
  /// correction, and between the two it is interpolated.
  double operator()(double weight, double errors) const {
    if (errors >= 1) return wilson(weight, errors);
    const double none = -weight * portable::expm1(log_confidence_ / weight);
    return errors == 0 ? none : none + errors * (wilson(weight, 1) - none);
  }

 private:
  [[nodiscard]] double wilson(double weight, double errors) const {
    const double wrong = errors + 0.5;
    if (wrong >= weight) return weight;
    const double spread = z_ * std::sqrt(wrong * (1 - wrong / weight) + z_ * z_ / 4);
    return weight * (wrong + z_ * z_ / 2 + spread) / (weight + z_ * z_);
  }

  double log_confidence_;
  // The standard normal quantile with upper tail probability `confidence`. It is rounded to a
  // float, so that the last bits of the system's `erfc` do not matter.
  double z_;
};

/// Replaces each subtree by a leaf, bottom up, unless the subtree's estimated error is lower.
inline void prune(GrowingTree& tree, std::span<const double> class_weights, double confidence) {
  const PessimisticErrors expected_errors{confidence};
  std::vector<double> errors(tree.nodes.size());
  for (Index i = std::ssize(tree.nodes) - 1; i >= 0; --i) {
    double weight = 0;
    double max_weight = 0;
    for (const auto [index, rows] : tree.counts_of(i)) {
      weight += class_weights[index] * static_cast<double>(rows);
      max_weight = std::max(max_weight, class_weights[index] * static_cast<double>(rows));
    }
    errors[i] = expected_errors(weight, std::max(0.0, weight - max_weight));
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
