#pragma once

#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/bin_search.hpp"
#include "lodemill/tree/detail/boosting_rows.hpp"

namespace lodemill::detail {

/// A split of a boosted tree, with the sums of its left side.
struct GradientSplit : ScoredSplit {
  std::array<Index, 2> left = {};  ///< The Hessian and the negative gradient.

  /// Becomes the `other`, if that is better.
  void improve(const GradientSplit& other) {
    if (other.score > std::max(0.0, score)) *this = other;
  }
};

/// The transfers of one level of a boosted tree. Small histograms are all-reduced, and every rank
/// searches them. Large ones are divided by columns, and the ranks then compare their splits.
///
/// Only `reserve` allocates, and nothing makes a peer check.
class HistogramExchange {
 public:
  HistogramExchange(const Communicator& ranks, const BinLayout& layout)
      : ranks_{ranks},
        layout_{layout},
        outgoing_(ranks.size()),
        incoming_(ranks.size()),
        requests_{ranks, divided_ ? most_messages() : 0},
        gather_{ranks} {
    if (!divided_) return;
    std::vector<Index> sizes(ranks.size(), cells_of(ranks.rank()).size());
    sizes[ranks.rank()] = 0;
    received_.resize(sizes);
    for (int rank = 0; rank < ranks.size(); ++rank) incoming_[rank] = chars_of(received_[rank]);
  }

  /// The columns whose histograms this rank searches, and their place in a histogram.
  [[nodiscard]] Range own_columns() const { return columns_of(ranks_.rank()); }
  [[nodiscard]] Range own_cells() const { return cells_of(ranks_.rank()); }

  /// Makes room for a level that sums so many `histograms`, and has up to twice as many nodes.
  void reserve(Index histograms) {
    if (divided_)
      ensure_size(splits_, 2 * histograms * ranks_.size());
    else if (ranks_.size() > 1)
      ensure_size(message_, histograms * own_cells().size());
  }

  /// Gives each rank the sums of its `own_cells` of the `histograms`. Collective.
  void sum(std::span<Index* const> histograms) {
    if (ranks_.size() == 1) return;
    if (divided_) {
      for (Index* const cells : histograms) reduce_scatter(cells);
      return;
    }
    const Index size = own_cells().size();
    Index* next = message_.data();
    for (const Index* const cells : histograms) next = std::copy_n(cells, size, next);
    all_reduce_unchecked<Sum>(ranks_, std::span{message_.data(), next});
    for (Index i = 0; i < std::ssize(histograms); ++i)
      std::copy_n(message_.data() + i * size, size, histograms[i]);
  }

  /// Replaces each of the `splits` by the best of all ranks. Collective.
  template <std::ranges::random_access_range Splits>
  void agree(Splits&& splits) {
    if (!divided_) return;
    const Index count = std::ranges::ssize(splits);
    const auto all = std::span{splits_}.first(count * ranks_.size());
    std::ranges::copy(splits, all.begin() + count * ranks_.rank());
    std::ranges::fill(gather_.bytes, count * Index{sizeof(GradientSplit)});
    gather_.all_gather(ranks_, chars_of(all));
    std::ranges::fill(splits, GradientSplit{});
    for (Index i = 0; i < std::ssize(all); ++i) splits[i % count].improve(all[i]);
  }

 private:
  [[nodiscard]] Range columns_of(int rank) const {
    if (!divided_) return {0, layout_.columns()};
    const Range bins = share({0, layout_.bins()}, ranks_.size(), rank);
    return {index_in(layout_.first_bins, bins.begin), index_in(layout_.first_bins, bins.end)};
  }

  [[nodiscard]] Range cells_of(int rank) const {
    const Range columns = columns_of(rank);
    return {2 * Index{layout_.first_bins[columns.begin]},
            2 * Index{layout_.first_bins[columns.end]}};
  }

  [[nodiscard]] Index most_messages() const {
    const auto messages = [&](int rank) {
      return ceil_div(cells_of(rank).size() * Index{sizeof(Index)}, ranks_.message_limit());
    };
    Index sum = 0;
    for (int rank = 0; rank < ranks_.size(); ++rank)
      sum += messages(rank) + messages(ranks_.rank());
    return sum;
  }

  void reduce_scatter(Index* histogram) {
    const auto part = [&](int rank) {
      const Range cells = cells_of(rank);
      return std::span{histogram + cells.begin, histogram + cells.end};
    };
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (rank != ranks_.rank()) outgoing_[rank] = chars_of(part(rank));
    }
    exchange_chars(ranks_, outgoing_, incoming_, requests_);
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (rank != ranks_.rank())
        vectorized([&] { add_cell(received_[rank].data(), part(ranks_.rank())); });
    }
  }

  const Communicator& ranks_;
  const BinLayout& layout_;
  bool divided_ = ranks_.size() > 1 && layout_.bins() > 4096;
  Buffer<Index> message_;
  RaggedArray<Index> received_;
  std::vector<std::span<const char>> outgoing_;
  std::vector<std::span<char>> incoming_;
  Requests requests_;
  AllGatherLayout gather_;
  Buffer<GradientSplit> splits_;
};

}  // namespace lodemill::detail
