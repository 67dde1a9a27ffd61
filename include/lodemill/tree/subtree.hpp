#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/tree/grower.hpp"
#include "lodemill/tree/site.hpp"

namespace lodemill::detail {

/// Gives the records of `site` new numbers from 0, and returns the old number of each new one.
inline std::vector<Record> renumber(Site& site, std::span<const ClassCount> counts) {
  const Numbering old = std::exchange(site.numbering, {counts, site.numbering.classes()});
  std::vector<Record> next(old.classes());
  for (const auto count : counts) next[count.index] = site.numbering.start(count.index);

  // A sparse hash table from old to new numbers: nearly every record is in its first slot.
  constexpr Record vacant = ~Record{0};
  const auto first = site.lists.front().entries;
  const auto bits = std::bit_width(4 * first.size());
  std::vector<std::pair<Record, Record>> table(std::size_t{1} << bits, {vacant, 0});
  const auto find = [&](Record record, Record wanted) -> auto& {
    std::size_t slot = record * std::uint64_t{0x9e3779b97f4a7c15} >> (64 - bits);
    while (table[slot].first != wanted) slot = (slot + 1) & (table.size() - 1);
    return table[slot];
  };
  std::vector<Record> old_numbers(site.numbering.size());
  for (const Entry entry : first) {
    const Record number = next[old.class_of(entry.record)]++;
    find(entry.record, vacant) = {entry.record, number};
    old_numbers[number] = entry.record;
  }
  for (const auto& list : site.lists) {
    for (Entry& entry : list.entries) entry.record = find(entry.record, entry.record).second;
  }
  return old_numbers;
}

/// Grows the whole subtree of `node` on the calling thread, from lists that hold just its entries.
/// It is the same algorithm on a grid of one, and its data stays in the cache.
inline Draft grow_subtree(const Draft& draft, Index node, std::vector<AttributeList> lists,
                          const Numbering& numbering, const Rules& rules) {
  Site site{Grid{{}, {1, 1}}, 1, numbering, std::move(lists)};
  // A table over all records would be large beside the lists, and slow to clear.
  const bool renumbered = numbering.size() > 16 * draft.nodes[node].rows * std::ssize(site.lists);
  const auto old_numbers =
      renumbered ? renumber(site, draft.counts_of(node)) : std::vector<Record>{};

  Draft subtree;
  subtree.add_leaf(draft.nodes[node].depth, draft.counts_of(node));
  Grower grower{site, rules, make_mark_table<Replicated>};
  for (auto frontier = Frontier::root(site.lists); !frontier.empty();) {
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
