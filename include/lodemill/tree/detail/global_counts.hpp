#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/category_counts.hpp"
#include "lodemill/tree/detail/grow_context.hpp"

namespace lodemill::detail {

/// The counts from other ranks' parts of each list that this rank needs to search its own part.
///
/// A task is one node and one list. A numeric task needs the class counts before this rank's
/// segment, the entry just before it, and the class counts of all missing values. A categorical
/// task's counts are all sent to one rank, which searches it alone.
class GlobalCounts {
 public:
  /// Collective.
  GlobalCounts(const GrowContext& grow, const GrowParameters& parameters, const GrowingTree& tree,
               const Frontier& frontier)
      : lists_{std::ssize(grow.lists)},
        starts_(frontier.size() * lists_ + 1),
        previous_(frontier.size() * lists_, no_entry),
        categories_(previous_.size()) {
    const Index tasks = std::ssize(previous_);
    for (Index task = 0; task < tasks; ++task) {
      starts_[task + 1] = starts_[task] + tree.nodes[frontier.node(task / lists_)].counts.size();
    }
    before_.resize(starts_.back());
    missing_.resize(starts_.back());

    std::vector<PerThread<NodeClasses>> workers(grow.threads,
                                                {parameters.node_classes(grow.numbering)});
    parallel_for(grow.threads, tasks, [&](Index task, int thread) {
      const AttributeList& list = grow.lists[task % lists_];
      const auto segment = list.segment(frontier.segments(task / lists_)[task % lists_]);
      NodeClasses& classes = workers[thread];
      classes.select(tree.counts_of(frontier.node(task / lists_)));
      if (list.categorical) {
        categories_[task].add(classes, segment);
      } else if (!segment.empty()) {
        classes.count(segment, before_.data() + starts_[task]);
        classes.count(segment.subspan(count_below(segment, missing_key)),
                      missing_.data() + starts_[task]);
        previous_[task] = pack(segment.back());
      }
    });

    const auto& ranks = grow.grid.across_data();
    exclusive_scan<Sum>(ranks, before_);
    exclusive_scan<Maximum>(ranks, previous_, no_entry);
    all_reduce<Sum>(ranks, missing_);
    send_categories(ranks);
  }

  [[nodiscard]] std::span<const Index> before(Index task) const { return slots(before_, task); }
  [[nodiscard]] std::span<const Index> missing(Index task) const { return slots(missing_, task); }

  /// The entry before this rank's segment, or `otherwise`.
  [[nodiscard]] Entry previous(Index task, Entry otherwise) const {
    if (previous_[task] == no_entry) return otherwise;
    const auto packed = static_cast<std::uint64_t>(previous_[task] ^ no_entry) - 1;
    return {static_cast<std::uint32_t>(packed >> 32U), static_cast<Record>(packed)};
  }

  /// The category counts of a task. Empty unless this rank searches it.
  [[nodiscard]] const CategoryCounts& categories(Index task) const { return categories_[task]; }

 private:
  static constexpr Index no_entry = std::numeric_limits<Index>::min();

  /// A signed number above `no_entry` that orders entries by key.
  static Index pack(Entry entry) {
    return static_cast<Index>((std::uint64_t{entry.key} << 32U | entry.record) + 1) ^ no_entry;
  }

  [[nodiscard]] Index slot_count(Index task) const { return starts_[task + 1] - starts_[task]; }

  [[nodiscard]] std::span<const Index> slots(const std::vector<Index>& counts, Index task) const {
    return std::span{counts}.subspan(starts_[task], slot_count(task));
  }

  void send_categories(const Communicator& ranks) {
    using Cell = std::array<Index, 4>;  // The task, the key, the slot and the rows.
    std::vector<std::vector<Cell>> outgoing(ranks.size());
    for (Index task = 0; task < std::ssize(categories_); ++task) {
      auto& message = outgoing[(task / lists_ + task % lists_) % ranks.size()];
      const CategoryCounts own = std::exchange(categories_[task], {});
      for (Index i = 0; i < own.size(); ++i) {
        for (const auto [slot, rows] : own.cells(i))
          message.push_back({task, own.key(i), slot, rows});
      }
    }
    RaggedArray<Cell> incoming;
    all_to_all(ranks, outgoing, incoming);
    std::ranges::sort(incoming.all());
    for (const auto& [task, key, slot, rows] : incoming.all())
      categories_[task].add(static_cast<std::uint32_t>(key), {slot, rows});
  }

  Index lists_;
  std::vector<Index> starts_;
  std::vector<Index> before_;
  std::vector<Index> missing_;
  std::vector<Index> previous_;
  std::vector<CategoryCounts> categories_;
};

}  // namespace lodemill::detail
