#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/grow_context.hpp"
#include "lodemill/tree/detail/presort.hpp"
#include "lodemill/tree/detail/subtree.hpp"

namespace lodemill::detail {

/// Nodes that would cost more in messages than in work. They are set aside while the large ones
/// grow; then each is sent to one rank, where one thread grows all of its subtree.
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

  /// Grows the subtrees into `tree`, and uses up the lists in `store`. Collective.
  void finish(GrowingTree& tree, const GrowParameters& parameters, ListStore store,
              const Schema& schema, std::span<const std::int32_t> attributes) const {
    const auto& ranks = grow_.grid.all();
    const auto shares = deal(tree, parameters);
    const auto& own = shares[ranks.rank()];
    if (ranks.size() > 1) store = ship(std::move(store), shares, schema, attributes);

    std::vector<Index> starts(own.size() + 1);
    for (std::size_t i = 0; i < own.size(); ++i) starts[i + 1] = starts[i] + rows(tree, own[i]);
    std::vector<GrowingTree> subtrees(own.size());
    parallel_for(grow_.threads, std::ssize(own), [&](Index i, int /*thread*/) {
      auto lists = store.lists;
      for (std::size_t list = 0; list < lists.size(); ++list) {
        const Range shipped{starts[i], starts[i + 1]};
        lists[list].entries =
            lists[list].segment(ranks.size() > 1 ? shipped : nodes_.segments(own[i])[list]);
      }
      subtrees[i] =
          grow_subtree(tree, nodes_.node(own[i]), std::move(lists), grow_.numbering, parameters);
    });
    store = {};
    graft(tree, shares, subtrees);
  }

 private:
  /// For each rank, the places in `nodes_` of its nodes.
  using Shares = std::vector<std::vector<Index>>;

  [[nodiscard]] Index rows(const GrowingTree& tree, Index i) const {
    return tree.nodes[nodes_.node(i)].rows;
  }

  /// Largest first, each node goes to the rank with the least so far.
  [[nodiscard]] Shares deal(const GrowingTree& tree, const GrowParameters& parameters) const {
    std::vector<Index> order;
    for (Index i = 0; i < nodes_.size(); ++i) {
      if (parameters.may_split(tree.nodes[nodes_.node(i)])) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return rows(tree, i); });
    using Load = std::pair<Index, int>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
    Shares shares(grow_.grid.all().size());
    for (int rank = 0; rank < grow_.grid.all().size(); ++rank) loads.emplace(0, rank);
    for (const Index i : order) {
      const auto [load, rank] = loads.top();
      loads.pop();
      loads.emplace(load + rows(tree, i), rank);
      shares[rank].push_back(i);
    }
    return shares;
  }

  /// Returns a list of every attribute with this rank's nodes back to back. Lists go one at a time
  /// and are freed as they go, so that memory does not double.
  [[nodiscard]] ListStore ship(ListStore store, const Shares& shares, const Schema& schema,
                               std::span<const std::int32_t> attributes) const {
    const Grid& grid = grow_.grid;
    ListStore arrived;
    RaggedArray<Entry> outgoing;
    RaggedArray<Entry> incoming;
    RaggedArray<Index> sizes;
    for (Index list = 0; list * grid.shape().model < std::ssize(attributes); ++list) {
      all_to_all(grid.all(), pack(store, list, shares, outgoing), sizes);
      if (list < std::ssize(store.lists)) store.memory[list] = Buffer<Entry>{};
      all_to_all(grid.all(), outgoing.views(), incoming);
      const auto round = attributes.subspan(list * grid.shape().model);
      for (int part = 0; part < std::min<Index>(grid.shape().model, std::ssize(round)); ++part) {
        unpack(incoming, sizes, part,
               [&](Index size) { return arrived.add(round[part], schema, size); });
      }
    }
    return arrived;
  }

  /// Fills `outgoing` with each rank's segments of one list, and returns their sizes.
  Shares pack(const ListStore& store, Index list, const Shares& shares,
              RaggedArray<Entry>& outgoing) const {
    Shares sizes(shares.size());
    std::vector<Index> totals(shares.size());
    std::vector<std::span<const Entry>> segments;
    for (std::size_t rank = 0; rank < shares.size() && list < std::ssize(store.lists); ++rank) {
      for (const Index i : shares[rank]) {
        segments.emplace_back(store.lists[list].segment(nodes_.segments(i)[list]));
        totals[rank] += sizes[rank].emplace_back(segments.back().size());
      }
    }
    outgoing.resize(totals);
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
  void graft(GrowingTree& tree, const Shares& shares, std::span<const GrowingTree> subtrees) const {
    const auto& ranks = grow_.grid.all();
    GrowingTree forest;
    std::vector<Index> own_roots;
    for (const auto& subtree : subtrees)
      own_roots.push_back(forest.append(subtree.nodes, subtree.counts, subtree.routes));
    const auto roots = all_gather(ranks, own_roots);
    const auto nodes = all_gather(ranks, forest.nodes);
    const auto counts = all_gather(ranks, forest.counts);
    const auto routes = all_gather(ranks, forest.routes);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const Index offset = tree.append(nodes[rank], counts[rank], routes[rank]);
      for (std::size_t i = 0; i < shares[rank].size(); ++i) {
        // The root's old place stays in the array, as a leaf that no path reaches.
        GrowingNode& root = tree.nodes[offset + roots[rank][i]];
        tree.nodes[nodes_.node(shares[rank][i])] = root;
        root.split = {};
      }
    }
  }

  const GrowContext& grow_;
  Index limit_;
  Frontier nodes_;
};

}  // namespace lodemill::detail
