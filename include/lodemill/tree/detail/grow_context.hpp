#pragma once

#include "lodemill/parallel/grid.hpp"
#include "lodemill/policy/detail/erased.hpp"
#include "lodemill/policy/table.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"
#include "lodemill/tree/detail/numbering.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// The hyperparameters of growth, shared by the large nodes and the subtrees.
struct GrowParameters {
  const TreeOptions& options;
  std::vector<double> class_weights;
  Index max_depth;
  const RecordTerms* terms = nullptr;  ///< Null for classes without row weights.

  [[nodiscard]] NodeClasses node_classes(const Numbering& numbering) const {
    return {numbering, class_weights, terms};
  }

  [[nodiscard]] bool may_split(const GrowingNode& node) const {
    const Index pure_slots = terms == nullptr     ? 1
                             : terms->targets > 0 ? 0
                                                  : RecordTerms::first_sum + 2;
    return node.counts.size() > pure_slots && node.depth < max_depth &&
           node.rows / 2 >= options.min_leaf;
  }
};

/// The workers and data that grow a tree: all ranks on all records, or one thread on one node.
struct GrowContext {
  Grid grid;
  int threads = 1;
  Numbering numbering;
  std::vector<AttributeList> lists;  ///< This rank's lists, sorted by attribute.

  [[nodiscard]] const Storage& storage() const { return grid.all().storage(); }

  /// The index in `lists` of an attribute, or -1 if this rank lacks it.
  [[nodiscard]] Index list_of(std::int32_t attribute) const {
    const auto after = std::ranges::upper_bound(lists, attribute, {}, &AttributeList::attribute);
    if (after == lists.begin()) return -1;
    const AttributeList& list = after[-1];
    return attribute <= (list.sparse() ? list.keys.attributes.back() : list.attribute)
               ? after - lists.begin() - 1
               : -1;
  }
};

/// The nodes left to split, in the same order on all ranks, with their segments of each list.
class Frontier {
 public:
  explicit Frontier(Index lists) : lists_{lists} {}

  [[nodiscard]] Index size() const { return std::ssize(nodes_); }
  [[nodiscard]] bool empty() const { return nodes_.empty(); }
  [[nodiscard]] Index node(Index i) const { return nodes_[i]; }

  [[nodiscard]] std::span<const Range> segments(Index i) const {
    return std::span{segments_}.subspan(i * lists_, lists_);
  }

  void add(Index node, std::span<const Range> segments) {
    nodes_.push_back(node);
    segments_.insert(segments_.end(), segments.begin(), segments.end());
  }

  /// The root, node 0, with all of each list.
  static Frontier root(std::span<const AttributeList> lists) {
    Frontier frontier{std::ssize(lists)};
    frontier.nodes_ = {0};
    for (const auto& list : lists) frontier.segments_.push_back({0, std::ssize(list.entries)});
    return frontier;
  }

 private:
  Index lists_;
  std::vector<Index> nodes_;
  std::vector<Range> segments_;
};

}  // namespace lodemill::detail
