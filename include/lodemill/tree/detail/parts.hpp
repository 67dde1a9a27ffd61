#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// The arrays of a `TreeModel`, built node by node in breadth-first order. That order alone links
/// the nodes, and each is validated, so no model file can cause a cycle or an out-of-bounds read.
struct TreeParts {
  Schema schema = {};
  std::vector<double> class_weights = {};
  std::vector<TreeNode> nodes = {};
  std::vector<Route> routes = {};
  std::vector<ClassCount> counts = {};
  Index expected_nodes = 1;  ///< The root, and the children of the nodes so far.

  void add_leaf(std::span<const ClassCount> leaf_counts) {
    TreeNode leaf{.counts = append(counts, leaf_counts)};
    double max_weight = 0;
    Index previous = -1;
    for (const auto [index, rows] : leaf_counts) {
      require(index > std::exchange(previous, index) && index < std::ssize(class_weights),
              "a class");
      require(rows > 0 && rows <= std::numeric_limits<std::uint32_t>::max(), "a count");
      leaf.rows += rows;
      if (const double weight = class_weights[index] * static_cast<double>(rows);
          weight > max_weight) {
        max_weight = weight;
        leaf.prediction = index;
      }
    }
    require(leaf.rows > 0, "a count");
    add(leaf);
  }

  void add_split(TreeNode node, std::span<const Route> split_routes) {
    require(node.attribute >= 0 && node.attribute < schema.width, "an attribute");
    require(schema.categorical(node.attribute) != split_routes.empty(), "a kind of split");
    require(node.branches == 2 || (node.branches > 2 && !split_routes.empty()),
            "a number of branches");
    require(node.missing_branch >= 0 && node.missing_branch < node.branches, "a missing branch");
    Index previous = -1;
    for (const auto [category, branch] : split_routes) {
      require(category > std::exchange(previous, category) &&
                  category < schema.columns[node.attribute].categories.size(),
              "a category");
      require(branch >= 0 && branch < node.branches, "a branch");
    }
    node.routes = append(routes, split_routes);
    node.first_child = static_cast<std::int32_t>(expected_nodes);
    expected_nodes += node.branches;
    if (expected_nodes > std::numeric_limits<std::int32_t>::max())
      fail("the tree has too many nodes");
    add(node);
  }

  /// Checks that the tree is complete, and sums the rows of the internal nodes.
  void finish() {
    if (std::ssize(nodes) != expected_nodes) fail("the tree lacks some of its nodes");
    for (Index i = expected_nodes - 1; i >= 0; --i) {
      for (Index branch = 0; branch < nodes[i].branches; ++branch)
        nodes[i].rows += nodes[nodes[i].first_child + branch].rows;
    }
  }

  friend bool operator==(const TreeParts&, const TreeParts&) = default;

 private:
  template <class T>
  static Range append(std::vector<T>& pool, std::span<const T> items) {
    if (items.empty()) return {};
    pool.insert(pool.end(), items.begin(), items.end());
    return {std::ssize(pool) - std::ssize(items), std::ssize(pool)};
  }

  void require(bool valid, const char* what) const {
    if (!valid) fail("node ", nodes.size(), " has ", what, " that is not possible");
  }

  void add(const TreeNode& node) {
    const Index linked_nodes = node.is_leaf() ? expected_nodes : node.first_child;
    if (std::ssize(nodes) >= linked_nodes) fail("node ", nodes.size(), " has no parent");
    nodes.push_back(node);
  }
};

}  // namespace lodemill::detail
