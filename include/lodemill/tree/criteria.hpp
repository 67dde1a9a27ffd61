#pragma once

#include <numbers>

#include "lodemill/core/index.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill {

/// The contingency table of a split: the weight of each class in each branch. Without class
/// weights, these are counts of rows. Only the classes present in the node are listed.
class Contingency {
 public:
  /// `cells` is a branches x classes matrix in row-major order, and `totals` has its column sums.
  Contingency(std::span<const double> cells, std::span<const double> totals, Index branches)
      : cells_{cells}, totals_{totals}, branches_{branches} {}

  [[nodiscard]] Index branches() const { return branches_; }
  [[nodiscard]] Index classes() const { return std::ssize(totals_); }

  /// The weight of each class in one branch.
  [[nodiscard]] std::span<const double> branch(Index i) const {
    return cells_.subspan(i * totals_.size(), totals_.size());
  }

  /// The weight of each class in the node.
  [[nodiscard]] std::span<const double> totals() const { return totals_; }

 private:
  std::span<const double> cells_;
  std::span<const double> totals_;
  Index branches_;
};

/// Scores a split: the higher the better. Must be thread-safe.
///
/// Optional members let the search skip most thresholds, and still find the best:
///
/// - `static constexpr bool convex = true` promises that the score is convex in a branch's weights,
///   and defined for an empty branch;
/// - `impurity(weights)` promises that the score is the node's impurity less its branches', and
///   that adding rows never lowers an impurity;
/// - `term(weight, class_weight)` and `branch(terms, weight, node_weight)` promise that the score
///   is the sum of `branch` over the branches, less that of the node, where `terms` is the sum of
///   `term` over the classes. The score is then updated as rows change sides, whatever the number
///   of classes.
template <class Score>
concept SplitCriterion = requires(const Score& score, const Contingency& table) {
  { score(table) } -> std::convertible_to<double>;
};

namespace detail {

template <class Score>
concept ClaimsConvexity = Score::convex;

inline double sum_of(std::span<const double> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

template <auto Impurity>
double impurity_decrease(const Contingency& table) {
  double remaining = 0;
  for (Index i = 0; i < table.branches(); ++i) remaining += Impurity(table.branch(i));
  return Impurity(table.totals()) - remaining;
}

}  // namespace detail

/// The decrease in Gini impurity, n (1 - sum of p^2), for total weight n and class fractions p.
struct Gini {
  static constexpr bool convex = true;

  static double impurity(std::span<const double> weights) {
    // Twice the sum over pairs of classes: no term cancels another, and a pure set gives exactly 0.
    double total = 0;
    double pairs = 0;
    for (const double weight : weights) {
      pairs += total * weight;
      total += weight;
    }
    return 2 * pairs / (total + 0x1p-500);
  }

  static double term(double weight, double /*class_weight*/) { return weight * weight; }
  static double branch(double terms, double weight, double /*node_weight*/) {
    return terms / weight;
  }

  double operator()(const Contingency& table) const {
    return detail::impurity_decrease<impurity>(table);
  }
};

/// The information gain: the decrease of -n sum of p log2 p.
struct Entropy {
  static constexpr bool convex = true;

  /// `Portable` is slower, but gives bit-identical results on every CPU.
  template <bool Portable = false>
  static double impurity(std::span<const double> weights) {
    const double total = detail::sum_of(weights);
    double bits = 0;
    for (const double weight : weights) {
      if (weight > 0)
        bits += weight * (Portable ? std::numbers::log2e * detail::portable::log(total / weight)
                                   : std::log2(total / weight));
    }
    return bits;
  }

  static double term(double weight, double /*class_weight*/) {
    return weight > 0 ? weight * std::log2(weight) : 0;
  }
  static double branch(double terms, double weight, double node_weight) {
    return terms - term(weight, node_weight);
  }

  double operator()(const Contingency& table) const {
    return detail::impurity_decrease<impurity<false>>(table);
  }
};

/// Pearson's statistic: the sum over all cells of (observed - expected)^2 / expected.
struct ChiSquare {
  static constexpr bool convex = true;

  static double term(double weight, double class_weight) { return weight * weight / class_weight; }
  static double branch(double terms, double weight, double node_weight) {
    return terms / weight * node_weight;
  }

  double operator()(const Contingency& table) const {
    const double total = detail::sum_of(table.totals());
    double statistic = 0;
    for (Index i = 0; i < table.branches(); ++i) {
      const double share = detail::sum_of(table.branch(i)) / total;
      for (Index c = 0; share > 0 && c < table.classes(); ++c) {
        const double expected = share * table.totals()[c];
        const double surplus = table.branch(i)[c] - expected;
        statistic += surplus * surplus / expected;
      }
    }
    return statistic;
  }
};

}  // namespace lodemill
