#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/score_block.hpp"

namespace lodemill::detail {

/// How the columns of binned rows are stored. All ranks have the same.
struct BinLayout {
  Binning binning;
  std::vector<Index> dense;             ///< The columns with a byte for each row.
  std::vector<std::int32_t> places;     ///< Each column's index in `dense`, or -1 if it is sparse.
  std::vector<Index> first_bins = {0};  ///< The bins of all columns are numbered consecutively.

  /// `is_dense(feature)` chooses the storage, which does not affect the model.
  template <class IsDense>
  BinLayout(Binning columns, IsDense is_dense) : binning{std::move(columns)} {
    if (binning.size() > BinTest::max_columns)
      fail("an ensemble takes at most ", BinTest::max_columns, " features that are not constant");
    for (const BinColumn& column : binning.columns()) {
      places.push_back(is_dense(column.feature) ? static_cast<std::int32_t>(dense.size()) : -1);
      if (places.back() >= 0) dense.push_back(std::ssize(places) - 1);
      first_bins.push_back(first_bins.back() + column.bins());
    }
  }

  [[nodiscard]] Index columns() const { return binning.size(); }
  [[nodiscard]] Index bins() const { return first_bins.back(); }
  [[nodiscard]] Range bins_of(Index column) const {
    return {first_bins[column], first_bins[column + 1]};
  }
  [[nodiscard]] bool any_sparse() const { return std::ssize(dense) < columns(); }
};

/// For each rank, the rows to send to it.
using RowLists = std::vector<std::vector<std::uint32_t>>;

/// Sends what `append(row, message)` adds for each listed row, and returns what arrives, in rank
/// order. Collective.
template <class T, class Append>
Buffer<T> send_rows(const Communicator& ranks, const RowLists& lists, Append append) {
  std::vector<std::vector<T>> outgoing(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (const Index row : lists[rank]) append(row, outgoing[rank]);
  }
  RaggedArray<T> incoming;
  all_to_all(ranks, outgoing, incoming);
  return std::move(incoming).take();
}

/// Some rows as bins. Dense columns are stored by column, and sparse ones as each row's entries:
/// the numbers in the `BinLayout` of its bins other than that of 0.
class BinnedRows {
 public:
  BinnedRows(const BinLayout& own_layout, const Features& x, int threads)
      : BinnedRows{own_layout, x.rows()} {
    constexpr Index grain = 1024;
    std::vector<std::vector<std::uint32_t>> parts(ceil_div(rows_, grain));
    parallel_ranges(threads, rows_, grain,
                    [&](Range rows) { encode(x, rows, parts[rows.begin / grain]); });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.reserve(starts_.back());
    for (auto& part : parts)
      std::ranges::copy(std::exchange(part, {}), std::back_inserter(entries_));
  }

  /// The rows that the `ranks` list for this one. Collective.
  [[nodiscard]] BinnedRows exchange(const Communicator& ranks, const RowLists& lists) const {
    const auto sizes = send_rows<std::uint32_t>(ranks, lists, [&](Index row, auto& message) {
      message.push_back(layout.any_sparse() ? static_cast<std::uint32_t>(entries(row).size()) : 0);
    });
    BinnedRows other{layout, std::ssize(sizes)};
    const Index width = std::ssize(layout.dense);
    const auto bins = send_rows<std::uint8_t>(ranks, lists, [&](Index row, auto& message) {
      message.resize(message.size() + width);
      for (Index place = 0; place < width; ++place)
        message.end()[place - width] = dense(place)[row];
    });
    for (Index row = 0; row < other.rows_; ++row) {
      for (Index place = 0; place < width; ++place)
        other.bins_[place * other.stride_ + row] = bins[row * width + place];
    }
    if (!layout.any_sparse()) return other;
    std::inclusive_scan(sizes.begin(), sizes.end(), other.starts_.begin() + 1, std::plus{},
                        Index{0});
    other.entries_ = send_rows<std::uint32_t>(ranks, lists, [&](Index row, auto& message) {
      message.insert(message.end(), entries(row).begin(), entries(row).end());
    });
    return other;
  }

  [[nodiscard]] Index rows() const { return rows_; }

  /// The bins of the dense column at a `place`, with room for 64 more.
  [[nodiscard]] const std::uint8_t* dense(Index place) const {
    return bins_.data() + place * stride_;
  }

  /// A row's sparse entries, in ascending order. The layout must have a sparse column.
  [[nodiscard]] std::span<const std::uint32_t> entries(Index row) const {
    return {entries_.data() + starts_[row], entries_.data() + starts_[row + 1]};
  }

  [[nodiscard]] std::uint8_t bin(Index row, Index column) const {
    if (layout.places[column] >= 0) return dense(layout.places[column])[row];
    const Range wanted = layout.bins_of(column);
    const auto own = entries(row);
    const auto found = std::ranges::lower_bound(own, wanted.begin);
    return found != own.end() && *found < wanted.end
               ? static_cast<std::uint8_t>(*found - wanted.begin)
               : layout.binning.zero_bins()[column];
  }

  /// Writes the leaves of the `listed` rows among `some`, counted from the first of those. `tops`
  /// is scratch space, with room for a multiple of 64 rows.
  template <class Rows>
  void find_leaves(const BinnedTree& tree, Range some, const Rows& listed, std::uint8_t* tops,
                   std::uint32_t* leaves) const {
    if (layout.any_sparse()) {
      std::fill_n(leaves, some.size(), 0);
      return walk(
          tree, listed, [&](Index row, Index column) { return bin(some.begin + row, column); },
          leaves);
    }
    sweep(
        tree, [&](Index column) { return dense(column) + some.begin; }, some.size(), tops);
    std::copy_n(tops, some.size(), leaves);
    walk(
        tree, listed,
        [bins = dense(0) + some.begin, stride = stride_](Index row, Index column) {
          return bins[column * stride + row];
        },
        leaves);
  }

  const BinLayout& layout;

 private:
  BinnedRows(const BinLayout& own_layout, Index rows)
      : layout{own_layout},
        rows_{rows},
        stride_{64 * ((ceil_div(rows, 64) + 1) | 1)},
        bins_(std::max<Index>(1, std::ssize(layout.dense)) * stride_),
        starts_(layout.any_sparse() ? rows + 1 : 1, 0) {
    if (rows > std::numeric_limits<std::uint32_t>::max())
      fail("an ensemble takes at most ", std::numeric_limits<std::uint32_t>::max(),
           " rows on a rank");
  }

  void encode(const Features& x, Range rows, std::vector<std::uint32_t>& entries) {
    const Binning& binning = layout.binning;
    for (Index place = 0; place < std::ssize(layout.dense); ++place) {
      std::uint8_t* const bins = &bins_[place * stride_ + rows.begin];
      const BinColumn& column = binning[layout.dense[place]];
      if (x.sparse() != nullptr)
        std::fill_n(bins, rows.size(), column.zero_bin);
      else
        encode_column(column, x, rows, bins);
    }
    if (x.sparse() == nullptr && !layout.any_sparse()) return;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index before = std::ssize(entries);
      const auto put = [&](Index column, std::uint8_t bin) {
        if (layout.places[column] >= 0)
          bins_[layout.places[column] * stride_ + row] = bin;
        else if (bin != binning.zero_bins()[column])
          entries.push_back(static_cast<std::uint32_t>(layout.first_bins[column] + bin));
      };
      if (x.sparse() != nullptr) {
        binning.for_each_bin(*x.sparse(), row, put);
      } else {
        x.with_values([&](auto value_at) {
          for (Index column = 0; column < binning.size(); ++column) {
            if (layout.places[column] >= 0) continue;
            if (const double value = value_at(row, binning[column].feature); value != 0)
              put(column, binning[column](value));
          }
        });
      }
      if (layout.any_sparse()) starts_[row + 1] = std::ssize(entries) - before;
    }
  }

  Index rows_;
  Index stride_;  // An odd number of cache lines, so that columns fall in different cache sets.
  Buffer<std::uint8_t> bins_;
  Buffer<Index> starts_;
  Buffer<std::uint32_t> entries_;
};

}  // namespace lodemill::detail
