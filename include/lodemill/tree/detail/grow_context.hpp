#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lodemill/core/index.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/policy/table.hpp"
#include "lodemill/tree/detail/attribute_list.hpp"
#include "lodemill/tree/detail/growing_tree.hpp"
#include "lodemill/tree/detail/numbering.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// A table of any class that marks the records on one side of their node's split.
struct MarkTable {
  std::function<const Slice<bool>&()> resident;
  std::function<void(std::span<const Record>, std::span<const std::uint8_t>)> assign;
  std::function<void(std::span<const Record>, std::span<std::uint8_t>)> read;
};

using MakeMarkTable = MarkTable (*)(const Communicator&, Index);

template <class Policy>
MarkTable make_mark_table(const Communicator& ranks, Index size) {
  const auto table = std::make_shared<typename Policy::template Table<bool>>(ranks, size);
  return {[table]() -> const Slice<bool>& { return table->resident(); },
          [table](auto keys, auto marks) { table->assign(keys, marks); },
          [table](auto keys, auto marks) { table->read(keys, marks); }};
}

/// What shapes the tree, whoever grows it.
struct GrowParameters {
  const TreeOptions& options;
  std::vector<double> class_weights;
  Index max_depth;

  [[nodiscard]] bool may_split(const GrowingNode& node) const {
    return node.counts.size() > 1 && node.depth < max_depth && node.rows / 2 >= options.min_leaf;
  }
};

/// Who grows a tree, and from what: all ranks from all records, or one thread from one node's.
struct GrowContext {
  Grid grid;
  int threads = 1;
  Numbering numbering;
  std::vector<AttributeList> lists;  ///< This rank's, by rising attribute.

  /// The place in `lists` of an attribute, or -1 if this rank lacks it.
  [[nodiscard]] Index list_of(std::int32_t attribute) const {
    const auto found = std::ranges::lower_bound(lists, attribute, {}, &AttributeList::attribute);
    return found != lists.end() && found->attribute == attribute ? found - lists.begin() : -1;
  }
};

/// Nodes, in the same order on all ranks, each with its segment of each of this rank's lists.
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
