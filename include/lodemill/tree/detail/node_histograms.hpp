#pragma once

#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/parallel/detail/flagged_sum.hpp"
#include "lodemill/tree/detail/binned_rows.hpp"
#include "lodemill/tree/detail/split_statistic.hpp"

namespace lodemill::detail {

/// Two integers that one instruction adds or moves.
using WordPair [[gnu::vector_size(16)]] = Index;

/// A row in the bootstrap sample of a forest's tree.
struct BaggedRow {
  std::uint32_t row;
  std::uint32_t weight;
  Index value;  ///< Its term if there is one output, and else its class.
};

/// The histograms of a few columns over the rows of one node of a forest. Their time grows with the
/// rows, and not with the bins, since most nodes are small.
class NodeHistograms {
 public:
  /// With several real targets, `terms` has each row's `TermScale::term`s, and else nothing.
  NodeHistograms(const BinnedRows& rows, std::span<const double> terms, Index outputs)
      : rows_{rows},
        layout_{rows.layout},
        terms_{terms},
        outputs_{outputs},
        slots_(outputs),
        places_(layout_.any_sparse() ? layout_.bins() : 0, -1) {}

  /// The size of the sum that `select` makes over the ranks: a cell, the rows, and the squares.
  [[nodiscard]] Index sum_size() const { return outputs_ + 3; }

  /// After this, nothing from the sum in `select` to the end of a `fill` of so many `columns`
  /// allocates. So `fill` needs no peer check.
  void reserve(Index columns) {
    classes.reserve(outputs_);
    starts_.reserve(columns + 1);
    touched_.reserve(columns);
    cells_.reserve(std::min(256 * columns, layout_.bins()) * (outputs_ + 1));
  }

  /// Selects the node that has these rows on each rank, and returns their number on all. Only its
  /// own classes get a place in the cells. With a `square_scale` above 0, it also finds the
  /// `squares`. Collective.
  Index select(FlaggedSum<Index>& sum, std::span<const BaggedRow> items, bool classifies,
               double square_scale) {
    items_ = items;
    by_class_ = classifies && outputs_ > 1;
    totals.assign(outputs_ + 1, 0);
    if (outputs_ == 1) {
      std::array<Index, 2> sums{};
      for (const BaggedRow item : items) sums = {sums[0] + item.weight, sums[1] + item.value};
      std::ranges::copy(sums, totals.begin());
    } else {
      std::iota(slots_.begin(), slots_.end(), 1);
      with_adder([&](auto add) {
        for (const BaggedRow& item : items) add(item, totals.data());
      });
    }
    Index rows = std::ssize(items);
    squares = square_scale > 0 ? own_squares(square_scale) : 0;
    if (sum.is_due()) {
      std::ranges::copy(std::array{rows, squares},
                        std::ranges::copy(totals, sum.values().begin()).out);
      const auto all = sum.reduce(sum_size());
      std::copy_n(all.begin(), width(), totals.begin());
      rows = all[width()];
      squares = all[width() + 1];
    }
    if (by_class_) drop_absent_classes();
    return rows;
  }

  /// Builds the histograms of these `columns`. Collective, with no peer check.
  void fill(const Communicator& ranks, std::span<const Index> columns) {
    add_own_rows(columns);
    all_reduce_unchecked<Sum>(ranks, std::span{cells_}.first(starts_.back() * width()));
  }

  /// Calls `visit(column, cells, bins)` for each of the filled `columns` that is not constant in
  /// the node, and empties them. `bins` are the non-empty ones, except bin 0.
  template <class Visit>
  void for_each(const Communicator& ranks, std::span<const Index> columns, Visit visit) {
    std::array<std::uint8_t, 257> bins;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      Index* const cells = &cells_[starts_[i] * width()];
      const Index count = list_bins(ranks, columns[i], cells, touched_[i], bins.data());
      const Index missing{count > 0 && bins[0] == 0};
      if (count > 1) visit(columns[i], cells, std::span(bins.data() + missing, count - missing));
      for (const Index bin : std::span(bins.data(), count)) {
        if (width() == 2)
          cells[2 * bin] = cells[2 * bin + 1] = 0;
        else
          std::fill_n(cells + bin * width(), width(), 0);
      }
    }
  }

  std::vector<Index> totals;   ///< The node's cell.
  std::vector<Index> classes;  ///< With over two classes, the class of each sum in a cell.
  Index squares = 0;  ///< The weighted sum of the squares of the real targets' terms, scaled.

 private:
  [[nodiscard]] Index width() const { return std::ssize(totals); }

  void drop_absent_classes() {
    classes.clear();
    for (Index k = 0; k < outputs_; ++k) {
      if (totals[k + 1] == 0) continue;
      classes.push_back(k);
      totals[slots_[k] = std::ssize(classes)] = totals[k + 1];
    }
    totals.resize(classes.size() + 1);
  }

  [[nodiscard, gnu::noinline]] Index own_squares(double scale) const {
    Index sum = 0;
    for (const BaggedRow item : items_) {
      const auto value = static_cast<double>(item.value);
      if (outputs_ == 1) sum += to_fixed(value * value / item.weight * scale);
      for (Index k = 0; outputs_ > 1 && k < outputs_; ++k) {
        const double term = terms_[item.row * outputs_ + k];
        sum += to_fixed(term * term * item.weight * scale);
      }
    }
    return sum;
  }

  /// Whether it is faster to note the bins of the rows than to look at all bins afterwards.
  [[nodiscard]] bool marks(Index column) const {
    return 3 * std::ssize(items_) < layout_.bins_of(column).size();
  }

  /// Calls `use(add)`, where `add(item, cell)` adds a row to a cell.
  template <class Use>
  [[gnu::always_inline]] void with_adder(Use use) const {
    if (outputs_ == 1)
      return use([](const BaggedRow& item, Index* cell) {
        WordPair sums;
        std::memcpy(&sums, cell, sizeof sums);
        sums += WordPair{item.weight, item.value};
        std::memcpy(cell, &sums, sizeof sums);
      });
    if (by_class_)
      return use([slots = slots_.data()](const BaggedRow& item, Index* cell) {
        cell[0] += item.weight;
        cell[slots[item.value]] += item.weight;
      });
    use([terms = terms_.data(), outputs = outputs_](const BaggedRow& item, Index* cell) {
      cell[0] += item.weight;
      for (Index k = 0; k < outputs; ++k)
        cell[k + 1] += to_fixed(terms[item.row * outputs + k] * item.weight);
    });
  }

  void add_own_rows(std::span<const Index> columns) {
    starts_.resize(1);
    for (const Index column : columns)
      starts_.push_back(starts_.back() + layout_.bins_of(column).size());
    if (std::ssize(cells_) < starts_.back() * width()) cells_.resize(starts_.back() * width());
    touched_.assign(columns.size(), {});
    with_adder([&, items = items_, size = width()](auto add) {
      bool any_sparse = false;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        any_sparse |= layout_.places[columns[i]] < 0;
        if (layout_.places[columns[i]] < 0) continue;
        const std::uint8_t* const bins = rows_.dense(layout_.places[columns[i]]);
        Index* const cells = &cells_[starts_[i] * size];
        for (const BaggedRow& item : items) add(item, cells + bins[item.row] * size);
        if (!marks(columns[i])) continue;
        for (const BaggedRow& item : items) touched_[i].add(bins[item.row]);
      }
      if (!any_sparse) return;
      set_places(columns, true);
      for (const BaggedRow& item : items) {
        for (const std::uint32_t entry : rows_.entries(item.row)) {
          if (places_[entry] >= 0) add(item, &cells_[places_[entry] * size]);
        }
      }
      set_places(columns, false);
    });
  }

  void set_places(std::span<const Index> columns, bool drawn) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Range bins = layout_.bins_of(columns[i]);
      for (Index bin = 0; layout_.places[columns[i]] < 0 && bin < bins.size(); ++bin)
        places_[bins.begin + bin] = drawn ? static_cast<std::int32_t>(starts_[i] + bin) : -1;
    }
  }

  /// Lists the bins that have rows, and returns their number. The bin of 0 of a sparse column gets
  /// the rows that the others lack.
  Index list_bins(const Communicator& ranks, Index column, Index* cells, const BinSet& touched,
                  std::uint8_t* bins) const {
    Index count = 0;
    const bool sparse = layout_.places[column] < 0;
    if (!sparse && ranks.size() == 1 && marks(column)) {
      for (Index word = 0; word < 4; ++word) {
        for (auto bits = touched.words[word]; bits != 0; bits &= bits - 1)
          bins[count++] = static_cast<std::uint8_t>(64 * word + std::countr_zero(bits));
      }
      return count;
    }
    const auto list = [&, size = layout_.bins_of(column).size(), step = width()] {
      count = 0;
      for (Index bin = 0; bin < size; ++bin) {
        bins[count] = static_cast<std::uint8_t>(bin);
        count += Index{cells[bin * step] != 0};
      }
    };
    list();
    if (!sparse || count == 0) return count;
    const std::span zeros(cells + layout_.binning.zero_bins()[column] * width(), width());
    std::ranges::copy(totals, zeros.begin());
    for (const Index bin : std::span(bins, count)) add_cell(cells + bin * width(), zeros, -1);
    list();
    return count;
  }

  const BinnedRows& rows_;
  const BinLayout& layout_;
  std::span<const double> terms_;
  Index outputs_;
  bool by_class_ = false;
  std::span<const BaggedRow> items_;
  std::vector<Index> slots_;          // Each class's place in a cell.
  std::vector<std::int32_t> places_;  // The cell of each bin of the drawn sparse columns, or -1.
  std::vector<Index> cells_;          // All zeros, except from `fill` to `for_each`.
  std::vector<Index> starts_ = {0};   // The first cell of each drawn column.
  std::vector<BinSet> touched_;
};

}  // namespace lodemill::detail
