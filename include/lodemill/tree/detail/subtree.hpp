#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/tree/detail/grow_context.hpp"
#include "lodemill/tree/detail/grower.hpp"

namespace lodemill::detail {

/// Gives the records of `grow` new numbers from 0, and returns the old number of each new one.
inline std::vector<Record> renumber(GrowContext& grow, std::span<const ClassCount> counts) {
  const Numbering old = std::exchange(grow.numbering, {counts, grow.numbering.classes()});
  std::vector<Record> next(old.classes());
  for (const auto count : counts) next[count.index] = grow.numbering.start(count.index);

  // A sparse hash table from old to new numbers: nearly every record is in its first slot.
  constexpr Record vacant = ~Record{0};
  const auto first = grow.lists.front().entries;
  const auto bits = std::bit_width(4 * first.size());
  std::vector<std::pair<Record, Record>> table(std::size_t{1} << bits, {vacant, 0});
  const auto find = [&](Record record, Record wanted) -> auto& {
    std::size_t slot = record * std::uint64_t{0x9e3779b97f4a7c15} >> (64 - bits);
    while (table[slot].first != wanted) slot = (slot + 1) & (table.size() - 1);
    return table[slot];
  };
  std::vector<Record> old_numbers(grow.numbering.size());
  for (const Entry entry : first) {
    const Record number = next[old.class_of(entry.record)]++;
    find(entry.record, vacant) = {entry.record, number};
    old_numbers[number] = entry.record;
  }
  for (const auto& list : grow.lists) {
    for (Entry& entry : list.entries) entry.record = find(entry.record, entry.record).second;
  }
  return old_numbers;
}

/// Grows the whole subtree of `node` on the calling thread, from lists that hold just its entries.
/// It is the same algorithm on a grid of one, and its data stays in the cache.
inline GrowingTree grow_subtree(const GrowingTree& tree, Index node,
                                std::vector<AttributeList> lists, const Numbering& numbering,
                                const GrowParameters& parameters) {
  GrowContext grow{Grid{{}, {1, 1}}, 1, numbering, std::move(lists)};
  // A table over all records would be large beside the lists, and slow to clear.
  const bool renumbered = numbering.size() > 16 * tree.nodes[node].rows * std::ssize(grow.lists);
  const auto old_numbers =
      renumbered ? renumber(grow, tree.counts_of(node)) : std::vector<Record>{};

  GrowingTree subtree;
  subtree.add_leaf(tree.nodes[node].depth, tree.counts_of(node));
  Grower grower{grow, parameters, make_mark_table<Replicated>};
  for (auto frontier = Frontier::root(grow.lists); !frontier.empty();) {
    frontier = grower.grow(subtree, frontier);
  }
  for (auto& each : subtree.nodes) {
    if (!renumbered) break;
    each.split.below.record = old_numbers[each.split.below.record];
    each.split.above.record = old_numbers[each.split.above.record];
  }
  return subtree;
}

}  // namespace lodemill::detail
