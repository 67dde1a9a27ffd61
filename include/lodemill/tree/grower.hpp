#pragma once

#include <span>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/tree/best_splits.hpp"
#include "lodemill/tree/draft.hpp"
#include "lodemill/tree/partition.hpp"
#include "lodemill/tree/site.hpp"

namespace lodemill::detail {

/// Grows a draft level by level.
class Grower {
 public:
  /// Collective.
  Grower(const Site& site, const Rules& rules, MakeMarkTable make_table)
      : site_{site},
        finder_{site, rules},
        partitioner_{site, rules, make_table},
        classes_(site.threads, {{site.numbering, rules.class_weights}}) {}

  /// Splits the nodes of `frontier`, and returns the next level. Collective.
  Frontier grow(Draft& draft, const Frontier& frontier) {
    const auto splits = finder_.best_splits(draft, frontier);
    add_children(draft, frontier, splits);
    return partitioner_.partition(draft, frontier);
  }

  [[nodiscard]] Index table_bytes() const { return partitioner_.table_bytes(); }

 private:
  /// The ranks with a split's attribute count the classes of its branches.
  void add_children(Draft& draft, const Frontier& frontier, std::span<const Candidate> splits) {
    std::vector<Index> starts(splits.size() + 1);
    for (Index i = 0; i < frontier.size(); ++i) {
      starts[i + 1] =
          starts[i] + splits[i].split.branches * draft.nodes[frontier.node(i)].counts.size();
    }
    std::vector<Index> rows(starts.back());
    parallel_for(site_.threads, frontier.size(), [&](Index i, int thread) {
      const Index list = site_.list_of(splits[i].split.attribute);
      if (list < 0 || splits[i].split.branches == 0) return;
      NodeClasses& classes = classes_[thread];
      classes.select(draft.counts_of(frontier.node(i)));
      const auto segment = site_.lists[list].segment(frontier.segments(i)[list]);
      for_each_branch_run(splits[i].split, splits[i].routes, segment,
                          [&](std::span<const Entry> run, Index branch) {
                            classes.count(run, rows.data() + starts[i] + branch * classes.size());
                          });
    });
    all_reduce<Sum>(site_.grid.all(), rows);
    for (Index i = 0; i < frontier.size(); ++i) {
      if (splits[i].split.branches == 0) continue;
      draft.split(frontier.node(i), splits[i], std::span{rows}.subspan(starts[i]));
    }
  }

  const Site& site_;
  SplitFinder finder_;
  Partitioner partitioner_;
  std::vector<PerThread<NodeClasses>> classes_;
};

}  // namespace lodemill::detail
