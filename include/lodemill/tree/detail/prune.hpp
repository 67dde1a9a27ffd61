#pragma once

#include "lodemill/core/detail/normal.hpp"
#include "lodemill/kernels/math.hpp"
#include "lodemill/tree/detail/summed_tree.hpp"
#include "lodemill/tree/detail/tries.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// C4.5's pessimistic error estimate of a leaf: its rows times the upper confidence limit of its
/// error rate (Quinlan, 1993).
class PessimisticErrors {
 public:
  explicit PessimisticErrors(double confidence)
      : log_confidence_{portable::log(confidence)},
        z_{static_cast<float>(normal_upper_quantile(confidence))} {}

  /// The binomial limit is exact for no errors. From one error on it is Wilson's, with a continuity
  /// correction, and between the two it is interpolated.
  double operator()(double rows, double errors) const {
    if (errors >= 1) return wilson(rows, errors);
    const double none = -rows * portable::expm1(log_confidence_ / rows);
    return errors == 0 ? none : none + errors * (wilson(rows, 1) - none);
  }

 private:
  [[nodiscard]] double wilson(double rows, double errors) const {
    const double wrong = errors + 0.5;
    if (wrong >= rows) return rows;
    const double spread = z_ * std::sqrt(wrong * (1 - wrong / rows) + z_ * z_ / 4);
    return rows * (wrong + z_ * z_ / 2 + spread) / (rows + z_ * z_);
  }

  double log_confidence_;
  // The standard normal quantile with upper tail probability `confidence`. It is rounded to a
  // float, so that the last bits of the system's `erfc` do not matter.
  double z_;
};

/// Replaces each subtree by a leaf, bottom up, unless its estimated error is lower or its splits
/// change the class probabilities significantly.
class Pruner {
 public:
  Pruner(GrowingTree& tree, std::span<const double> class_weights, const NodeWeights& weights,
         Index attributes, CategorySplit category_split)
      : tree_{tree},
        log_attributes_{portable::log(static_cast<double>(attributes))},
        nodes_(tree.nodes.size()) {
    for (const Index i : bottom_up(tree)) {
      measure_leaf(i, class_weights, weights);
      if (tree.nodes[i].split.branches > 0) measure_split(i, category_split);
    }
  }

  /// Prunes at each tenth of a decade from 0.5 down to `confidence`. One pass at a lower confidence
  /// can keep what a higher one prunes; this way the trees are nested.
  void prune(double confidence) {
    const Index last = std::lround(portable::log(0.5 / confidence) / level_step);
    for (Index level = 0; level <= last && tree_.nodes.front().split.branches > 0; ++level)
      prune_at(0.5 * portable::exp(-level_step * static_cast<double>(level)));
  }

 private:
  static constexpr double level_step = std::numbers::ln10 / 10;

  struct Node {
    double weight = 0;
    double rows = 0;  // Kish's effective sample size.
    Index majority = 0;
    double error_rate = 0;
    double deviance = 0;      // -2 times the log-likelihood of the rows' classes, without weights.
    double chance_share = 0;  // The fraction of a categorical split's gain that chance explains.
    double statistic = 0;     // The split's G-statistic: the deviance that it removes.
    double log_tries = 0;     // The logarithm of the number of candidate splits.
    double leaf_errors = 0;
    double errors = 0;
    bool lowers_errors = false;
    double surplus = 0;  // By how much the statistics of the subtree exceed their critical values.
  };

  void measure_leaf(Index i, std::span<const double> class_weights, const NodeWeights& weights) {
    Node& own = nodes_[i];
    double majority = 0;
    double squares = 0;
    const bool weighted = !weights.of_count.empty();
    for (Index place = tree_.nodes[i].counts.begin; place < tree_.nodes[i].counts.end; ++place) {
      const auto [index, count] = tree_.counts[place];
      const auto rows = static_cast<double>(count);
      const double weight = weighted ? weights.of_count[place] : class_weights[index] * rows;
      own.weight += weight;
      squares += class_weights[index] * class_weights[index] * rows;
      if (weight > majority) std::tie(own.majority, majority) = std::pair{index, weight};
      if (count < tree_.nodes[i].rows)
        own.deviance += 2 * rows * portable::log(static_cast<double>(tree_.nodes[i].rows) / rows);
    }
    own.rows = weighted ? weights.effective_rows[i] : own.weight * own.weight / squares;
    own.error_rate = std::max(0.0, 1 - majority / own.weight);
  }

  void measure_split(Index i, CategorySplit category_split) {
    const GrowingNode& node = tree_.nodes[i];
    Node& own = nodes_[i];
    own.statistic = own.deviance;
    for (const Node& child : children(i)) own.statistic -= child.deviance;
    own.log_tries = log_attributes_;
    // A split that changes the predicted class is corrected for the candidates of the whole tree:
    // one for each row of each attribute.
    if (std::ranges::any_of(children(i),
                            [&](const Node& child) { return child.majority != own.majority; }))
      own.log_tries += portable::log(static_cast<double>(tree_.nodes.front().rows));
    if (!node.routes.empty() && category_split == CategorySplit::subset) {
      const double subsets =
          log_subsets(node.routes.size() + Index{node.split.missing_branch != Split::none_missing});
      own.log_tries += subsets;
      own.chance_share = 2 * subsets / std::max({own.statistic, 2 * subsets, 1.0});
    }
  }

  [[nodiscard]] std::span<Node> children(Index i) {
    return std::span{nodes_}.subspan(tree_.nodes[i].first_child, tree_.nodes[i].split.branches);
  }

  void prune_at(double confidence) {
    const PessimisticErrors expected_errors{confidence};
    const double log_odds = -portable::log(confidence);
    for (const Index i : bottom_up(tree_)) {
      Node& own = nodes_[i];
      own.errors = own.leaf_errors =
          own.weight / own.rows * expected_errors(own.rows, own.error_rate * own.rows);
      own.surplus = 0;
      const GrowingNode& node = tree_.nodes[i];
      if (node.split.branches == 0) continue;
      const auto degrees =
          static_cast<double>((node.counts.size() - 1) * (node.split.branches - 1));
      own.surplus =
          own.statistic - (degrees - 1) - excess_of_best(own.log_tries + log_odds, degrees);
      double below = 0;
      double saved = own.leaf_errors;
      for (const Node& child : children(i)) {
        below += child.errors;
        saved -= child.leaf_errors;
        own.surplus += std::max(0.0, child.surplus);
      }
      below += own.chance_share * std::max(0.0, saved);
      own.lowers_errors = below * (1 + 1e-12) < own.leaf_errors;
      own.errors = std::min(own.leaf_errors, below);
    }
    // Below a split that does not lower the errors, only significant splits are kept.
    for (const Index i : breadth_first(tree_)) {
      if (nodes_[i].lowers_errors) continue;
      for (Node& child : children(i)) child.lowers_errors = false;
      if (nodes_[i].surplus <= 0) tree_.nodes[i].split = {};
    }
  }

  GrowingTree& tree_;
  double log_attributes_;
  std::vector<Node> nodes_;
};

}  // namespace lodemill::detail
