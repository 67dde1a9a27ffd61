#pragma once

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/node_classes.hpp"

namespace lodemill::detail {

/// By about how much the best of m chi-square scores with d `degrees` of freedom exceeds a single
/// one: 2 ln m + 2 sqrt((d - 1) ln m), after the tail bound of Laurent and Massart (2000).
/// `log_tries` is ln m.
inline double excess_of_best(double log_tries, double degrees) {
  return 2 * (log_tries + std::sqrt((degrees - 1) * log_tries));
}

/// The logarithm of 2^(k - 1) - 1, the number of ways to divide k `categories` in two.
inline double log_subsets(Index categories) {
  if (categories > 50) return std::numbers::ln2 * static_cast<double>(categories - 1);
  return categories < 3 ? 0
                        : portable::log(static_cast<double>((Index{1} << (categories - 1)) - 1));
}

/// The multiple-comparison correction: the chi-square units that a categorical split gains by
/// chance, beyond one fixed binary split. A multiway split is a single candidate, but has more
/// degrees of freedom for each further branch.
inline double chance_gain(Index categories, Index branches, double degrees) {
  if (branches > 2) return 2 * std::numbers::ln2 * static_cast<double>(branches - 2) * degrees;
  return excess_of_best(log_subsets(categories), degrees);
}

/// The distribution of a criterion's score for a random binary split of a node: `unit` times a
/// chi-square variable with `degrees` of freedom.
struct NullScore {
  double unit = 0;
  double degrees = 0;
};

/// The unit is 0 for a user's criterion, whose distribution is unknown.
template <class Score>
[[gnu::noinline]] NullScore null_score(const NodeClasses& classes) {
  double row_weight = 0;  // The sum of the rows' squared weights, over that of their weights.
  double squares = 0;
  double largest = 0;
  for (Index slot = 0; slot < classes.size(); ++slot) {
    const double share = classes.totals()[slot] / classes.total_weight();
    row_weight += share * classes.weights()[slot];
    squares += share * share;
    largest = std::max(largest, share);
  }
  const auto degrees = static_cast<double>(classes.size() - 1);
  if constexpr (std::same_as<Score, Gini>) {
    // Gershgorin's bound on the top eigenvalue of the classes' covariance, and its trace.
    const double unit = std::max(largest * std::min(1.0, 2 * (1 - largest)), 1e-15);
    return {row_weight * unit, std::clamp((1 - squares) / unit, 1.0, degrees)};
  } else if constexpr (std::same_as<Score, Entropy>) {
    return {row_weight * std::numbers::log2e / 2, degrees};
  } else {
    return {std::same_as<Score, ChiSquare> ? row_weight : 0, degrees};
  }
}

}  // namespace lodemill::detail
