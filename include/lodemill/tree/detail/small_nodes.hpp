#pragma once

#include <queue>

#include "lodemill/tree/detail/grower.hpp"
#include "lodemill/tree/detail/presort.hpp"

namespace lodemill::detail {

/// Gives the records of `grow` new numbers from 0, and returns the old number of each new one.
inline std::vector<Record> renumber(GrowContext& grow, std::span<const ClassCount> counts) {
  const Numbering old = std::exchange(grow.numbering, {counts, grow.numbering.classes()});
  std::vector<Record> next(old.classes());
  for (const auto count : counts) next[count.index] = grow.numbering.start(count.index);

  // Open addressing from old to new numbers, at a load below 1/4, so that probes are rare.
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
/// It runs the same algorithm on a 1 x 1 grid, and its data stays in the cache.
inline GrowingTree grow_subtree(const GrowingTree& tree, Index node,
                                std::vector<AttributeList> lists, const Numbering& numbering,
                                const GrowParameters& parameters, const Storage& storage) {
  GrowContext grow{Grid{Communicator{}.with_storage(storage), {1, 1}}, 1, numbering,
                   std::move(lists)};
  // A table over all records would be large compared with the lists, and slow to clear.
  const bool renumbered = parameters.terms == nullptr &&
                          numbering.size() > 16 * tree.nodes[node].rows * std::ssize(grow.lists);
  const auto old_numbers =
      renumbered ? renumber(grow, tree.counts_of(node)) : std::vector<Record>{};

  GrowingTree subtree{storage, tree.fixed_slots};
  subtree.add_leaf(tree.nodes[node].depth, tree.counts_of(node));
  Grower grower{grow, parameters, make_table<Replicated, bool>};
  for (auto frontier = Frontier::root(grow.lists); !frontier.empty();) {
    frontier = grower.grow(subtree, frontier);
  }
  if (!renumbered) return subtree;
  for (auto& each : subtree.nodes) {
    each.split.below.record = old_numbers[each.split.below.record];
    each.split.above.record = old_numbers[each.split.above.record];
  }
  return subtree;
}

/// Nodes whose communication would cost more than their computation. They wait while the large
/// nodes grow; then each is sent to one rank, where one thread grows its whole subtree.
class SmallNodes {
 public:
  SmallNodes(const GrowContext& grow, Index limit)
      : grow_{grow}, limit_{limit}, nodes_{std::ssize(grow.lists)} {}

  /// Keeps the small nodes of `frontier`, and returns the others.
  Frontier take_from(const GrowingTree& tree, const Frontier& frontier) {
    Frontier large{std::ssize(grow_.lists)};
    for (Index i = 0; i < frontier.size(); ++i) {
      const bool small = tree.nodes[frontier.node(i)].rows <= limit_;
      (small ? nodes_ : large).add(frontier.node(i), frontier.segments(i));
    }
    return large;
  }

  /// Grows the subtrees into `tree`, and frees the lists in `store`. Collective.
  void finish(GrowingTree& tree, const GrowParameters& parameters, ListStore store,
              const Schema& schema, std::span<const std::int32_t> attributes) const {
    const auto& ranks = grow_.grid.all();
    const auto assignment = balance(tree, parameters);
    const auto& own = assignment[ranks.rank()];
    if (ranks.size() > 1) store = redistribute(std::move(store), assignment, schema, attributes);

    std::vector<Index> starts(own.size() + 1);
    for (std::size_t i = 0; i < own.size(); ++i) starts[i + 1] = starts[i] + rows(tree, own[i]);
    std::vector<GrowingTree> subtrees(own.size());
    parallel_for(grow_.threads, std::ssize(own), [&](Index i, int /*thread*/) {
      auto lists = store.lists;
      for (std::size_t list = 0; list < lists.size(); ++list) {
        const Range received{starts[i], starts[i + 1]};
        lists[list].entries =
            lists[list].segment(ranks.size() > 1 ? received : nodes_.segments(own[i])[list]);
      }
      subtrees[i] = grow_subtree(tree, nodes_.node(own[i]), std::move(lists), grow_.numbering,
                                 parameters, grow_.storage());
    });
    store = {};
    graft(tree, assignment, subtrees);
  }

 private:
  /// For each rank, the indices in `nodes_` of its nodes.
  using Assignment = std::vector<std::vector<Index>>;

  [[nodiscard]] Index rows(const GrowingTree& tree, Index i) const {
    return tree.nodes[nodes_.node(i)].rows;
  }

  /// Greedy load balancing: largest first, each node goes to the rank with the fewest rows so far.
  [[nodiscard]] Assignment balance(const GrowingTree& tree,
                                   const GrowParameters& parameters) const {
    std::vector<Index> order;
    for (Index i = 0; i < nodes_.size(); ++i) {
      if (parameters.may_split(tree.nodes[nodes_.node(i)])) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return rows(tree, i); });
    using Load = std::pair<Index, int>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
    Assignment assignment(grow_.grid.all().size());
    for (int rank = 0; rank < grow_.grid.all().size(); ++rank) loads.emplace(0, rank);
    for (const Index i : order) {
      const auto [load, rank] = loads.top();
      loads.pop();
      loads.emplace(load + rows(tree, i), rank);
      assignment[rank].push_back(i);
    }
    return assignment;
  }

  /// Sends each node to its rank, and returns every attribute's list with this rank's nodes back to
  /// back. Lists are sent and freed one at a time, so that memory does not double.
  [[nodiscard]] ListStore redistribute(ListStore store, const Assignment& assignment,
                                       const Schema& schema,
                                       std::span<const std::int32_t> attributes) const {
    const Grid& grid = grow_.grid;
    ListStore received;
    RaggedArray<Entry> outgoing;
    RaggedArray<Entry> incoming;
    RaggedArray<Index> sizes;
    for (Index list = 0; list * grid.shape().model < std::ssize(attributes); ++list) {
      all_to_all(grid.all(), pack(store, list, assignment, outgoing), sizes);
      if (list < std::ssize(store.lists)) store.memory[list] = Buffer<Entry>{};
      all_to_all(grid.all(), outgoing.views(), incoming);
      const auto round = attributes.subspan(list * grid.shape().model);
      for (int part = 0; part < std::min<Index>(grid.shape().model, std::ssize(round)); ++part) {
        unpack(incoming, sizes, part, [&](Index size) {
          return received.add(round[part], schema, size, grow_.storage());
        });
      }
    }
    return received;
  }

  /// Fills `outgoing` with each rank's segments of one list, and returns their sizes.
  std::vector<std::vector<Index>> pack(const ListStore& store, Index list,
                                       const Assignment& assignment,
                                       RaggedArray<Entry>& outgoing) const {
    std::vector<std::vector<Index>> sizes(assignment.size());
    std::vector<Index> totals(assignment.size());
    std::vector<std::span<const Entry>> segments;
    for (std::size_t rank = 0; rank < assignment.size() && list < std::ssize(store.lists); ++rank) {
      for (const Index i : assignment[rank]) {
        segments.emplace_back(store.lists[list].segment(nodes_.segments(i)[list]));
        totals[rank] += sizes[rank].emplace_back(segments.back().size());
      }
    }
    outgoing.resize(totals, grow_.storage());
    auto out = outgoing.all().begin();
    for (const auto segment : segments) out = std::ranges::copy(segment, out).out;
    return sizes;
  }

  /// Joins each node's pieces from the ranks of one model part, in the order of their data parts.
  template <class Allocate>
  void unpack(const RaggedArray<Entry>& incoming, const RaggedArray<Index>& sizes, int part,
              Allocate allocate) const {
    const Grid& grid = grow_.grid;
    std::vector<std::span<const Entry>> rest;
    Index total = 0;
    for (int data = 0; data < grid.shape().data; ++data) {
      total += std::ssize(rest.emplace_back(incoming[grid.rank_at(data, part)]));
    }
    auto out = allocate(total).begin();
    for (std::size_t node = 0; node < sizes[grid.rank_at(0, part)].size(); ++node) {
      for (int data = 0; data < grid.shape().data; ++data) {
        const Index size = sizes[grid.rank_at(data, part)][node];
        out = std::ranges::copy(rest[data].first(size), out).out;
        rest[data] = rest[data].subspan(size);
      }
    }
  }

  /// Gives every rank all subtrees, each in the place of its root.
  void graft(GrowingTree& tree, const Assignment& assignment,
             std::span<const GrowingTree> subtrees) const {
    const auto& ranks = grow_.grid.all();
    GrowingTree forest{grow_.storage()};
    std::vector<Index> own_roots;
    for (const auto& subtree : subtrees)
      own_roots.push_back(forest.append(subtree.nodes, subtree.counts, subtree.routes));
    const auto roots = all_gather(ranks, own_roots);
    const auto nodes = all_gather(ranks, forest.nodes);
    const auto counts = all_gather(ranks, forest.counts);
    const auto routes = all_gather(ranks, forest.routes);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const Index offset = tree.append(nodes[rank], counts[rank], routes[rank]);
      for (std::size_t i = 0; i < assignment[rank].size(); ++i) {
        // The appended copy of the root stays in the array, as an unreachable leaf.
        GrowingNode& root = tree.nodes[offset + roots[rank][i]];
        tree.nodes[nodes_.node(assignment[rank][i])] = root;
        root.split = {};
      }
    }
  }

  const GrowContext& grow_;
  Index limit_;
  Frontier nodes_;
};

}  // namespace lodemill::detail
