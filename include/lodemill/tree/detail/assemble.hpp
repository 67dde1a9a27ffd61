#pragma once

#include <charconv>

#include "lodemill/data/dataset.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"
#include "lodemill/tree/detail/records.hpp"
#include "lodemill/tree/model.hpp"

namespace lodemill::detail {

/// A threshold t with low <= t < high: the midpoint, rounded to 15 digits where that fits.
inline double threshold_between(double low, double high) {
  const double middle = std::midpoint(low, high);
  std::array<char, 32> text{};
  const char* const end =
      std::to_chars(text.begin(), text.end(), middle, std::chars_format::general, 15).ptr;
  double tidy = middle;
  std::from_chars(text.data(), end, tidy);
  const double threshold = low <= tidy && tidy < high ? tidy : middle < high ? middle : low;
  return threshold == 0 ? 0 : threshold;  // Never -0, which would be printed differently.
}

/// The threshold of each node in `order`. Attribute lists hold only keys, so the ranks that own the
/// records on either side of a cut look up their values. Collective.
inline std::vector<double> thresholds(const Communicator& ranks, const GrowingTree& tree,
                                      std::span<const Index> order, const Dataset& data,
                                      const OwnRecords& own) {
  const auto has_cut = [&](std::size_t i) {
    const GrowingNode& node = tree.nodes[order[i]];
    return node.split.branches > 0 && node.routes.empty() && node.split.above.key != missing_key;
  };

  std::vector<std::uint64_t> bits(2 * order.size());
  for (std::size_t side = 0; side < bits.size(); ++side) {
    if (!has_cut(side / 2)) continue;
    ranks.storage().trim();
    const Split& split = tree.nodes[order[side / 2]].split;
    const Record record = (side % 2 == 0 ? split.below : split.above).record;
    if (const auto row = record == zero_record ? std::nullopt : own.row_of(record)) {
      bits[side] = std::bit_cast<std::uint64_t>(data.x(*row, split.attribute));
    }
  }
  all_reduce<BitwiseOr>(ranks, bits);
  std::vector<double> result(order.size(), TreeModel::any_value);
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (!has_cut(i)) continue;
    result[i] = threshold_between(std::bit_cast<double>(bits[2 * i]),
                                  std::bit_cast<double>(bits[2 * i + 1]));
  }
  return result;
}

/// If no training row at the node was missing, missing values take the largest branch.
inline std::int32_t missing_branch_of(const GrowingTree& tree, const GrowingNode& node) {
  if (node.split.missing_branch != Split::none_missing) return node.split.missing_branch;
  const auto children = std::span{tree.nodes}.subspan(node.first_child, node.split.branches);
  return static_cast<std::int32_t>(std::ranges::max_element(children, {}, &GrowingNode::rows) -
                                   children.begin());
}

/// Converts a grown tree into a `TreeModel`. `parts` has no nodes yet, `add_leaf(node, parts)` adds
/// a leaf to it, and `gain_of(score)` is the gain that a split reports. Collective.
template <class AddLeaf, class GainOf>
TreeModel assemble(const Communicator& ranks, const GrowingTree& tree, const Dataset& data,
                   const OwnRecords& own, TreeParts parts, AddLeaf add_leaf, GainOf gain_of) {
  const auto order = breadth_first(tree);
  const auto cuts = thresholds(ranks, tree, order, data, own);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const GrowingNode& node = tree.nodes[order[i]];
    if (node.split.branches == 0) {
      add_leaf(order[i], parts);
      continue;
    }
    parts.add_split({.threshold = node.routes.empty() ? cuts[i] : 0,
                     .attribute = node.split.attribute,
                     .branches = node.split.branches,
                     .missing_branch = missing_branch_of(tree, node),
                     .gain = std::clamp(gain_of(node.split.score), -TreeModel::any_value,
                                        TreeModel::any_value)},
                    tree.routes_of(order[i]));
  }
  return TreeModel{std::move(parts)};
}

}  // namespace lodemill::detail
