#pragma once

#include "lodemill/tree/detail/bin_search.hpp"
#include "lodemill/tree/detail/ensemble_rows.hpp"
#include "lodemill/tree/detail/node_histograms.hpp"

namespace lodemill::detail {

/// The hyperparameters of a forest's trees.
struct ForestParameters {
  const TermScale& scale;
  bool classifies;
  Index outputs;
  Index draws;  ///< The columns that a split may choose from.
  Index max_depth;
  Index min_weight;
};

/// A node that is yet to be split.
struct OpenNode {
  Range items;         ///< Its rows on this rank.
  std::uint64_t path;  ///< A hash of the path from the root, which seeds its draw of columns.
  Index depth = 0;
  Index node = 0;  ///< Its index in the tree, set when it is deferred as a small node.
};

/// Grows a forest's trees breadth first, on one thread.
///
/// A node makes no peer check: the sum of its totals carries the failure flag, and nothing between
/// that and the sum of its histograms can fail.
class ForestGrower {
 public:
  /// See `NodeHistograms` for the `terms`.
  ForestGrower(const ForestParameters& parameters, const BinnedRows& rows,
               std::span<const double> terms)
      : parameters_{parameters},
        rows_{rows},
        histograms_{rows, terms, parameters.outputs},
        columns_(rows.layout.columns()) {
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  /// Grows the tree below `root`, whose rows the `ranks` share. Nodes of up to `small_rows` rows
  /// stay empty leaves, and are added to `small`. Collective.
  BinnedTree grow(const Communicator& ranks, std::span<BaggedRow> items, OpenNode root,
                  Index small_rows = 0, std::vector<OpenNode>* small = nullptr) {
    BinnedTree tree{parameters_.outputs > 1};
    queue_.assign(1, root);
    if (ranks.size() > 1) {
      histograms_.reserve(parameters_.draws);
      swaps_.reserve(columns_.size());
    }
    FlaggedSum<Index> sum{ranks, ranks.size() > 1 ? histograms_.sum_size() : 0};
    while (!tree.complete()) {
      OpenNode open = queue_[tree.size()];
      const auto own = items.subspan(open.items.begin, open.items.size());
      const Index rows = histograms_.select(sum, own, parameters_.classifies, square_scale_);
      if (small != nullptr && rows <= small_rows) {
        open.node = tree.size();
        small->push_back(open);
        tree.add_value(0, 0);
        tree.add_leaf();
        continue;
      }
      if (rows <= 1 || !find_split(sum, open)) {
        add_leaf(tree);
        continue;
      }
      const double gain = search_.best.gain;
      const BinSplit split =
          search_.best.with_gain(parameters_.classifies ? gain / parameters_.scale.unit
                                                        : parameters_.scale.squared_error(gain));
      tree.add_split(split);
      const Index middle = open.items.begin + partition(own, split);
      queue_.push_back({{open.items.begin, middle}, Random::mix(open.path + 1), open.depth + 1});
      queue_.push_back({{middle, open.items.end}, Random::mix(open.path + 2), open.depth + 1});
    }
    if (sum.is_due()) sum.reduce(0);
    return tree;
  }

 private:
  /// Draws columns until some of them give a split, or none is left.
  bool find_split(FlaggedSum<Index>& sum, const OpenNode& open) {
    const auto& totals = histograms_.totals;
    if (open.depth >= parameters_.max_depth || totals[0] / 2 < parameters_.min_weight) return false;
    if (parameters_.classifies && (totals[1] == totals[0] || totals[1] == 0)) return false;
    SplitParameters split_parameters{
        .min_weight = parameters_.min_weight,
        .min_gain = parameters_.classifies ? -1 : parameters_.scale.rounding(totals[0])};
    if (any_categorical_) split_parameters.noise = noise();
    Random random{open.path, 0};
    swaps_.clear();
    bool found = false;
    for (Index drawn = 0, all = std::ssize(columns_); drawn < all && !found;) {
      const Index first = drawn;
      // A rank that failed in the last search is waiting in the flagged sum, so that comes first.
      if (first > 0 && sum.is_due()) sum.reduce(histograms_.sum_size());
      for (; drawn < std::min(all, first + parameters_.draws); ++drawn)
        std::swap(columns_[drawn],
                  columns_[swaps_.emplace_back(drawn + random.below(all - drawn))]);
      const auto columns = std::span{columns_}.subspan(first, drawn - first);
      histograms_.fill(sum.ranks(), columns);
      if (first == 0) search_.select(totals, split_parameters);
      histograms_.for_each(
          sum.ranks(), columns,
          [&](Index column, const Index* cells, std::span<const std::uint8_t> bins) {
            search_.improve(column, any_categorical_ && rows_.layout.binning[column].categorical,
                            cells, bins);
          });
      found = search_.best.found();
    }
    for (Index i = std::ssize(swaps_) - 1; i >= 0; --i) std::swap(columns_[i], columns_[swaps_[i]]);
    return found;
  }

  /// The mean gain of a random split: the variance of the node's responses, times the weight of a
  /// row that is drawn twice, as a typical row of the bootstrap sample is.
  [[nodiscard, gnu::noinline]] double noise() const {
    const auto& totals = histograms_.totals;
    const auto weight = static_cast<double>(totals[0]);
    double variance = parameters_.classifies
                          ? (parameters_.outputs == 1 ? static_cast<double>(totals[1]) / weight : 1)
                          : static_cast<double>(histograms_.squares) / square_scale_ / weight;
    for (const Index sum : std::span{totals}.subspan(1))
      variance -= static_cast<double>(sum) / weight * (static_cast<double>(sum) / weight);
    return 2 * parameters_.scale.unit * std::max(0.0, variance) /
           std::sqrt(static_cast<double>(totals.size() - 1));
  }

  void add_leaf(BinnedTree& tree) const {
    const auto& totals = histograms_.totals;
    for (Index k = 0; k + 1 < std::ssize(totals); ++k) {
      if (parameters_.classifies)
        tree.add_value(tree.vectors ? histograms_.classes[k] : 0,
                       static_cast<double>(totals[k + 1]) / static_cast<double>(totals[0]));
      else
        tree.add_value(k, parameters_.scale.centred_mean(totals.data(), k));
    }
    tree.add_leaf();
  }

  /// Stable, so that rows stay in the order of their bins in memory. Returns how many go left.
  Index partition(std::span<BaggedRow> items, const BinSplit& split) {
    BaggedRow* const spare = ensure_size(spare_, items.size() + 1);
    BaggedRow* left = items.data();
    BaggedRow* right = spare;
    const auto move = [&](auto goes_right) {
      // The tests of a run come first, so that no store waits for a bin to learn its address.
      for (auto rest = items; !rest.empty();) {
        const auto run = rest.first(std::min<std::size_t>(64, rest.size()));
        std::uint64_t sides = 0;
        for (std::size_t i = run.size(); i-- > 0;)
          sides = 2 * sides + std::uint64_t{goes_right(run[i].row)};
        for (const BaggedRow& next : run) {
          const auto item = std::bit_cast<WordPair>(next);
          std::memcpy(left, &item, sizeof item);
          std::memcpy(right, &item, sizeof item);
          left += ~sides & 1U;
          right += sides & 1U;
          sides >>= 1U;
        }
        rest = rest.subspan(run.size());
      }
    };
    const Index place = rows_.layout.places[split.test.column()];
    if (place >= 0 && !split.test.categorical())
      move([test = split.test, bins = rows_.dense(place)](Index row) {
        return test.above(bins[row]);
      });
    else
      move([&](Index row) { return split.goes_right(rows_.bin(row, split.test.column())); });
    std::copy(spare, right, left);
    return left - items.data();
  }

  const ForestParameters& parameters_;
  const BinnedRows& rows_;
  bool any_categorical_ =
      std::ranges::any_of(rows_.layout.binning.columns(), &BinColumn::categorical);
  // Only the `noise` of real targets needs their squares.
  double square_scale_ =
      any_categorical_ && !parameters_.classifies
          ? 0.25 / (parameters_.scale.bound * static_cast<double>(parameters_.outputs))
          : 0;
  NodeHistograms histograms_;
  BinSearch search_;
  std::vector<Index> columns_;  // Restored to ascending order after each node.
  std::vector<Index> swaps_;
  std::vector<OpenNode> queue_;
  Buffer<BaggedRow> spare_;
};

/// `top`, with the `subtrees` in place of its `small` nodes.
inline BinnedTree graft(const BinnedTree& top, std::span<const OpenNode> small,
                        std::span<const BinnedTree> subtrees) {
  using Place = std::pair<const BinnedTree*, Index>;
  std::vector<Place> tops;
  Index nodes = top.size();
  for (Index node = 0; node < top.size(); ++node) tops.emplace_back(&top, node);
  for (std::size_t i = 0; i < small.size(); ++i) {
    tops[small[i].node] = {&subtrees[i], 0};
    nodes += subtrees[i].size() - 1;
  }
  BinnedTree tree{top.vectors};
  tree.nodes.reserve(nodes);
  tree.values.reserve(nodes);
  std::vector<Place> queue{tops[0]};
  while (!tree.complete()) {
    const auto [source, node] = queue[tree.size()];
    tree.add_copy(*source, node);
    for (Index side = 0; !source->is_leaf(node) && side < 2; ++side) {
      const Index child = source->nodes[node].child + side;
      queue.push_back(source == &top ? tops[child] : Place{source, child});
    }
  }
  return tree;
}

}  // namespace lodemill::detail
