#pragma once

#include "lodemill/tree/detail/binned_rows.hpp"

namespace lodemill::detail {

/// The transposed copies of `BinnedRows` that boosting needs: dense columns by row, for the
/// histograms, and sparse ones by column, for applying a split.
class BoostingRows {
 public:
  BoostingRows(const BinnedRows& own, int threads)
      : rows{own},
        layout{own.layout},
        width{std::ssize(layout.dense)},
        by_row_(own.rows() * width + 64) {
    parallel_ranges(threads, own.rows(), 256, [&](Range some) {
      for (Index place = 0; place < width; ++place) {
        const std::uint8_t* const from = own.dense(place);
        std::uint8_t* const to = by_row_.data() + place;
        for (Index row = some.begin, step = width; row < some.end; ++row)
          to[row * step] = from[row];
      }
    });
    if (!layout.any_sparse()) return;
    std::vector<std::int32_t> column_of(layout.bins());
    for (std::int32_t column = 0; column < layout.columns(); ++column)
      std::fill_n(&column_of[layout.first_bins[column]], layout.bins_of(column).size(), column);
    ends_.resize(layout.columns() + 2);
    for (Index row = 0; row < own.rows(); ++row) {
      for (const std::uint32_t entry : own.entries(row)) ++ends_[column_of[entry] + 2];
    }
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    entry_rows_.resize(ends_.back());
    entry_bins_.resize(ends_.back());
    for (std::uint32_t row = 0; row < own.rows(); ++row) {
      for (const std::uint32_t entry : own.entries(row)) {
        const Index place = ends_[column_of[entry] + 1]++;
        entry_rows_[place] = row;
        entry_bins_[place] = static_cast<std::uint8_t>(entry - layout.first_bins[column_of[entry]]);
      }
    }
  }

  /// The bins of the dense columns of a row, which the next row's follow.
  [[nodiscard]] const std::uint8_t* dense_row(Index row) const {
    return by_row_.data() + row * width;
  }

  /// The bins of `some` rows in a column. Those of a sparse one are written to `scratch`.
  const std::uint8_t* column(Index column, Range some, std::uint8_t* scratch) const {
    if (layout.places[column] >= 0) return rows.dense(layout.places[column]) + some.begin;
    std::fill_n(scratch, some.size(), layout.binning.zero_bins()[column]);
    const std::uint32_t* const all = entry_rows_.data();
    const std::uint32_t* const end = all + ends_[column + 1];
    for (const auto* row = std::lower_bound(all + ends_[column], end, some.begin);
         row < end && *row < some.end; ++row)
      scratch[*row - some.begin] = entry_bins_[row - all];
    return scratch;
  }

  /// One thread's arrays for `with_leaves`.
  struct Scratch {
    static constexpr Index rows = 2048;

    Buffer<std::uint8_t> bins;
    std::array<std::uint8_t, rows> small_leaves;
    std::array<std::uint32_t, rows> leaves;
  };

  /// Calls `use(leaves)` with the leaves of up to `Scratch::rows` rows.
  template <class Use>
  void with_leaves(const BinnedTree& tree, Range some, Scratch& scratch, Use use) const {
    if (is_small(tree)) {
      std::uint8_t* next = ensure_size(scratch.bins, layout.any_sparse() ? 129 * Scratch::rows : 0);
      const auto bins_of = [&](Index own) {
        return column(own, some,
                      layout.places[own] < 0 ? std::exchange(next, next + Scratch::rows) : nullptr);
      };
      sweep(tree, bins_of, some.size(), scratch.small_leaves.data());
      return use(scratch.small_leaves.data());
    }
    rows.find_leaves(tree, some, std::views::iota(Index{0}, some.size()),
                     scratch.small_leaves.data(), scratch.leaves.data());
    use(scratch.leaves.data());
  }

  const BinnedRows& rows;
  const BinLayout& layout;
  Index width;  ///< The number of dense columns.

 private:
  Buffer<std::uint8_t> by_row_;
  std::vector<Index> ends_;  // Column c has the entries from `ends_[c]` to `ends_[c + 1]`.
  Buffer<std::uint32_t> entry_rows_;
  Buffer<std::uint8_t> entry_bins_;
};

}  // namespace lodemill::detail
