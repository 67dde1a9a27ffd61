#pragma once

#include "lodemill/tree/detail/best_splits.hpp"
#include "lodemill/tree/detail/partition.hpp"

namespace lodemill::detail {

/// Grows a tree level by level.
class Grower {
 public:
  /// Collective.
  Grower(const GrowContext& grow, const GrowParameters& parameters, MakeTable<bool> make_bool_table)
      : grow_{grow},
        finder_{grow, parameters},
        partitioner_{grow, parameters, make_bool_table},
        classes_(grow.threads, {parameters.node_classes(grow.numbering)}) {}

  /// Splits the nodes of `frontier`, and returns the next level. Collective.
  Frontier grow(GrowingTree& tree, const Frontier& frontier) {
    add_children(tree, frontier, finder_.best_splits(tree, frontier));
    return partitioner_.partition(tree, frontier);
  }

  [[nodiscard]] Index table_bytes() const { return partitioner_.table_bytes(); }

 private:
  /// The ranks with a split's attribute count the classes of its branches.
  void add_children(GrowingTree& tree, const Frontier& frontier,
                    std::span<const Candidate> splits) {
    std::vector<Index> starts(splits.size() + 1);
    for (Index i = 0; i < frontier.size(); ++i) {
      starts[i + 1] =
          starts[i] + splits[i].split.branches * tree.nodes[frontier.node(i)].counts.size();
    }
    std::vector<Index> rows(starts.back());
    parallel_for(grow_.threads, frontier.size(), [&](Index i, int thread) {
      const Index list = grow_.list_of(splits[i].split.attribute);
      if (list < 0 || splits[i].split.branches == 0) return;
      NodeClasses& classes = classes_[thread];
      classes.select(tree.counts_of(frontier.node(i)));
      Index* const own = rows.data() + starts[i];
      const Split& split = splits[i].split;
      for_each_branch_run(split, splits[i].routes, grow_.lists[list], frontier.segments(i)[list],
                          [&](std::span<const Entry> run, Index branch) {
                            classes.count(run, own + branch * classes.size());
                          });
      for (Index slot = 0; split.zero_branch >= 0 && slot < classes.size(); ++slot)
        own[split.zero_branch * classes.size() + slot] +=
            classes.rows()[slot] - own[slot] - own[classes.size() + slot];
    });
    all_reduce<Sum>(grow_.grid.all(), rows);
    for (Index i = 0; i < frontier.size(); ++i) {
      if (splits[i].split.branches == 0) continue;
      tree.split(frontier.node(i), splits[i], std::span{rows}.subspan(starts[i]));
    }
  }

  const GrowContext& grow_;
  SplitFinder finder_;
  Partitioner partitioner_;
  std::vector<PerThread<NodeClasses>> classes_;
};

}  // namespace lodemill::detail
