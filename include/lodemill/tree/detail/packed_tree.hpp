#pragma once

#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// What prediction needs of a node, in a quarter of a cache line.
struct PackedNode {
  static constexpr std::uint32_t missing_right = 1U << 30U;
  static constexpr std::uint32_t categorical = 1U << 31U;

  double threshold = 0;
  std::uint32_t test = 0;         ///< The attribute and the flags above, or a leaf's class.
  std::uint32_t first_child = 0;  ///< 0 for a leaf.

  PackedNode() = default;
  explicit PackedNode(const TreeNode& node)
      : threshold{node.threshold == std::numeric_limits<double>::max() ? HUGE_VAL : node.threshold},
        test{node.is_leaf()
                 ? static_cast<std::uint32_t>(node.prediction)
                 : static_cast<std::uint32_t>(node.attribute) |
                       (!node.routes.empty() ? categorical : node.missing_branch * missing_right)},
        first_child{static_cast<std::uint32_t>(node.first_child)} {}

  [[nodiscard]] Index attribute() const { return test % missing_right; }

  /// The child of a numeric split that a value takes.
  [[nodiscard]] std::uint32_t child_of(double value) const {
    return first_child + (std::uint32_t{value > threshold} |
                          (std::uint32_t{std::isnan(value)} & test / missing_right));
  }

  friend bool operator==(PackedNode, PackedNode) = default;
};

/// Replaces each of `leaves` by the leaf that its row reaches. `value_at(i, attribute)` is a value
/// of row i, and `child_by_category(node, value)` follows a categorical split.
///
/// Up to `Block` rows descend level by level, so that their cache misses overlap and no branch
/// depends on their values.
template <std::size_t Block, class ValueAt, class ChildByCategory>
void find_leaves(const PackedNode* nodes, std::span<std::uint32_t> leaves, ValueAt value_at,
                 ChildByCategory child_by_category) {
  std::array<std::uint32_t, Block> open;
  std::ranges::fill(leaves, 0);
  std::size_t count = nodes[0].first_child == 0 ? 0 : leaves.size();
  std::iota(open.begin(), open.begin() + count, 0);
  while (count > 0) {
    for (const std::uint32_t i : std::span{open}.first(count)) {
      const PackedNode& node = nodes[leaves[i]];
      const double value = value_at(i, node.attribute());
      leaves[i] = node.test < PackedNode::categorical ? node.child_of(value)
                                                      : child_by_category(leaves[i], value);
      __builtin_prefetch(nodes + leaves[i]);
    }
    for (const std::uint32_t i : std::span{open}.first(std::exchange(count, 0))) {
      open[count] = i;
      count += std::size_t{nodes[leaves[i]].first_child != 0};
    }
  }
}

}  // namespace lodemill::detail
