#pragma once

#include "lodemill/kernels/detail/instructions.hpp"
#include "lodemill/tree/detail/binned_tree.hpp"

namespace lodemill::detail {

/// A split of a tree of at most 255 nodes, with the bins of its column.
struct SweptSplit {
  const std::uint8_t* bins;
  std::uint8_t node;
  std::uint8_t left;
  std::uint8_t right;
  std::uint8_t shift;
  std::uint8_t limit;
  bool categorical;
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/tree/detail/descent.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

/// Whether `sweep` takes rows all the way to their leaves.
inline bool is_small(const BinnedTree& tree) {
  return tree.size() <= LODEMILL_KERNEL(most_swept_nodes)();
}

/// Takes `count` rows through the top of a tree, and writes the nodes that they reach.
/// `bins_of(column)` points at their bins. Arrays must have room for a multiple of 64 rows.
template <class BinsOf>
void sweep(const BinnedTree& tree, BinsOf bins_of, Index count, std::uint8_t* reached) {
  std::array<SweptSplit, 127> splits;
  const Index most = (std::min(tree.size(), LODEMILL_KERNEL(most_swept_nodes)()) - 1) / 2;
  Index size = 0;
  for (std::uint8_t node = 0; size < most; ++node) {
    const auto [test, child] = tree.nodes[node];
    if (child == node) continue;
    const auto left = static_cast<std::uint8_t>(child);
    splits[size++] = {bins_of(test.column()),
                      node,
                      left,
                      static_cast<std::uint8_t>(left + 1),
                      test.shift(),
                      test.limit(),
                      test.categorical()};
  }
  LODEMILL_KERNEL(sweep)(tree, std::span{splits}.first(size), count, reached);
}

/// The node that a row with this `bin` goes to next. A leaf leads to itself.
inline std::uint32_t next_node(const BinnedTree& tree, std::uint32_t node, std::uint8_t bin) {
  const auto [test, child] = tree.nodes[node];
  if (tree.sets.empty()) return child + std::uint32_t{test.above(bin)};
  const bool in_set = tree.sets[tree.set_of[node]].has(bin);
  return child + ((std::uint32_t{in_set} & test.bits >> 9U) |
                  (std::uint32_t{test.above(bin)} & ~test.bits >> 9U));
}

/// Takes some `rows` from the nodes in `places[row]` to their leaves. `bin_at(row, column)` is a
/// row's bin.
///
/// Up to 256 rows are under way at a time, and each stage of a step is a loop of its own over them.
/// So their cache misses overlap, and no branch depends on their bins.
template <class Rows, class BinAt>
void walk(const BinnedTree& tree, const Rows& rows, BinAt bin_at, std::uint32_t* places) {
  vectorized([&, nodes = tree.nodes.data()] {
    constexpr Index most = 256;
    std::array<std::uint32_t, most> open;
    std::array<std::uint32_t, most> at;
    std::array<BinnedNode, most> tests;
    std::array<std::uint32_t, most> bins;
    Index count = 0;
    for (auto next = rows.begin(); count > 0 || next != rows.end();) {
      for (; count < most && next != rows.end(); ++count)
        at[count] = places[open[count] = static_cast<std::uint32_t>(*next++)];
      for (int level = 0; level < 4; ++level) {
#pragma GCC unroll 4
        for (Index i = 0; i < count; ++i) std::memcpy(&tests[i], nodes + at[i], sizeof(BinnedNode));
#pragma GCC unroll 4
        for (Index i = 0; i < count; ++i) bins[i] = bin_at(open[i], tests[i].test.column());
        if (!tree.sets.empty()) {
          for (Index i = 0; i < count; ++i)
            at[i] = next_node(tree, at[i], static_cast<std::uint8_t>(bins[i]));
          continue;
        }
        for (Index i = 0; i < count; ++i) {
          const std::uint32_t bits = tests[i].test.bits;
          at[i] = tests[i].child +
                  std::uint32_t{((bins[i] - (bits >> 8U & 1U)) & 255U) > (bits & 255U)};
        }
      }
      for (Index i = 0; i < count; ++i) bins[i] = std::uint32_t{nodes[at[i]].child != at[i]};
      for (Index i = 0, all = std::exchange(count, 0); i < all; count += bins[i++]) {
        const std::uint32_t row = open[count] = open[i];
        places[row] = at[count] = at[i];
      }
    }
  });
}

/// The leaf of a single row. The first 8 steps do not test for a leaf, so that the CPU can overlap
/// them with the next tree's.
template <class BinAt>
std::uint32_t leaf_of(const BinnedTree& tree, Index row, BinAt bin_at) {
  std::uint32_t node = 0;
  const auto step = [&] {
    node = next_node(tree, node, bin_at(row, tree.nodes[node].test.column()));
  };
  for (Index level = std::min<Index>(tree.depth, 8); level > 0; --level) step();
  while (tree.depth > 8 && !tree.is_leaf(node)) step();
  return node;
}

/// Adds the values of the leaves of some `rows` to their `sums`, which have a run of `stride` rows
/// for each output. `transform` is applied to each value.
template <class Rows, class Leaf, class Transform = std::identity>
void add_leaves(const BinnedTree& tree, const Rows& rows, const Leaf* leaves, double* sums,
                Index stride, Transform transform = {}) {
  const double* const values = tree.values.data();
  if (!tree.vectors) {
#pragma GCC unroll 4
    for (const Index row : rows) sums[row] += transform(values[leaves[row]]);
    return;
  }
  for (const Index row : rows) {
    const Range own = tree.values_of(leaves[row]);
    for (Index i = own.begin; i < own.end; ++i)
      sums[tree.outputs[i] * stride + row] += transform(values[i]);
  }
}

}  // namespace lodemill::detail
