#pragma once

#include <mutex>
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/tree/boosting_options.hpp"
#include "lodemill/tree/detail/bin_search.hpp"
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
    scale_ = scale;
    lists_.start(chosen);
    free_.resize(histograms_.size());
    std::iota(free_.begin(), free_.end(), 0);
    std::vector<Node> level{
        {.rows = all_reduce<Sum>(ranks_, lists_.size(0)), .histogram = new_histogram()}};
    fill_histograms(level, std::array{Index{0}});
    std::copy_n(cells_of(level[0]) + 2 * layout_.bins(), 2, level[0].sums.begin());
    all_reduce<Sum>(ranks_, level[0].sums);
    BinnedTree tree;
    for (Index depth = 0; !level.empty(); ++depth) {
      find_splits(level, columns);
      limit_leaves(level, (tree.expected + 1) / 2);
      for (const Node& node : level) add_node(node, tree);
      level = children_of(
          level, depth + 1 < options_.max_depth && (tree.expected + 1) / 2 != options_.max_leaves);
    }
    return tree;
  }

  Buffer<Index> words;  ///< Each row's gradient and Hessian in the `WordFormat`, set by the caller.

 private:
  struct Node {
    std::array<Index, 2> sums = {};  // The Hessian and the negative gradient.
    Index rows = 0;
    Index histogram = -1;  // None for a node that cannot be split.
    ScoredSplit split = {};
    std::array<Index, 2> left = {};
  };

  struct Worker {
    PackedHistogram packed;
    BinSearch search = {};
  };

  /// The best split of one task, with the sums of its left side.
  struct Found {
    ScoredSplit split;
    std::array<Index, 2> left;
  };

  [[nodiscard]] Index cells() const { return 2 * layout_.bins() + 2; }
  Index* cells_of(const Node& node) { return histograms_[node.histogram].data(); }

  Index new_histogram() {
    if (free_.empty()) {
      free_.push_back(std::ssize(histograms_));
      histograms_.emplace_back(cells());
    }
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

  /// Builds the histograms of `some` nodes. Collective.
  void fill_histograms(std::span<Node> level, std::span<const Index> some) {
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
    sum_across_ranks(level, some);
  }

  /// The columns whose histograms a rank searches: all of them, unless they are `divided_`.
  [[nodiscard]] Range columns_of(int rank) const {
    if (!divided_) return {0, layout_.columns()};
    const Range bins = share({0, layout_.bins()}, ranks_.size(), rank);
    return {index_in(layout_.first_bins, bins.begin), index_in(layout_.first_bins, bins.end)};
  }

  /// A node's cells in the `columns_of` a rank.
  std::span<Index> cells_of(const Node& node, int rank) {
    const Range columns = columns_of(rank);
    return {cells_of(node) + 2 * layout_.first_bins[columns.begin],
            cells_of(node) + 2 * layout_.first_bins[columns.end]};
  }

  /// Gives each rank the sums of the cells that it searches.
  void sum_across_ranks(std::span<Node> level, std::span<const Index> some) {
    if (ranks_.size() == 1 || some.empty()) return;
    if (!divided_) {
      message_.clear();
      for (const Index node : some)
        message_.insert(message_.end(), cells_of(level[node]),
                        cells_of(level[node]) + 2 * layout_.bins());
      all_reduce<Sum>(ranks_, message_);
      for (std::size_t i = 0; i < some.size(); ++i)
        std::copy_n(message_.data() + i * 2 * layout_.bins(), 2 * layout_.bins(),
                    cells_of(level[some[i]]));
      return;
    }
    std::vector<Index> sizes(ranks_.size(),
                             std::ssize(cells_of(level[some.front()], ranks_.rank())));
    sizes[ranks_.rank()] = 0;
    incoming_.resize(sizes);
    std::vector<std::span<const char>> outgoing(ranks_.size());
    std::vector<std::span<char>> incoming(ranks_.size());
    for (const Index node : some) {
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        if (rank != ranks_.rank()) outgoing[rank] = chars_of(cells_of(level[node], rank));
        incoming[rank] = chars_of(incoming_[rank]);
      }
      exchange_chars(ranks_, outgoing, incoming);
      for (const auto theirs : incoming_.views()) {
        if (!theirs.empty())
          vectorized([&] { add_cell(theirs.data(), cells_of(level[node], ranks_.rank())); });
      }
    }
  }

  [[nodiscard]] SplitParameters parameters_for(const Node& node) const {
    const double unit = scale_.gradient * scale_.gradient / scale_.hessian;
    const double per_row = static_cast<double>(node.sums[0]) / static_cast<double>(node.rows);
    const double least = std::max(per_row * (static_cast<double>(min_leaf_) - 0.5),
                                  scale_.min_hessian * scale_.hessian);
    return {options_.l2 * scale_.hessian, static_cast<Index>(least) + 1,
            1e-12 * scale_.noise * unit, scale_.noise * unit, 10 * per_row};
  }

  /// Threads divide the nodes and the columns. Ranks divide the columns, if there are many.
  /// Collective.
  void find_splits(std::span<Node> level, std::span<const Index> columns) {
    const Range searched = columns_of(ranks_.rank());
    const Range own{index_in(columns, searched.begin), index_in(columns, searched.end)};
    const Index parts =
        layout_.bins() > 2048 ? ceil_div(Index{2} * threads_ - 1, std::ssize(level)) : 1;
    std::vector<Found> found(level.size() * parts);
    parallel_for(threads_, std::ssize(found), [&](Index task, int thread) {
      const Node& node = level[task / parts];
      const Range some = share(own, parts, task % parts);
      if (node.histogram >= 0 && node.rows / 2 >= min_leaf_ && node.sums[0] > 0)
        found[task] =
            search(node, columns.subspan(some.begin, some.size()), workers_[thread].search);
    });
    const auto adopt = [&](Node& node, const Found& other) {
      if (other.split.score > std::max(0.0, node.split.score))
        std::tie(node.split, node.left) = std::tie(other.split, other.left);
    };
    for (Index task = 0; task < std::ssize(found); ++task) adopt(level[task / parts], found[task]);
    if (!divided_) return;
    found.clear();
    for (Node& node : level) found.push_back({std::exchange(node.split, {}), node.left});
    const auto all = all_gather(ranks_, found);
    for (std::size_t i = 0; i < all.all().size(); ++i) adopt(level[i % level.size()], all.all()[i]);
  }

  Found search(const Node& node, std::span<const Index> columns, BinSearch& search) {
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
    Found found{search.best, {}};
    const Range bins = found.split.found() ? layout_.bins_of(found.split.test.column()) : Range{};
    for (Index bin = 0; bin < bins.size(); ++bin) {
      if (!found.split.goes_right(static_cast<std::uint8_t>(bin)))
        add_cell(cells_of(node) + 2 * (bins.begin + bin), found.left);
    }
    return found;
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

  /// The next level. It has rows and histograms only if it is to be `split_again`. Collective.
  std::vector<Node> children_of(std::span<const Node> level, bool split_again) {
    std::vector<Node> children;
    std::vector<std::pair<Index, BinSplit>> parents;
    for (const Node& node : level) {
      if (!node.split.found() && node.histogram >= 0) free_.push_back(node.histogram);
      if (!node.split.found()) continue;
      parents.emplace_back(&node - level.data(), node.split);
      children.push_back({node.left});
      children.push_back({{node.sums[0] - node.left[0], node.sums[1] - node.left[1]}});
    }
    if (!split_again || children.empty()) return children;
    lists_.partition(parents);
    std::vector<Index> rows(children.size());
    for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = lists_.size(i);
    all_reduce<Sum>(ranks_, rows);
    std::vector<Index> smaller;
    for (Index i = 0; i < std::ssize(rows); i += 2) {
      const Index small = i + Index{rows[i + 1] < rows[i]};
      const Index inherited = level[parents[i / 2].first].histogram;
      for (const Index child : {i, i + 1}) children[child].rows = rows[child];
      if (rows[small ^ 1] / 2 < min_leaf_) {
        free_.push_back(inherited);
        continue;
      }
      children[small ^ 1].histogram = inherited;
      children[smaller.emplace_back(small)].histogram = new_histogram();
    }
    fill_histograms(children, smaller);
    parallel_for(threads_, std::ssize(smaller), [&](Index i, int /*thread*/) {
      vectorized([&] {
        add_cell(cells_of(children[smaller[i]], ranks_.rank()).data(),
                 cells_of(children[smaller[i] ^ 1], ranks_.rank()), -1);
      });
    });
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
  bool divided_ = ranks_.size() > 1 && layout_.bins() > 4096;
  std::vector<Index> message_;
  RaggedArray<Index> incoming_;
  std::array<std::uint8_t, 255> all_bins_{};
};

}  // namespace lodemill::detail
