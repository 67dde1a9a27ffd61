#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// A set of bins, as bits.
struct BinSet {
  std::array<std::uint64_t, 4> words = {};

  [[nodiscard]] bool has(Index bin) const { return (words[bin / 64] >> bin % 64 & 1U) != 0; }
  void add(Index bin) { words[bin / 64] |= std::uint64_t{1} << bin % 64; }

  friend bool operator==(const BinSet&, const BinSet&) = default;
};

/// The test of a split, in 32 bits: 1024 column + 512 categorical + 256 shift + limit.
///
/// A bin goes right if it is over the limit once the shift is subtracted, modulo 256. So a shift of
/// 1 sends missing values right. A categorical split has a `BinSet` of the bins that go right.
struct BinTest {
  static constexpr Index max_columns = Index{1} << 22;

  std::uint32_t bits = 255;  ///< By default nothing goes right.

  /// The bins from 1 to `last_left` go left.
  static BinTest threshold(Index column, Index last_left, bool missing_right) {
    return {static_cast<std::uint32_t>(1024 * column + (missing_right ? 255 : 0) + last_left)};
  }
  static BinTest subset(Index column) { return {static_cast<std::uint32_t>(1024 * column + 512)}; }

  [[nodiscard]] Index column() const { return bits >> 10U; }
  [[nodiscard]] bool categorical() const { return (bits & 512U) != 0; }
  [[nodiscard]] std::uint8_t shift() const { return bits >> 8U & 1U; }
  [[nodiscard]] std::uint8_t limit() const { return bits & 255U; }

  [[nodiscard]] bool above(std::uint8_t bin) const {
    return static_cast<std::uint8_t>(bin - shift()) > limit();
  }

  friend bool operator==(BinTest, BinTest) = default;
};

/// A split of a node of an ensemble's tree.
struct BinSplit {
  BinTest test = {};
  BinSet set = {};
  double gain = 0;

  [[nodiscard]] BinSplit with_gain(double other) const { return {test, set, other}; }

  [[nodiscard]] bool goes_right(std::uint8_t bin) const {
    return test.categorical() ? set.has(bin) : test.above(bin);
  }
};

struct BinnedNode {
  BinTest test = {};
  std::uint32_t child = 0;  ///< The left child; the right one follows. A leaf has its own index.

  friend bool operator==(BinnedNode, BinnedNode) = default;
};

/// A tree of an ensemble, built node by node in breadth-first order, which alone links the nodes.
///
/// A leaf has one value or, in a tree of `vectors`, a value for each of some outputs.
struct BinnedTree {
  bool vectors = false;
  std::vector<BinnedNode> nodes = {};
  std::vector<double> values = {};         ///< The gain of each split, and the values of each leaf.
  std::vector<std::int32_t> outputs = {};  ///< With `vectors`, the output of each value.
  std::vector<std::uint32_t> starts = {0};  ///< With `vectors`, where each node's values start.
  std::vector<BinSet> sets = {};
  std::vector<std::uint32_t> set_of = {};  ///< Each node's index in `sets`, if there are any.
  Index expected = 1;                      ///< The root, and the children of the nodes so far.
  Index depth = 0;
  Index level_end = 1;

  [[nodiscard]] Index size() const { return std::ssize(nodes); }
  [[nodiscard]] bool complete() const { return size() == expected; }
  [[nodiscard]] bool is_leaf(Index node) const { return nodes[node].child == node; }

  [[nodiscard]] Range values_of(Index node) const {
    return vectors ? Range{starts[node], starts[node + 1]} : Range{node, node + 1};
  }

  [[nodiscard]] BinSplit split_at(Index node) const {
    const BinTest test = nodes[node].test;
    return {test, test.categorical() ? sets[set_of[node]] : BinSet{},
            values[values_of(node).begin]};
  }

  void add_split(const BinSplit& split) {
    if (expected > std::numeric_limits<std::int32_t>::max()) fail("a tree has too many nodes");
    add_value(0, split.gain);
    if (split.test.categorical()) sets.push_back(split.set);
    add({split.test, static_cast<std::uint32_t>(expected)});
    expected += 2;
  }

  /// Adds a value to the leaf that `add_leaf` then completes.
  void add_value(Index output, double value) {
    values.push_back(value);
    if (vectors) outputs.push_back(static_cast<std::int32_t>(output));
  }

  void add_leaf() { add({{}, static_cast<std::uint32_t>(size())}); }

  /// Adds a node like one of another tree.
  void add_copy(const BinnedTree& other, Index node) {
    if (!other.is_leaf(node)) return add_split(other.split_at(node));
    for (Index i = other.values_of(node).begin; i < other.values_of(node).end; ++i)
      add_value(vectors ? other.outputs[i] : 0, other.values[i]);
    add_leaf();
  }

  friend bool operator==(const BinnedTree&, const BinnedTree&) = default;

 private:
  void add(BinnedNode node) {
    if (size() == level_end) {
      level_end = expected;
      ++depth;
    }
    nodes.push_back(node);
    if (vectors) starts.push_back(static_cast<std::uint32_t>(values.size()));
    if (sets.empty()) return;
    set_of.resize(nodes.size());
    set_of.back() = static_cast<std::uint32_t>(sets.size() - 1);
  }
};

/// Gives each split the column `new_columns[column]`.
inline void renumber_columns(std::vector<BinnedTree>& trees, std::span<const Index> new_columns) {
  for (BinnedTree& tree : trees) {
    for (Index node = 0; node < tree.size(); ++node) {
      BinTest& test = tree.nodes[node].test;
      if (!tree.is_leaf(node))
        test.bits =
            static_cast<std::uint32_t>(1024 * new_columns[test.column()] + test.bits % 1024);
    }
  }
}

/// Trees as two arrays, for files and messages.
///
/// `words` has, node by node: a split's `BinTest`, and then any `BinSet` in eight words of 32 bits;
/// or a leaf's number of values, negated, and then for `vectors` their outputs.
struct FlatTrees {
  std::vector<Index> words = {};
  std::vector<double> values = {};

  void add(const BinnedTree& tree) {
    values.insert(values.end(), tree.values.begin(), tree.values.end());
    for (Index node = 0; node < tree.size(); ++node) {
      const Range own = tree.values_of(node);
      const BinTest test = tree.nodes[node].test;
      words.push_back(tree.is_leaf(node) ? -own.size() : Index{test.bits});
      if (tree.is_leaf(node) && tree.vectors)
        words.insert(words.end(), tree.outputs.begin() + own.begin, tree.outputs.begin() + own.end);
      if (!test.categorical()) continue;
      for (const std::uint64_t word : tree.sets[tree.set_of[node]].words)
        words.insert(words.end(),
                     {static_cast<Index>(word % (1ULL << 32U)), static_cast<Index>(word >> 32U)});
    }
  }

  /// The trees, whose leaves have vectors if there are several `outputs`. Throws unless they are
  /// whole, and fit that many outputs and `columns`.
  [[nodiscard]] std::vector<BinnedTree> trees(Index outputs, Index columns) const {
    std::vector<BinnedTree> all;
    std::size_t next_word = 0;
    std::size_t next_value = 0;
    const auto word = [&](Index low, Index end) {
      if (next_word == words.size() || !Range{low, end}.contains(words[next_word]))
        fail("tree ", all.size(), " has a node that is not possible");
      return words[next_word++];
    };
    const auto value = [&] {
      if (next_value == values.size()) fail("tree ", all.size(), " lacks values");
      return values[next_value++];
    };
    while (next_word < words.size()) {
      BinnedTree tree{outputs > 1};
      while (!tree.complete()) {
        const Index head = word(-outputs, 1024 * std::min(columns, BinTest::max_columns));
        for (Index i = head; i < 0; ++i)
          tree.add_value(tree.vectors ? word(0, outputs) : 0, value());
        BinSplit split{{static_cast<std::uint32_t>(head)}};
        for (Index i = 0; head >= 0 && split.test.categorical() && i < 8; ++i)
          split.set.words[i / 2] |= static_cast<std::uint64_t>(word(0, Index{1} << 32))
                                    << i % 2 * 32;
        if (head >= 0) split.gain = value();
        head < 0 ? tree.add_leaf() : tree.add_split(split);
      }
      all.push_back(std::move(tree));
    }
    if (next_value < values.size()) fail("there are more values than the trees have");
    return all;
  }
};

}  // namespace lodemill::detail
