#pragma once

#include "lodemill/core/detail/workspace.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/tree/detail/descent.hpp"
#include "lodemill/tree/ensemble.hpp"

namespace lodemill::detail {

inline void require_trained(const Ensemble& model) {
  if (model.parts().base.empty()) fail("the ensemble has not been trained");
}

/// Writes the bins of some rows of a dense column.
inline void encode_column(const BinColumn& column, const Features& x, Range rows,
                          std::uint8_t* bins) {
  x.with_column(column.feature, [&](const auto* values, Index stride) {
    // Each column prefetches a part of the next rows; otherwise the first would take all cache
    // misses.
    if (x.row_major() && stride < 2 * x.width() && rows.end + rows.size() < x.rows())
      prefetch(values + rows.end * stride + column.feature * (rows.size() - 1), rows.size());
    vectorized([&] { column.encode(values + rows.begin * stride, stride, rows.size(), bins); });
  });
}

/// Computes an ensemble's outputs for a block of rows at a time, in arrays from a `Workspace`.
class ScoreBlock {
 public:
  /// With `spread`, it also sums the squares of the leaves.
  template <Index Bytes>
  ScoreBlock(const EnsembleParts& parts, Index rows, bool spread, Workspace<Bytes>& space)
      : parts_{parts}, outputs_{parts.outputs()} {
    const Index columns = std::max<Index>(1, parts.binning.size());
    Index fitting = (Bytes - 1024) / (columns + 8 * outputs_ * (spread ? 2 : 1) + 5);
    // So many columns would leave room for too few rows to be fast, and go on the heap.
    if (rows >= 64 && columns > 3800 && columns < 1 << 18) fitting = 320;
    // An odd number of cache lines keeps the columns out of each other's cache sets.
    const Index lines = std::min({ceil_div(rows, 64), fitting / 64, Index{65}});
    size_ = rows >= few_rows && lines > 0
                ? 64 * (lines - Index{lines > 8 && lines % 2 == 0})
                : std::clamp<Index>(fitting, 1, std::min<Index>(rows, 63));
    bins_ = space.template take<std::uint8_t>(columns * size_);
    if (parts.binning.size() == 0) std::fill_n(bins_, size_, 0);
    sums_ = space.template take<double>(outputs_ * size_);
    squares_ = spread ? space.template take<double>(outputs_ * size_) : nullptr;
    leaves_ = space.template take<std::uint32_t>(size_);
    small_leaves_ = space.template take<std::uint8_t>(size_);
  }

  [[nodiscard]] Index size() const { return size_; }

  /// Takes up to `size` rows through the trees.
  void run(const Features& x, Range rows) {
    const Binning& binning = parts_.binning;
    if (const SparseRows* const sparse = x.sparse()) {
      for (Index column = 0; column < binning.size(); ++column)
        std::memset(bins_ + column * size_, binning.zero_bins()[column], size_);
      for (Index i = 0; i < rows.size(); ++i)
        binning.for_each_bin(*sparse, rows.begin + i, [&](Index column, std::uint8_t bin) {
          bins_[column * size_ + i] = bin;
        });
    } else {
      // Rows that lie one after the other stay in the cache for all their columns.
      const Index tile = x.row_major() ? 128 : rows.size();
      for (Index first = 0; first < rows.size(); first += tile) {
        const Range some{rows.begin + first, std::min(rows.end, rows.begin + first + tile)};
        for (Index column = 0; column < binning.size(); ++column)
          encode_column(binning[column], x, some, bins_ + column * size_ + first);
      }
    }
    add_trees(rows.size());
  }

  void run(RowView row) {
    for (Index column = 0; column < parts_.binning.size(); ++column)
      bins_[column * size_] = parts_.binning[column](row[parts_.binning[column].feature]);
    add_trees(1);
  }

  /// The index of a row's most probable class.
  [[nodiscard]] Index best_class(Index row) const {
    if (outputs_ == 1) return Index{score(row, 0) > (parts_.loss ? 0 : 0.5)};
    Index best = 0;
    for (Index k = 1; k < outputs_; ++k) best = score(row, k) > score(row, best) ? k : best;
    return best;
  }

  /// One of a row's targets or probabilities. A row's columns must be asked for in order.
  double output(Index row, Index column) {
    if (!parts_.schema.targets.empty() || (!parts_.loss && outputs_ > 1)) return score(row, column);
    if (!parts_.loss) return column == 0 ? 1 - score(row, 0) : score(row, 0);
    if (outputs_ == 1) return 1 / (1 + std::exp(column == 0 ? score(row, 0) : -score(row, 0)));
    if (column == 0) {
      const double top = score(row, best_class(row));
      total_ = 0;
      for (Index k = 0; k < outputs_; ++k)
        total_ += sums_[k * size_ + row] = std::exp(score(row, k) - top);
    }
    return score(row, column) / total_;
  }

  [[nodiscard]] double spread(Index row, Index column) const {
    const Index output = std::min(column, outputs_ - 1);
    const double mean = score(row, output) - parts_.base[output];
    const double squares =
        squares_[output * size_ + row] / static_cast<double>(parts_.trees.size());
    return std::sqrt(std::max(0.0, squares - mean * mean));
  }

 private:
  static constexpr Index few_rows = 4;

  [[nodiscard]] double score(Index row, Index output) const { return sums_[output * size_ + row]; }

  void add_trees(Index count) {
    for (Index k = 0; k < outputs_; ++k)
      std::fill_n(sums_ + k * size_, count, parts_.loss ? parts_.base[k] : 0);
    if (squares_ != nullptr) std::fill_n(squares_, outputs_ * size_, 0);
    const auto bin_at = [bins = bins_, stride = size_](Index row, Index column) {
      return bins[column * stride + row];
    };
    const bool sweeps = size_ >= 64 && count >= few_rows;
    Index output = 0;
    for (const BinnedTree& tree : parts_.trees) {
      const auto rows = std::views::iota(Index{0}, count);
      const auto add = [&](const auto* leaves) {
        add_leaves(tree, rows, leaves, sums_ + output * size_, size_);
        if (squares_ != nullptr)
          add_leaves(tree, rows, leaves, squares_, size_,
                     [](double value) { return value * value; });
      };
      if (sweeps)
        sweep(
            tree, [&](Index column) { return bins_ + column * size_; }, count, small_leaves_);
      if (sweeps && is_small(tree)) {
        add(small_leaves_);
      } else {
        for (const Index row : rows)
          leaves_[row] = sweeps             ? small_leaves_[row]
                         : count < few_rows ? leaf_of(tree, row, bin_at)
                                            : 0;
        if (count >= few_rows) walk(tree, rows, bin_at, leaves_);
        add(leaves_);
      }
      if (parts_.loss && ++output == outputs_) output = 0;
    }
    const auto trees = static_cast<double>(parts_.trees.size());
    for (Index k = 0; !parts_.loss && k < outputs_; ++k) {
      for (double& sum : std::span(sums_ + k * size_, count)) sum = parts_.base[k] + sum / trees;
    }
  }

  const EnsembleParts& parts_;
  Index outputs_;
  Index size_;
  std::uint8_t* bins_;  // A run of `size_` rows for each column.
  double* sums_;
  double* squares_;
  std::uint32_t* leaves_;
  std::uint8_t* small_leaves_;
  double total_ = 0;  // The denominator of the current row's softmax.
};

}  // namespace lodemill::detail
