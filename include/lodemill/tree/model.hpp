#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/tree/detail/parts.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill {

/// A trained decision tree. A plain value: it needs no MPI, and threads may share one.
class TreeModel {
 public:
  static constexpr std::string_view kind = "tree";

  /// The threshold of a split that parts missing values from all others.
  static constexpr double any_value = std::numeric_limits<double>::max();

  /// A model to assign to. Predicting with it throws.
  TreeModel() = default;
  explicit TreeModel(detail::TreeParts parts) : parts_{std::move(parts)} { parts_.finish(); }

  /// The label of each row. Throws if the rows are dense and have another width than in training.
  [[nodiscard]] std::vector<Label> predict(const Features& x) const {
    std::vector<Label> labels(x.rows());
    for_each_leaf(x, [&](Index row, const TreeNode& leaf) { labels[row] = label_of(leaf); });
    return labels;
  }

  /// The same, with columns and categories matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(conform_features(data, schema()));
  }

  /// The label of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  template <DenseRow Row>
  [[nodiscard]] Label predict_one(const Row& row) const {
    const detail::MaskedTraps masked;
    require_trained();
    detail::require_width(static_cast<Index>(row.size()), schema());
    return label_of(leaf_of([&](Index column) { return detail::value_at(row, column); }));
  }

  /// For each row, the weighted share of each class in its leaf, in the order of the schema's.
  [[nodiscard]] RowMatrix probabilities(const Features& x) const {
    RowMatrix result{x.rows(), schema().classes.size()};
    for_each_leaf(x, [&](Index row, const TreeNode& leaf) {
      const auto shares = result.row(row);
      double total = 0;
      for (const auto [index, rows] : counts(leaf)) {
        total += shares[index] = parts_.class_weights[index] * static_cast<double>(rows);
      }
      for (const auto count : counts(leaf)) shares[count.index] /= total;
    });
    return result;
  }

  [[nodiscard]] RowMatrix probabilities(const Dataset& data) const {
    return probabilities(conform_features(data, schema()));
  }

  /// Each feature's share of the scores of all splits. All zero if no split gains anything.
  [[nodiscard]] std::vector<double> importance() const {
    std::vector<double> shares(schema().width);
    double total = 0;
    for (const auto& node : nodes()) {
      if (node.is_leaf() || node.gain <= 0) continue;
      shares[node.attribute] += node.gain;
      total += node.gain;
    }
    for (double& share : shares) share = total > 0 ? share / total : 0;
    return shares;
  }

  [[nodiscard]] const Schema& schema() const { return parts_.schema; }

  /// Breadth first, from the root.
  [[nodiscard]] std::span<const TreeNode> nodes() const { return parts_.nodes; }

  [[nodiscard]] std::span<const Route> routes(const TreeNode& node) const {
    return std::span{parts_.routes}.subspan(node.routes.begin, node.routes.size());
  }

  [[nodiscard]] std::span<const ClassCount> counts(const TreeNode& leaf) const {
    return std::span{parts_.counts}.subspan(leaf.counts.begin, leaf.counts.size());
  }

  [[nodiscard]] Index leaves() const { return std::ranges::count_if(nodes(), &TreeNode::is_leaf); }

  /// The most splits on a path.
  [[nodiscard]] Index depth() const {
    std::vector<Index> depths(nodes().size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
      std::fill_n(depths.begin() + nodes()[i].first_child, nodes()[i].branches, depths[i] + 1);
    }
    return depths.empty() ? 0 : depths.back();
  }

  /// The branch of `node` that a value of its attribute takes.
  [[nodiscard]] std::int32_t branch_of(const TreeNode& node, double value) const {
    if (std::isnan(value)) return node.missing_branch;
    if (node.routes.empty()) return std::int32_t{std::min(value, any_value) > node.threshold};
    const auto known = routes(node);
    const auto route =
        std::ranges::lower_bound(known, value, {}, [](Route r) -> double { return r.category; });
    return route != known.end() && route->category == value ? route->branch : node.missing_branch;
  }

  [[nodiscard]] Json to_json() const {
    require_trained();
    return parts_.to_json();
  }

  static TreeModel from_json(const Json& json) {
    return TreeModel{detail::TreeParts::from_json(json)};
  }

  friend bool operator==(const TreeModel&, const TreeModel&) = default;

 private:
  void require_trained() const {
    if (nodes().empty()) detail::fail("the tree has not been trained");
  }

  [[nodiscard]] Label label_of(const TreeNode& leaf) const {
    return schema().classes.labels[leaf.prediction];
  }

  template <class ValueOf>
  [[nodiscard]] const TreeNode& leaf_of(ValueOf value_of) const {
    const TreeNode* node = nodes().data();
    while (!node->is_leaf())
      node = &nodes()[node->first_child + branch_of(*node, value_of(node->attribute))];
    return *node;
  }

  template <class Visit>
  void for_each_leaf(const Features& x, Visit visit) const {
    const detail::MaskedTraps masked;
    require_trained();
    detail::require_width(x, schema());
    for (Index row = 0; row < x.rows(); ++row) {
      visit(row, leaf_of([&](Index column) { return x(row, column); }));
    }
  }

  detail::TreeParts parts_;
};

}  // namespace lodemill
