#pragma once

#include <mutex>
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/parallel/detail/deferred_failure.hpp"
#include "lodemill/parallel/detail/flagged_sum.hpp"
#include "lodemill/tree/boosting_options.hpp"
#include "lodemill/tree/detail/histogram_exchange.hpp"
#include "lodemill/tree/detail/packed_histogram.hpp"
#include "lodemill/tree/detail/row_lists.hpp"

namespace lodemill::detail {

/// The fixed-point scales of one tree's gradients and Hessians, and the limits that its loss sets
/// on splits and leaves.
struct GradientScale {
  double gradient = 1;  ///< The integer that stands for a negative gradient of 1.
  double hessian = 1;
  double noise = 1;            ///< The variance of the gradients, over the mean Hessian.
  double min_hessian = 0;      ///< The minimum sum of Hessians in a leaf.
  double max_step = HUGE_VAL;  ///< The largest Newton step.
};

/// Grows one boosted tree at a time, level by level, from histograms of the rows' gradients and
/// Hessians.
///
/// Only the child with fewer rows gets a new histogram. The other's is what is left of its
/// parent's.
///
/// A level makes no peer check: the sum of its nodes' rows carries the failure flag. From there to
/// the end of `find_splits`, only what a `DeferredFailure` attempts may throw.
class GradientGrower {
 public:
  /// The `ranks` share the rows.
  GradientGrower(Communicator ranks, int threads, const BoostingRows& rows,
                 const BoostingOptions& options, WordFormat format)
      : words(rows.rows.rows() + 64),
        ranks_{std::move(ranks)},
        threads_{threads},
        layout_{rows.layout},
        options_{options},
        lists_{rows, threads},
        workers_(threads, {{{rows, format}}}) {
    std::iota(all_bins_.begin(), all_bins_.end(), std::uint8_t{1});
  }

  /// The tree of the `chosen` rows, or of all if that is empty, on some `columns`. Collective.
  BinnedTree grow(std::span<const std::uint8_t> chosen, std::span<const Index> columns,
                  const GradientScale& scale) {
    BinnedTree tree;
    scale_ = scale;
    lists_.start(chosen);
    free_.resize(histograms_.size());
    std::iota(free_.begin(), free_.end(), 0);
    reserve_level(1);
    std::vector<Node> level{{.histogram = take_histogram()}};
    built_.assign(1, 0);
    fill_histograms(level);

    FlaggedSum<Index> sum{ranks_, 3};
    std::copy_n(cells_of(level[0]) + 2 * layout_.bins(), 2, sum.values().begin());
    sum.values()[2] = lists_.size(0);
    const auto root = sum.reduce(options_.max_depth > 1 ? 2 : 0);
    level[0].sums = {root[0], root[1]};
    level[0].rows = root[2];

    for (Index depth = 0; !level.empty(); ++depth) {
      if (!built_.empty()) find_splits(level, columns, depth == 0);
      limit_leaves(level, (tree.expected + 1) / 2);
      for (const Node& node : level) add_node(node, tree);
      const bool is_full = (tree.expected + 1) / 2 == options_.max_leaves;
      level = children_of(level, sum, is_full ? 0 : options_.max_depth - (depth + 1));
    }
    return tree;
  }

  Buffer<Index> words;  ///< Each row's gradient and Hessian in the `WordFormat`, set by the caller.

 private:
  struct Node {
    std::array<Index, 2> sums = {};  // The Hessian and the negative gradient.
    Index rows = 0;
    Index histogram = -1;  // None for a node that cannot be split.
    GradientSplit split = {};
  };

  struct Worker {
    PackedHistogram packed;
    BinSearch search = {};
  };

  [[nodiscard]] Index cells() const { return 2 * layout_.bins() + 2; }
  Index* cells_of(const Node& node) { return histograms_[node.histogram].data(); }

  /// Allocates all that a level needs, which builds up to so many `histograms`.
  void reserve_level(Index histograms) {
    while (std::ssize(free_) < histograms) {
      free_.push_back(std::ssize(histograms_));
      histograms_.emplace_back(cells());
    }
    free_.reserve(histograms_.size());
    built_.reserve(histograms);
    built_cells_.reserve(histograms);
    exchange_.reserve(histograms);
  }

  Index take_histogram() {
    const Index last = free_.back();
    free_.pop_back();
    return last;
  }

  /// Some blocks of the rows of some nodes, by their places in a list.
  struct Task {
    Range places;
    Range blocks;
  };

  /// Narrow rows share cache lines, so all nodes take a block while it is in the cache. Otherwise
  /// each node takes many blocks, while its histogram is in the cache.
  [[nodiscard]] std::vector<Task> plan_tasks(std::span<const Index> some) const {
    std::vector<Task> tasks;
    if (layout_.bins() <= 4096 && lists_.blocks() > 1 &&
        lists_.rows_of(0).size() == NodeRowLists::max_block_rows) {
      for (Index block = 0; block < lists_.blocks(); ++block)
        tasks.push_back({{0, std::ssize(some)}, {block, block + 1}});
      return tasks;
    }
    Index total = 0;
    for (const Index node : some) total += lists_.size(node);
    const Index grain = threads_ == 1 ? total + 1 : std::max<Index>(total / (3 * threads_), 2048);
    for (Index place = 0; place < std::ssize(some); ++place) {
      const Index parts = std::clamp<Index>(lists_.size(some[place]) / grain, 1,
                                            std::max<Index>(1, lists_.blocks()));
      for (Index part = 0; part < parts; ++part)
        tasks.push_back({{place, place + 1}, share({0, lists_.blocks()}, parts, part)});
    }
    return tasks;
  }

  /// Builds the histograms of the `built_` nodes from this rank's rows.
  void fill_histograms(std::span<Node> level) {
    const std::span<const Index> some = built_;
    const auto tasks = plan_tasks(some);
    std::vector<std::mutex> locks(some.size());
    std::vector<char> fresh(some.size(), 1);
    parallel_for(threads_, std::ssize(tasks), [&](Index task, int thread) {
      const auto [places, blocks] = tasks[task];
      PackedHistogram& packed = workers_[thread].packed;
      if (places.size() > 1) packed.fetch(lists_.rows_of(blocks.begin), words.data());
      const auto flush = [&](Index place) {
        const std::scoped_lock lock{locks[place]};
        packed.flush_into(cells_of(level[some[place]]), std::exchange(fresh[place], 0) != 0);
      };
      for (Index place = places.begin; place < places.end; flush(place++)) {
        for (Index block = blocks.begin; block < blocks.end; ++block) {
          for (auto listed = lists_.listed(some[place], block); !listed.empty();) {
            const Index count = std::min(std::ssize(listed), PackedHistogram::chunk);
            if (!packed.has_room(count)) flush(place);
            packed.add(lists_.rows_of(block).begin, listed.first(count), words.data());
            listed = listed.subspan(count);
          }
        }
      }
    });
  }

  /// Takes each of the `built_` histograms from the parent's, which its sibling has inherited.
  void subtract_from_siblings(std::span<Node> level) {
    const Range own = exchange_.own_cells();
    parallel_for(threads_, std::ssize(built_), [&](Index i, int /*thread*/) {
      Index* const sibling = cells_of(level[built_[i] ^ 1]);
      vectorized([&] {
        add_cell(cells_of(level[built_[i]]) + own.begin,
                 std::span{sibling + own.begin, sibling + own.end}, -1);
      });
    });
  }

  [[nodiscard]] SplitParameters parameters_for(const Node& node) const {
    const double unit = scale_.gradient * scale_.gradient / scale_.hessian;
    const double per_row = static_cast<double>(node.sums[0]) / static_cast<double>(node.rows);
    const double least = std::max(per_row * (static_cast<double>(min_leaf_) - 0.5),
                                  scale_.min_hessian * scale_.hessian);
    return {options_.l2 * scale_.hessian, static_cast<Index>(least) + 1,
            1e-12 * scale_.noise * unit, scale_.noise * unit, 10 * per_row};
  }

  /// Completes the level's histograms, and gives each node its best split. The root's histogram
  /// already has this rank's rows. Collective.
  void find_splits(std::span<Node> level, std::span<const Index> columns, bool is_root) {
    built_cells_.clear();
    for (const Index node : built_) built_cells_.push_back(cells_of(level[node]));
    DeferredFailure failure;
    if (!is_root && !failure.attempt([&] { fill_histograms(level); })) {
      for (Index* const unfinished : built_cells_) std::fill_n(unfinished, cells(), 0);
    }
    exchange_.sum(built_cells_);
    failure.attempt([&] {
      if (!is_root) subtract_from_siblings(level);
      search_own_columns(level, columns);
    });
    exchange_.agree(level | std::views::transform(&Node::split));
    failure.rethrow();
  }

  /// Threads divide the nodes and the columns.
  void search_own_columns(std::span<Node> level, std::span<const Index> columns) {
    const Range searched = exchange_.own_columns();
    const Range own{index_in(columns, searched.begin), index_in(columns, searched.end)};
    const Index parts =
        layout_.bins() > 2048 ? ceil_div(Index{2} * threads_ - 1, std::ssize(level)) : 1;
    std::vector<GradientSplit> found(level.size() * parts);
    parallel_for(threads_, std::ssize(found), [&](Index task, int thread) {
      const Node& node = level[task / parts];
      const Range some = share(own, parts, task % parts);
      if (node.histogram >= 0 && node.rows / 2 >= min_leaf_ && node.sums[0] > 0)
        found[task] =
            search(node, columns.subspan(some.begin, some.size()), workers_[thread].search);
    });
    for (Index task = 0; task < std::ssize(found); ++task)
      level[task / parts].split.improve(found[task]);
  }

  GradientSplit search(const Node& node, std::span<const Index> columns, BinSearch& search) {
    const SplitParameters parameters = parameters_for(node);
    search.select(node.sums, parameters);
    for (const Index column : columns) {
      const Index bins = layout_.bins_of(column).size();
      Index* const own = cells_of(node) + 2 * layout_.first_bins[column];
      if (layout_.places[column] < 0) {
        // The bin of 0 has the rows that the others lack.
        Index* const zeros = own + 2 * layout_.binning.zero_bins()[column];
        std::array<Index, 2> others{-zeros[0], -zeros[1]};
        for (Index bin = 0; bin < bins; ++bin)
          others = {others[0] + own[2 * bin], others[1] + own[2 * bin + 1]};
        if (others[0] < parameters.min_weight) continue;
        zeros[0] = node.sums[0] - others[0];
        zeros[1] = node.sums[1] - others[1];
      }
      search.improve(column, layout_.binning[column].categorical, own,
                     std::span{all_bins_}.first(bins - 1));
    }
    GradientSplit split{search.best};
    const Range bins = split.found() ? layout_.bins_of(split.test.column()) : Range{};
    for (Index bin = 0; bin < bins.size(); ++bin) {
      if (!split.goes_right(static_cast<std::uint8_t>(bin)))
        add_cell(cells_of(node) + 2 * (bins.begin + bin), split.left);
    }
    return split;
  }

  /// Keeps the best splits that a tree of so many `leaves` has room for.
  void limit_leaves(std::span<Node> level, Index leaves) const {
    if (!options_.max_leaves) return;
    std::vector<Node*> order;
    for (Node& node : level) order.push_back(&node);
    std::ranges::stable_sort(order, std::greater{},
                             [](const Node* node) { return node->split.score; });
    for (Node* node : order | std::views::drop(*options_.max_leaves - leaves)) node->split = {};
  }

  void add_node(const Node& node, BinnedTree& tree) const {
    if (node.split.found())
      return tree.add_split(node.split.with_gain(
          node.split.gain * (scale_.hessian / scale_.gradient / scale_.gradient)));
    const double curvature = static_cast<double>(node.sums[0]) / scale_.hessian + options_.l2;
    const double step =
        curvature > 0 ? static_cast<double>(node.sums[1]) / scale_.gradient / curvature : 0;
    tree.add_value(0, options_.rate * std::clamp(step, -scale_.max_step, scale_.max_step));
    tree.add_leaf();
  }

  /// The next level, below which the tree may grow so many more `levels`. Only if that is any, it
  /// gets its rows and room for its histograms. Collective.
  std::vector<Node> children_of(std::span<const Node> level, FlaggedSum<Index>& sum, Index levels) {
    std::vector<Node> children;
    std::vector<std::pair<Index, BinSplit>> parents;
    for (const Node& node : level) {
      if (!node.split.found() && node.histogram >= 0) free_.push_back(node.histogram);
      if (!node.split.found()) continue;
      parents.emplace_back(&node - level.data(), node.split);
      const auto& left = node.split.left;
      children.push_back({left});
      children.push_back({{node.sums[0] - left[0], node.sums[1] - left[1]}});
    }
    built_.clear();
    if (levels <= 0 || children.empty()) {
      if (sum.is_due()) sum.reduce(0);
      return children;
    }
    lists_.partition(parents);
    reserve_level(std::ssize(parents));
    const Index count = std::ssize(children);
    for (Index i = 0; i < count; ++i) sum.values()[i] = lists_.size(i);
    const auto rows = sum.reduce(levels > 1 ? 2 * count : 0);
    for (Index i = 0; i < count; i += 2) {
      const Index small = i + Index{rows[i + 1] < rows[i]};
      const Index inherited = level[parents[i / 2].first].histogram;
      for (const Index child : {i, i + 1}) children[child].rows = rows[child];
      if (rows[small ^ 1] / 2 < min_leaf_) {
        free_.push_back(inherited);
        continue;
      }
      children[small ^ 1].histogram = inherited;
      children[built_.emplace_back(small)].histogram = take_histogram();
    }
    return children;
  }

  Communicator ranks_;
  int threads_;
  const BinLayout& layout_;
  const BoostingOptions& options_;
  Index min_leaf_ = options_.min_leaf.value_or(1);
  NodeRowLists lists_;
  std::vector<PerThread<Worker>> workers_;
  GradientScale scale_;
  std::vector<Buffer<Index>> histograms_;
  std::vector<Index> free_;
  std::vector<Index> built_;  // The nodes of this level whose histograms are built from their rows.
  std::vector<Index*> built_cells_;  // Those histograms.
  HistogramExchange exchange_{ranks_, layout_};
  std::array<std::uint8_t, 255> all_bins_{};
};

}  // namespace lodemill::detail
