#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/tree/detail/packed_tree.hpp"

namespace lodemill::detail {

/// Whether a model may hold this weight of a class.
inline bool is_valid_weight(double weight) { return weight > 1e-100 && weight < 1e100; }

/// The arrays of a `TreeModel`, built node by node in breadth-first order. That order alone links
/// the nodes, and each is validated, so no model file can cause a cycle or an out-of-bounds read.
struct TreeParts {
  Schema schema = {};
  std::vector<double> class_weights = {};
  double shrinkage = 0;  ///< The weight, in rows, of a node's ancestors in its probabilities.
  std::vector<TreeNode> nodes = {};
  std::vector<Route> routes = {};
  std::vector<ClassCount> counts = {};
  std::vector<double> weights = {};  ///< One for each of the `counts`, if the rows had weights.
  std::vector<double> values = {};   ///< For real targets, a row for each node; a split's are 0.
  Index expected_nodes = 1;          ///< The root, and the children of the nodes so far.
  std::vector<PackedNode> packed = {};
  std::vector<double> probabilities = {};  ///< A row for each node; empty for a large tree.

  /// A leaf's `numbers` are its real targets, or the weight of each of its counts if the rows had
  /// weights. The rows of real targets count as one class.
  void add_leaf(std::span<const ClassCount> leaf_counts, std::span<const double> numbers = {}) {
    if (!schema.targets.empty()) {
      require(numbers.size() == schema.targets.size(), "a number of values");
      values.resize(nodes.size() * numbers.size());
      append(values, numbers);
    } else if (!numbers.empty() || !weights.empty()) {
      require(numbers.size() == leaf_counts.size() && weights.size() == counts.size() &&
                  std::ranges::all_of(numbers, is_valid_weight),
              "a weight");
      append(weights, numbers);
    }
    TreeNode leaf{.counts = append(counts, leaf_counts)};
    Index previous = -1;
    for (const auto [index, rows] : leaf_counts) {
      require(index > std::exchange(previous, index) && index < std::ssize(class_weights),
              "a class");
      require(rows > 0 && rows <= std::numeric_limits<std::uint32_t>::max(), "a count");
      leaf.rows += rows;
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

  /// Checks that the tree is complete, counts the classes of the internal nodes, and sets the
  /// leaves' predictions.
  void finish() {
    if (std::ssize(nodes) != expected_nodes) fail("the tree lacks some of its nodes");
    for (Index i = expected_nodes - 1; i >= 0; --i) {
      if (!nodes[i].is_leaf()) sum_children(i);
    }
    std::vector<double> shares(class_weights.size());
    for (TreeNode& node : nodes) {
      if (node.is_leaf()) node.prediction = most_probable(node, shares);
      packed.emplace_back(node);
    }
    if (schema.targets.empty() && nodes.size() * shares.size() <= 1U << 22U)
      tabulate_probabilities();
  }

  [[nodiscard]] std::span<const ClassCount> counts_of(const TreeNode& node) const {
    return std::span{counts}.subspan(node.counts.begin, node.counts.size());
  }

  /// What `add_leaf` was given for a leaf.
  [[nodiscard]] std::span<const double> numbers_of(const TreeNode& leaf) const {
    if (!values.empty())
      return std::span{values}.subspan((&leaf - nodes.data()) * schema.targets.size(),
                                       schema.targets.size());
    return weights.empty() ? std::span<const double>{}
                           : std::span{weights}.subspan(leaf.counts.begin, leaf.counts.size());
  }

  /// Adds the probability of each class in `leaf` to `shares`. Each step down from the root moves
  /// them by n / (n + `shrinkage`) of the change in the weighted fractions, for a child of n rows.
  void add_probabilities(const TreeNode& leaf, std::span<double> shares) const {
    double left = 1;
    for (const TreeNode* node = &leaf; left > 0; node = &nodes[std::max(0, node->parent)]) {
      const double above = ancestors_share(*node);
      add_fractions(*node, std::exchange(left, above) - above, shares);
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

  /// `count` is an element of `counts`.
  [[nodiscard]] double weight_of(const ClassCount& count) const {
    if (!weights.empty()) return weights[&count - counts.data()];
    return class_weights[count.index] * static_cast<double>(count.rows);
  }

  [[nodiscard]] double weight_of(const TreeNode& node) const {
    double total = 0;
    for (const ClassCount& count : counts_of(node)) total += weight_of(count);
    return total;
  }

  [[nodiscard]] double ancestors_share(const TreeNode& node) const {
    return node.parent < 0 ? 0 : shrinkage / (static_cast<double>(node.rows) + shrinkage);
  }

  void sum_children(Index parent) {
    std::vector<std::pair<Index, Index>> all;  // A class, and a place in `counts`.
    for (TreeNode& child :
         std::span{nodes}.subspan(nodes[parent].first_child, nodes[parent].branches)) {
      child.parent = static_cast<std::int32_t>(parent);
      nodes[parent].rows += child.rows;
      for (Index place = child.counts.begin; place < child.counts.end; ++place)
        all.emplace_back(counts[place].index, place);
    }
    std::ranges::sort(all);
    const Index first = std::ssize(counts);
    for (const auto& [index, place] : all) {
      if (std::ssize(counts) == first || counts.back().index != index) counts.push_back({index});
      counts.back().rows += counts[place].rows;
      if (weights.empty()) continue;
      weights.resize(counts.size());
      weights.back() += weights[place];
    }
    nodes[parent].counts = {first, std::ssize(counts)};
  }

  /// As `add_probabilities`, from the root down. The row of a split has its ancestors' part.
  void tabulate_probabilities() {
    const Index classes = std::ssize(class_weights);
    probabilities.resize(nodes.size() * classes);
    for (Index i = 0; i < std::ssize(nodes); ++i) {
      const TreeNode& node = nodes[i];
      const auto shares = std::span{probabilities}.subspan(i * classes, classes);
      if (node.parent >= 0) {
        std::copy_n(&probabilities[node.parent * classes], classes, shares.begin());
        add_fractions(nodes[node.parent],
                      ancestors_share(node) - ancestors_share(nodes[node.parent]), shares);
      }
      if (node.is_leaf()) add_fractions(node, 1 - ancestors_share(node), shares);
    }
  }

  void add_fractions(const TreeNode& node, double factor, std::span<double> shares) const {
    const double total = weight_of(node);
    for (const ClassCount& count : counts_of(node))
      shares[count.index] += factor * weight_of(count) / total;
  }

  /// The ancestors are consulted only if they could outvote the leaf. `shares` is scratch space.
  [[nodiscard]] Index most_probable(const TreeNode& leaf, std::span<double> shares) const {
    const auto own = counts_of(leaf);
    const ClassCount& best = *std::ranges::max_element(
        own, {}, [this](const ClassCount& count) { return weight_of(count); });
    double second = 0;
    for (const ClassCount& count : own)
      second = std::max(second, count == best ? 0 : weight_of(count));
    const double above = ancestors_share(leaf);
    if (above == 0 || (1 - above) * (weight_of(best) - second) >= above * weight_of(leaf))
      return best.index;
    std::ranges::fill(shares, 0);
    add_probabilities(leaf, shares);
    return std::ranges::max_element(shares) - shares.begin();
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
