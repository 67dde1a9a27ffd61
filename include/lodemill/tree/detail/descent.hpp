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

inline bool is_small(const BinnedTree& tree) {
  return tree.size() <= LODEMILL_KERNEL(most_swept_nodes)();
}

/// Writes the leaves of `count` rows in a tree that `is_small`. `bins_of(column)` points at their
/// bins. Arrays must have room for a multiple of 64 rows.
template <class BinsOf>
void sweep(const BinnedTree& tree, BinsOf bins_of, Index count, std::uint8_t* leaves) {
  std::array<SweptSplit, 127> splits;
  Index size = 0;
  for (std::uint8_t node = 0; 2 * size + 1 < tree.size(); ++node) {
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
  LODEMILL_KERNEL(sweep)(tree, std::span{splits}.first(size), count, leaves);
}

/// Calls `use(step)`, where `step(node, row)` is the node that a row goes to next. A leaf leads to
/// itself. `bin_at(row, column)` is a row's bin.
template <class BinAt, class Use>
[[gnu::always_inline]] inline void with_step(const BinnedTree& tree, BinAt bin_at, Use use) {
  const BinnedNode* const nodes = tree.nodes.data();
  if (tree.sets.empty()) {
    return use([=](std::uint32_t node, Index row) -> std::uint32_t {
      const auto [test, child] = nodes[node];
      return child + std::uint32_t{test.above(bin_at(row, test.column()))};
    });
  }
  use([=, sets = tree.sets.data(), set_of = tree.set_of.data()](std::uint32_t node,
                                                                Index row) -> std::uint32_t {
    const auto [test, child] = nodes[node];
    const std::uint8_t bin = bin_at(row, test.column());
    const std::array<bool, 2> right{test.above(bin), sets[set_of[node]].has(bin)};
    return child + std::uint32_t{right[test.categorical()]};
  });
}

/// Sets `leaves[row]` for some `rows` in a tree of any size. The rows descend together, so that
/// their cache misses overlap and no branch depends on their bins. `open` is scratch space.
template <class BinAt>
void walk(const BinnedTree& tree, std::span<const std::uint16_t> rows, BinAt bin_at,
          std::uint16_t* open, std::uint32_t* leaves) {
  with_step(tree, bin_at, [&, nodes = tree.nodes.data()](auto step) {
    for (const std::uint16_t row : rows) leaves[row] = 0;
    while (!rows.empty()) {
      for (int round = 0; round < 2; ++round) {
        for (const std::uint16_t row : rows) leaves[row] = step(step(leaves[row], row), row);
      }
      std::size_t count = 0;
      for (const std::uint16_t row : rows) {
        open[count] = row;
        count += std::size_t{nodes[leaves[row]].child != leaves[row]};
      }
      rows = {open, count};
    }
  });
}

/// The leaf of a single row. The first steps are taken blindly, so that the next tree's overlap
/// them.
template <class BinAt>
std::uint32_t leaf_of(const BinnedTree& tree, Index row, BinAt bin_at) {
  std::uint32_t node = 0;
  with_step(tree, bin_at, [&](auto step) {
    for (Index level = std::min<Index>(tree.depth, 8); level > 0; --level) node = step(node, row);
    while (tree.depth > 8 && !tree.is_leaf(node)) node = step(node, row);
  });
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
