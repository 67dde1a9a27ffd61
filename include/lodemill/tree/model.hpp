#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/supervised_model.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/tree/detail/parts.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill {

/// A trained decision tree. A plain value: it needs no MPI, and threads may share one.
class TreeModel : public SupervisedModel<TreeModel> {
 public:
  static constexpr std::string_view kind = "tree";

  /// The threshold of a split that separates missing values from all others.
  static constexpr double any_value = std::numeric_limits<double>::max();

  /// An untrained model. Predicting with it throws.
  TreeModel() = default;
  explicit TreeModel(detail::TreeParts parts) : parts_{std::move(parts)} { parts_.finish(); }

  /// The label of each row. Throws for real targets, and if dense rows have another width than in
  /// training.
  LODEMILL_API void predict(const Features& x, ResultView labels, int threads = 1) const;
  using SupervisedModel::predict;

  /// The label of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, the predicted targets, which are the means in its leaf, or else its
  /// `probabilities`.
  LODEMILL_API void outputs(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::outputs;

  /// Writes the `outputs` of one row to `results`.
  LODEMILL_API void outputs_one(RowView row, ResultView results) const;

  /// For each row, the probability of each class, in the schema's order: the weighted fractions in
  /// its leaf, shrunk towards those of the leaf's ancestors.
  LODEMILL_API void probabilities(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::probabilities;

  /// Each feature's fraction of the total gain of all splits. All zero if no split has a gain.
  [[nodiscard]] std::vector<double> importance() const {
    std::vector<double> shares(schema().width);
    for (const auto& node : nodes()) {
      if (!node.is_leaf() && node.gain > 0) shares[node.attribute] += node.gain;
    }
    return detail::as_fractions(std::move(shares));
  }

  [[nodiscard]] const detail::TreeParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.schema; }

  /// The nodes in breadth-first order, from the root.
  [[nodiscard]] std::span<const TreeNode> nodes() const { return parts_.nodes; }

  [[nodiscard]] std::span<const Route> routes(const TreeNode& node) const {
    return std::span{parts_.routes}.subspan(node.routes.begin, node.routes.size());
  }

  [[nodiscard]] std::span<const ClassCount> counts(const TreeNode& node) const {
    return parts_.counts_of(node);
  }

  /// The real targets that a leaf of `nodes` predicts. Empty for classes.
  [[nodiscard]] std::span<const double> values(const TreeNode& leaf) const {
    return schema().targets.empty() ? std::span<const double>{} : parts_.numbers_of(leaf);
  }

  [[nodiscard]] Index leaves() const { return std::ranges::count_if(nodes(), &TreeNode::is_leaf); }

  /// The number of splits on the longest path from the root to a leaf.
  [[nodiscard]] Index depth() const {
    std::vector<Index> depths(nodes().size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
      std::fill_n(depths.begin() + nodes()[i].first_child, nodes()[i].branches, depths[i] + 1);
    }
    return depths.empty() ? 0 : depths.back();
  }

  /// The branch of `node` that a value of its attribute takes.
  [[nodiscard]] LODEMILL_API std::int32_t branch_of(const TreeNode& node, double value) const;

  friend bool operator==(const TreeModel&, const TreeModel&) = default;

 private:
  detail::TreeParts parts_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/model_impl.hpp"
#endif
