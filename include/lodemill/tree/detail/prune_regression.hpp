#pragma once

#include "lodemill/kernels/math.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"
#include "lodemill/tree/detail/tries.hpp"

namespace lodemill::detail {

/// Replaces each subtree of a regression tree by a leaf, bottom up, unless its splits together
/// lower the squared error by more than noise would.
///
/// A split's statistic is the likelihood ratio of normal errors, (n - 2) ln(before / after). Its
/// critical value is that of the best of one candidate for each of the `attributes`, at the given
/// `confidence`.
inline void prune_regression(GrowingTree& tree, const RecordTerms& terms, Index attributes,
                             double confidence) {
  std::vector<double> errors(tree.nodes.size());
  std::vector<double> surpluses(tree.nodes.size());
  for (const Index i : bottom_up(tree)) {
    GrowingNode& node = tree.nodes[i];
    if (node.split.branches == 0) {
      errors[i] = terms.impurity(tree.counts_of(i));
      continue;
    }
    const auto left = tree.counts_of(node.first_child).subspan(RecordTerms::weight);
    const auto right = tree.counts_of(node.first_child + 1).subspan(RecordTerms::weight);
    const auto weights =
        std::array{static_cast<double>(left[0].rows), static_cast<double>(right[0].rows)};
    double gain = 0;
    for (Index k = 1; k <= terms.targets; ++k) {
      const double gap = static_cast<double>(left[k].rows) / weights[0] -
                         static_cast<double>(right[k].rows) / weights[1];
      gain += gap * gap * weights[0] * weights[1] / (weights[0] + weights[1]);
    }
    const double after = errors[node.first_child] + errors[node.first_child + 1];
    errors[i] = after + gain;
    const double rows = terms.effective_rows(tree.counts_of(i));
    const double ratio = gain > 0 ? errors[i] / std::max(after, errors[i] / 100) : 1;
    const double subsets = node.routes.empty() ? 0 : log_subsets(node.routes.size()) / 2;
    const double log_tries = portable::log(static_cast<double>(attributes) / confidence) + subsets;
    surpluses[i] = std::max(0.0, rows - 2) * portable::log(ratio) - excess_of_best(log_tries, 1) +
                   surpluses[node.first_child] + surpluses[node.first_child + 1];
    if (surpluses[i] > 0) continue;
    surpluses[i] = 0;
    node.split = {};
  }
}

}  // namespace lodemill::detail
