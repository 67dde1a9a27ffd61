#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/value_checks.hpp"

namespace lodemill::detail {

/// Maps one feature's values to bins of one byte. Bin 0 is for missing values.
///
/// A number above i of the `edges` is in bin i + 1. For a categorical feature the edges are
/// categories: the i-th is bin i + 1, and the others count as missing.
class BinColumn {
 public:
  static constexpr Index max_edges = 254;

  BinColumn(Index own_feature, bool is_categorical, std::vector<double> edges)
      : feature{own_feature},
        categorical{is_categorical},
        count_{std::ssize(edges)},
        edges_{std::move(edges)},
        first_(8 * count_ + 1),
        last_cell_{static_cast<double>(8 * count_)} {
    if (count_ > max_edges ||
        std::ranges::adjacent_find(edges_, std::greater_equal{}) != edges_.end())
      fail("a column needs at most ", max_edges, " edges, which rise");
    if (count_ > 1) {
      low_ = edges_.front();
      density_ = std::min(last_cell_ / (edges_.back() - low_), 1e300);
    }
    std::vector<unsigned> sizes(first_.size());
    for (const double edge : edges_) ++sizes[cell_of(edge)];
    std::exclusive_scan(sizes.begin(), sizes.end(), first_.begin(), std::uint8_t{0});
    reach_ = std::bit_floor(std::ranges::max(sizes));
    edges_.resize(count_ + 2 * reach_ + 1, HUGE_VAL);
    zero_bin = (*this)(0);
  }

  [[nodiscard]] std::span<const double> edges() const { return std::span{edges_}.first(count_); }
  [[nodiscard]] Index bins() const { return count_ + (categorical ? 1 : 2); }

  /// The bin of a value. A uniform grid over the edges narrows the binary search to a step or two.
  std::uint8_t operator()(double value) const {
    Index below = first_[cell_of(value)];
    for (Index step = reach_; step > 0; step /= 2)
      below += step * Index{edges_[below + step - 1] < value};
    const bool known = categorical ? below < count_ && edges_[below] == value : !std::isnan(value);
    return static_cast<std::uint8_t>(Index{known} * (below + 1));
  }

  /// Writes the bins of `count` values that are `stride` apart. The stages are loops of their own,
  /// so that they vectorise or overlap.
  template <class T>
  void encode(const T* values, Index stride, Index count, std::uint8_t* bins) const {
    constexpr Index block = 128;
    std::array<double, block> own;
    std::array<std::int32_t, block> below;
    const double* const edges = edges_.data();
    for (Index first = 0; first < count; first += block) {
      const Index size = std::min(block, count - first);
      for (Index i = 0; i < size; ++i) own[i] = values[(first + i) * stride];
      for (Index i = 0; i < size; ++i) below[i] = cell_of(own[i]);
      for (Index i = 0; i < size; ++i) below[i] = first_[below[i]];
      for (auto step = static_cast<std::int32_t>(reach_); step > 0; step /= 2) {
        for (Index i = 0; i < size; ++i)
          below[i] += step & -std::int32_t{edges[below[i] + step - 1] < own[i]};
      }
      for (Index i = 0; categorical && i < size; ++i)
        below[i] |= -std::int32_t{below[i] == count_ || edges[below[i]] != own[i]};
      for (Index i = 0; i < size; ++i)
        bins[first + i] = static_cast<std::uint8_t>(std::isnan(own[i]) ? 0 : below[i] + 1);
    }
  }

  friend bool operator==(const BinColumn&, const BinColumn&) = default;

  Index feature;
  bool categorical;
  std::uint8_t zero_bin = 0;  ///< The bin of a value that a sparse row leaves out.

 private:
  [[nodiscard]] std::int32_t cell_of(double value) const {
    const double place = (value - low_) * density_;
    const double inside = place > 0 ? place : 0;
    return static_cast<std::int32_t>(inside < last_cell_ ? inside : last_cell_);
  }

  Index count_;
  std::vector<double> edges_;        // Followed by infinities, for the search.
  std::vector<std::uint8_t> first_;  // For each cell of the grid, the edges in lower ones.
  double last_cell_;
  double low_ = 0;
  double density_ = 0;
  Index reach_ = 0;  // The first step of the search within a cell.
};

/// The columns of an ensemble. A feature may have none, or several.
class Binning {
 public:
  Binning() = default;

  /// The columns are ordered by their features.
  explicit Binning(std::vector<BinColumn> columns) : columns_{std::move(columns)} {
    if (!std::ranges::is_sorted(columns_, {}, &BinColumn::feature))
      fail("the columns are out of order");
    starts_.resize(columns_.empty() ? 1 : columns_.back().feature + 2);
    for (const BinColumn& column : columns_) ++starts_[column.feature + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const BinColumn& column : columns_) zero_bins_.push_back(column.zero_bin);
  }

  [[nodiscard]] Index size() const { return std::ssize(columns_); }
  [[nodiscard]] const std::vector<BinColumn>& columns() const { return columns_; }
  const BinColumn& operator[](Index column) const { return columns_[column]; }

  [[nodiscard]] Range columns_of(Index feature) const {
    return feature + 1 < std::ssize(starts_) ? Range{starts_[feature], starts_[feature + 1]}
                                             : Range{};
  }

  /// Calls `visit(column, bin)` for the stored values of a sparse row.
  template <class Visit>
  void for_each_bin(const SparseRows& x, Index row, Visit visit) const {
    for (Index i = x.starts[row]; i < x.starts[row + 1]; ++i) {
      const Range own = columns_of(x.columns[i]);
      for (Index column = own.begin; column < own.end; ++column)
        visit(column, columns_[column](x.values[i]));
    }
  }

  [[nodiscard]] std::span<const std::uint8_t> zero_bins() const { return zero_bins_; }

  friend bool operator==(const Binning&, const Binning&) = default;

 private:
  std::vector<BinColumn> columns_;
  std::vector<std::int32_t> starts_;  // The first column of each feature.
  std::vector<std::uint8_t> zero_bins_;
};

}  // namespace lodemill::detail
