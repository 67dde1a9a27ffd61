#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/tree/detail/split.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

struct GrowingNode {
  Split split = {};
  Index first_child = 0;
  Index depth = 0;
  Index rows = 0;
  Range counts;
  Range routes;
};

/// A tree while it grows, in flat arrays that can be sent as they are. A child comes after its
/// parent; otherwise the order of the nodes depends on the number of ranks and threads.
struct GrowingTree {
  explicit GrowingTree(const Storage& storage = {}, Index fixed = 0)
      : fixed_slots{fixed}, nodes(storage), counts(storage) {}

  Index fixed_slots;  ///< If not 0, the `counts` are the sums of `RecordTerms`.
  Buffer<GrowingNode> nodes;
  Buffer<ClassCount> counts;
  std::vector<Route> routes;

  [[nodiscard]] std::span<const ClassCount> counts_of(Index node) const {
    return std::span{counts}.subspan(nodes[node].counts.begin, nodes[node].counts.size());
  }

  [[nodiscard]] std::span<const Route> routes_of(Index node) const {
    return std::span{routes}.subspan(nodes[node].routes.begin, nodes[node].routes.size());
  }

  void add_leaf(Index depth, std::span<const ClassCount> leaf_counts) {
    GrowingNode& node = nodes.emplace_back();
    node.depth = depth;
    node.counts.begin = std::ssize(counts);
    for (const auto count : leaf_counts) {
      if (count.rows > 0 || count.index < fixed_slots) counts.push_back(count);
      if (fixed_slots == 0 || count.index == 0) node.rows += count.rows;
    }
    node.counts.end = std::ssize(counts);
  }

  /// Splits a leaf. `child_rows` has, for each branch, the rows of each of the leaf's classes.
  void split(Index node, const Candidate& chosen, std::span<const Index> child_rows) {
    nodes[node].split = chosen.split;
    nodes[node].first_child = std::ssize(nodes);
    nodes[node].routes = {std::ssize(routes), std::ssize(routes) + std::ssize(chosen.routes)};
    routes.insert(routes.end(), chosen.routes.begin(), chosen.routes.end());
    std::vector child(counts_of(node).begin(), counts_of(node).end());
    auto rows = child_rows.begin();
    for (Index branch = 0; branch < chosen.split.branches; ++branch) {
      for (auto& count : child) count.rows = *rows++;
      add_leaf(nodes[node].depth + 1, child);
    }
  }

  /// Appends the nodes of another tree, and returns the offset added to their indices.
  Index append(std::span<const GrowingNode> more_nodes, std::span<const ClassCount> more_counts,
               std::span<const Route> more_routes) {
    const Index offset = std::ssize(nodes);
    const auto shift = [](Range& range, Index by) { range = {range.begin + by, range.end + by}; };
    for (GrowingNode node : more_nodes) {
      node.first_child += offset;
      shift(node.counts, std::ssize(counts));
      shift(node.routes, std::ssize(routes));
      nodes.push_back(node);
    }
    counts.insert(counts.end(), more_counts.begin(), more_counts.end());
    routes.insert(routes.end(), more_routes.begin(), more_routes.end());
    return offset;
  }
};

/// The reachable nodes in breadth-first order, which does not depend on ranks or threads.
inline std::vector<Index> breadth_first(const GrowingTree& tree) {
  std::vector<Index> order = {0};
  for (std::size_t next = 0; next < order.size(); ++next) {
    const GrowingNode& node = tree.nodes[order[next]];
    for (Index branch = 0; branch < node.split.branches; ++branch)
      order.push_back(node.first_child + branch);
  }
  return order;
}

/// The reachable nodes, each after its children.
inline std::vector<Index> bottom_up(const GrowingTree& tree) {
  auto order = breadth_first(tree);
  std::ranges::reverse(order);
  return order;
}

}  // namespace lodemill::detail
