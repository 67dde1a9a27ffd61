#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// The content of a tree, given node by node, breadth first. That order alone links the nodes, and
/// each is checked as it comes, so no model file can make a path loop or leave the arrays.
struct TreeParts {
  Schema schema = {};
  std::vector<double> class_weights = {};
  std::vector<TreeNode> nodes = {};
  std::vector<Route> routes = {};
  std::vector<ClassCount> counts = {};
  Index promised = 1;  ///< The root, and the children of the nodes so far.

  void add_leaf(std::span<const ClassCount> leaf_counts) {
    TreeNode leaf{.counts = append(counts, leaf_counts)};
    double heaviest = 0;
    Index previous = -1;
    for (const auto [index, rows] : leaf_counts) {
      require(index > std::exchange(previous, index) && index < std::ssize(class_weights),
              "a class");
      require(rows > 0 && rows <= std::numeric_limits<std::uint32_t>::max(), "a count");
      leaf.rows += rows;
      if (const double weight = class_weights[index] * static_cast<double>(rows);
          weight > heaviest) {
        heaviest = weight;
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
    node.first_child = static_cast<std::int32_t>(promised);
    promised += node.branches;
    if (promised > std::numeric_limits<std::int32_t>::max()) fail("the tree has too many nodes");
    add(node);
  }

  /// Checks that the tree is whole, and sums the rows of the inner nodes.
  void finish() {
    if (std::ssize(nodes) != promised) fail("the tree lacks some of its nodes");
    for (Index i = promised - 1; i >= 0; --i) {
      for (Index branch = 0; branch < nodes[i].branches; ++branch)
        nodes[i].rows += nodes[nodes[i].first_child + branch].rows;
    }
  }

  [[nodiscard]] Json to_json() const {
    require_room_for_json(8 * nodes.size());
    Json list = Json::array();
    for (const auto& node : nodes)
      list.push_back(node.is_leaf() ? leaf_to_json(node) : split_to_json(node));
    return {
        {"schema", schema.to_json()}, {"class_weights", class_weights}, {"nodes", std::move(list)}};
  }

  static TreeParts from_json(const Json& json) {
    TreeParts parts{Schema::from_json(json.at("schema")), json.at("class_weights")};
    const auto sound = [](double weight) { return weight > 1e-100 && weight < 1e100; };
    if (std::ssize(parts.class_weights) != parts.schema.classes.size() ||
        !std::ranges::all_of(parts.class_weights, sound)) {
      fail("each class needs a positive weight");
    }
    for (const auto& node : json.at("nodes")) parts.add_from_json(node);
    return parts;
  }

  friend bool operator==(const TreeParts&, const TreeParts&) = default;

 private:
  template <class T>
  static Range append(std::vector<T>& pool, std::span<const T> items) {
    if (items.empty()) return {};
    pool.insert(pool.end(), items.begin(), items.end());
    return {std::ssize(pool) - std::ssize(items), std::ssize(pool)};
  }

  void require(bool sound, const char* what) const {
    if (!sound) fail("node ", nodes.size(), " has ", what, " that is not possible");
  }

  void add(const TreeNode& node) {
    const Index parents_promise = node.is_leaf() ? promised : node.first_child;
    if (std::ssize(nodes) >= parents_promise) fail("node ", nodes.size(), " has no parent");
    nodes.push_back(node);
  }

  [[nodiscard]] Json leaf_to_json(const TreeNode& node) const {
    Json json;
    for (Index i = node.counts.begin; i < node.counts.end; ++i) {
      json["counts"].push_back({counts[i].index, counts[i].rows});
    }
    return json;
  }

  [[nodiscard]] Json split_to_json(const TreeNode& node) const {
    Json json = {
        {"attribute", node.attribute}, {"missing", node.missing_branch}, {"gain", node.gain}};
    if (node.routes.empty()) {
      json["threshold"] = node.threshold;
      return json;
    }
    json["branches"] = node.branches;
    for (Index i = node.routes.begin; i < node.routes.end; ++i) {
      json["routes"].push_back({routes[i].category, routes[i].branch});
    }
    return json;
  }

  template <class Pair, class First, class Second>
  static std::vector<Pair> pairs_from_json(const Json& json) {
    std::vector<Pair> pairs;
    for (const auto& pair : json)
      pairs.push_back({whole_number<First>(pair.at(0)), whole_number<Second>(pair.at(1))});
    return pairs;
  }

  void add_from_json(const Json& json) {
    if (json.contains("counts"))
      return add_leaf(pairs_from_json<ClassCount, Index, Index>(json["counts"]));
    const bool numeric = !json.contains("routes");
    add_split({.threshold = numeric ? json.at("threshold").get<double>() : 0,
               .attribute = whole_number<std::int32_t>(json.at("attribute")),
               .branches = numeric ? 2 : whole_number<std::int32_t>(json.at("branches")),
               .missing_branch = whole_number<std::int32_t>(json.at("missing")),
               .gain = json.at("gain").get<double>()},
              numeric ? std::vector<Route>{}
                      : pairs_from_json<Route, std::uint32_t, std::int32_t>(json["routes"]));
  }
};

}  // namespace lodemill::detail
