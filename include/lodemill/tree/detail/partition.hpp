#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/tree/detail/grow_context.hpp"

namespace lodemill::detail {

/// A stable partition: moves the entries whose `mark(position, record)` is 1 to the back, and
/// returns the number of unmarked ones. `spare` needs room for the marked entries plus one.
template <class Mark>
Index move_marked_back(std::span<Entry> entries, Entry* spare, Mark mark) {
  Entry* kept = entries.data();
  Entry* marked = spare;
  // Writing each entry to both places costs less than a branch that cannot be predicted.
  const std::size_t size = entries.size();
#pragma GCC unroll 4
  for (std::size_t position = 0; position < size; ++position) {
    const auto entry = std::bit_cast<std::uint64_t>(entries[position]);
    const std::size_t step = mark(position, entries[position].record);
    std::memcpy(kept, &entry, sizeof entry);
    std::memcpy(marked, &entry, sizeof entry);
    kept += step ^ 1U;
    marked += step;
  }
  std::copy(spare, marked, kept);
  return kept - entries.data();
}

/// Partitions the attribute lists of split nodes among their children.
///
/// The record table has one bit per record. A multiway split is done as repeated binary partitions,
/// so that one kernel serves all splits.
class Partitioner {
 public:
  /// Collective.
  Partitioner(const GrowContext& grow, const GrowParameters& parameters,
              MakeTable<bool> make_bool_table)
      : grow_{grow},
        parameters_{parameters},
        table_{make_bool_table(grow.grid.all(), grow.numbering.size())},
        remote_{
            any_of(grow.grid.all(), table_.resident().keys() != Range{0, grow.numbering.size()})},
        spares_(grow.threads) {}

  [[nodiscard]] Index table_bytes() const { return ceil_div(table_.resident().keys().size(), 8); }

  /// Partitions the lists, and returns the children that may be split further. Collective.
  Frontier partition(const GrowingTree& tree, const Frontier& parents) {
    Frontier children{lists()};
    Round round{Frontier{lists()}, {}};
    for (Index i = 0; i < parents.size(); ++i) {
      const Range branches{0, tree.nodes[parents.node(i)].split.branches};
      enqueue(tree, parents.node(i), branches, parents.segments(i), round, children);
    }
    while (!round.parents.empty()) {
      mark(tree, round);
      halve(tree, round);
      Round next{Frontier{lists()}, {}};
      for (Index i = 0; i < round.parents.size(); ++i) {
        const auto& group = round.groups[i];
        const auto segments = [&](const auto& all) {
          return std::span{all}.subspan(i * lists(), lists());
        };
        enqueue(tree, round.parents.node(i), group.unmarked, segments(unmarked_), next, children);
        enqueue(tree, round.parents.node(i), group.marked, segments(marked_), next, children);
      }
      round = std::move(next);
    }
    return children;
  }

 private:
  /// Branches not yet partitioned, as two halves. The half with fewer rows is marked,
  /// or for a sparse list the one without the zeros.
  struct Group {
    Range unmarked;
    Range marked;
    Index marked_rows;
  };

  struct Round {
    Frontier parents;
    std::vector<Group> groups;
  };

  [[nodiscard]] Index lists() const { return std::ssize(grow_.lists); }

  /// Queues `branches` for another round, or a single one as a child, unless all are leaves.
  void enqueue(const GrowingTree& tree, Index parent, Range branches,
               std::span<const Range> segments, Round& round, Frontier& children) const {
    const Index first = tree.nodes[parent].first_child;
    const Index middle = branches.begin + branches.size() / 2;
    bool open = false;
    Index low_rows = 0;
    Index high_rows = 0;
    for (Index branch = branches.begin; branch < branches.end; ++branch) {
      open = open || parameters_.may_split(tree.nodes[first + branch]);
      (branch < middle ? low_rows : high_rows) += tree.nodes[first + branch].rows;
    }
    if (!open) return;
    if (branches.size() == 1) return children.add(first + branches.begin, segments);
    const Range low{branches.begin, middle};
    const Range high{middle, branches.end};
    round.parents.add(parent, segments);
    const Index zeros = tree.nodes[parent].split.zero_branch;
    round.groups.push_back((zeros < 0 ? low_rows < high_rows : zeros == 1)
                               ? Group{high, low, low_rows}
                               : Group{low, high, high_rows});
  }

  /// Marks records in the table, from the lists of the split attributes.
  void mark(const GrowingTree& tree, const Round& round) {
    records_.clear();
    for (Index i = 0; i < round.parents.size(); ++i) {
      const Index parent = round.parents.node(i);
      const Split& split = tree.nodes[parent].split;
      const Index list = grow_.list_of(split.attribute);
      if (list < 0) continue;
      for_each_branch_run(split, tree.routes_of(parent), grow_.lists[list],
                          round.parents.segments(i)[list],
                          [&](std::span<const Entry> run, Index branch) {
                            if (round.groups[i].marked.contains(branch)) add_records(run);
                          });
    }
    marks_.assign(records_.size(), 1);
    table_.assign(records_, marks_);
  }

  void add_records(std::span<const Entry> entries) {
    records_.resize(records_.size() + entries.size());
    std::ranges::transform(entries, records_.end() - std::ssize(entries), &Entry::record);
  }

  void halve(const GrowingTree& tree, const Round& round) {
    unmarked_.resize(round.parents.size() * lists());
    marked_.resize(unmarked_.size());
    if (remote_) {
      const Index most = all_reduce<Maximum>(grow_.grid.all(), lists());
      for (Index list = 0; list < most; ++list) halve_remote(tree, round, list);
      return;
    }
    const std::uint32_t* const words = table_.resident().view().words;
    parallel_for(grow_.threads, std::ssize(marked_), [&](Index task, int thread) {
      const Index i = task / lists();
      if (cut_in_place(tree, round, i, task % lists())) return;
      move(round, i, task % lists(), thread, [words](std::size_t /*position*/, Record record) {
        return Slice<bool>::View{words, 0}[record];
      });
    });
  }

  /// Reads the marks of one list's entries from the ranks that own them.
  void halve_remote(const GrowingTree& tree, const Round& round, Index list) {
    std::vector<std::pair<Index, Index>> requests;  // A parent, and where its marks start.
    records_.clear();
    for (Index i = 0; list < lists() && i < round.parents.size(); ++i) {
      if (cut_in_place(tree, round, i, list)) continue;
      requests.emplace_back(i, records_.size());
      add_records(grow_.lists[list].segment(round.parents.segments(i)[list]));
    }
    marks_.resize(records_.size());
    table_.read(records_, marks_);
    parallel_for(grow_.threads, std::ssize(requests), [&](Index task, int thread) {
      const std::uint8_t* const marks = marks_.data() + requests[task].second;
      move(round, requests[task].first, list, thread,
           [marks](std::size_t position, Record /*record*/) { return marks[position]; });
    });
  }

  /// A numeric split's own list is already partitioned, unless its missing values go left.
  bool cut_in_place(const GrowingTree& tree, const Round& round, Index i, Index list) {
    const Split& split = tree.nodes[round.parents.node(i)].split;
    const AttributeList& own = grow_.lists[list];
    if (own.attribute != split.attribute || own.categorical || own.sparse() ||
        split.missing_branch == 0)
      return false;
    const Range whole = round.parents.segments(i)[list];
    const Index cut = whole.begin + count_below(own.segment(whole), split.above.key);
    Range& unmarked = unmarked_[i * lists() + list] = {whole.begin, cut};
    Range& marked = marked_[i * lists() + list] = {cut, whole.end};
    if (round.groups[i].marked.contains(0)) std::swap(unmarked, marked);
    return true;
  }

  template <class Mark>
  void move(const Round& round, Index i, Index list, int thread, Mark mark) {
    const Range whole = round.parents.segments(i)[list];
    const Index most = grow_.lists[list].sparse()
                           ? whole.size()
                           : std::min(whole.size(), round.groups[i].marked_rows);
    Entry* const spare = ensure_size<Entry>(spares_[thread], most + 1, grow_.storage());
    const Index cut = whole.begin + move_marked_back(grow_.lists[list].segment(whole), spare, mark);
    unmarked_[i * lists() + list] = {whole.begin, cut};
    marked_[i * lists() + list] = {cut, whole.end};
    grow_.storage().trim();
  }

  const GrowContext& grow_;
  const GrowParameters& parameters_;
  AnyTable<bool> table_;
  bool remote_;  // The table is distributed across ranks.
  std::vector<PerThread<Buffer<Entry>>> spares_;
  Buffer<Record> records_{grow_.storage()};
  Buffer<std::uint8_t> marks_{grow_.storage()};
  std::vector<Range> unmarked_;
  std::vector<Range> marked_;
};

}  // namespace lodemill::detail
