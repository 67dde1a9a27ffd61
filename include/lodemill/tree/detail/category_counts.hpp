#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/tree/detail/node_classes.hpp"

namespace lodemill::detail {

/// A node's row counts by category and class slot, without the zeros. "Missing" counts as the last
/// category.
class CategoryCounts {
 public:
  [[nodiscard]] Index size() const { return std::ssize(keys_); }

  /// The categories are in ascending order, and so are each one's slots.
  [[nodiscard]] std::uint32_t key(Index i) const { return keys_[i]; }
  [[nodiscard]] std::span<const ClassCount> cells(Index i) const {
    return std::span{cells_}.subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

  void clear() {
    keys_.clear();
    starts_.resize(1);
    cells_.clear();
  }

  /// Cells must come in ascending order of their key and slot. Equal ones are summed.
  void add(std::uint32_t key, ClassCount cell) {
    const bool is_new = keys_.empty() || keys_.back() != key;
    if (is_new) {
      keys_.push_back(key);
      starts_.push_back(starts_.back());
    }
    if (is_new || cells_.back().index != cell.index) {
      cells_.push_back({cell.index});
      ++starts_.back();
    }
    cells_.back().rows += cell.rows;
  }

  void add(const NodeClasses& classes, std::span<const Entry> entries) {
    rows_.resize(classes.size());
    for_each_run(entries, [&](std::span<const Entry> run) {
      if (4 * std::ssize(run) < classes.size() && !classes.summed()) {
        slots_.clear();
        for (const Entry entry : run) slots_.push_back(classes.slot_of(entry));
        std::ranges::sort(slots_);
        for (const Index slot : slots_) add(run.front().key, {slot, 1});
        return;
      }
      classes.count(run, rows_.data());
      for (Index slot = 0; slot < classes.size(); ++slot) {
        if (rows_[slot] != 0) add(run.front().key, {slot, std::exchange(rows_[slot], 0)});
      }
    });
  }

 private:
  std::vector<std::uint32_t> keys_;
  std::vector<Index> starts_ = {0};
  std::vector<ClassCount> cells_;
  std::vector<Index> rows_;  // Zeros between calls.
  std::vector<Index> slots_;
};

/// Each category's place along the first principal component of the categories' class proportions
/// (Coppersmith, Hong and Hosking, 1999), from a few power iterations. `weights` has each one's
/// weight.
[[gnu::noinline]] inline std::vector<double> principal_scores(const CategoryCounts& table,
                                                              const NodeClasses& classes,
                                                              std::span<const double> weights) {
  std::vector<double> scores(table.size());
  std::vector<double> axis(classes.size());
  for (Index slot = 0; slot < classes.size(); ++slot)
    axis[slot] = classes.totals()[slot] * Random{default_seed, slot}.uniform(-1, 1);
  const auto weight_of = [&](ClassCount cell) {
    return classes.weights()[cell.index] * static_cast<double>(cell.rows);
  };
  for (int round = 0;; ++round) {
    double largest = 1e-300;
    for (const double value : axis) largest = std::max(largest, std::abs(value));
    const double mean =
        std::inner_product(axis.begin(), axis.end(), classes.totals().begin(), 0.0) /
        classes.total_weight();
    for (Index i = 0; i < table.size(); ++i) {
      double sum = 0;
      for (const ClassCount cell : table.cells(i)) sum += weight_of(cell) * axis[cell.index];
      scores[i] = (sum / weights[i] - mean) / largest;
    }
    if (round == 6) return scores;
    std::ranges::fill(axis, 0);
    for (Index i = 0; i < table.size(); ++i) {
      for (const ClassCount cell : table.cells(i)) axis[cell.index] += weight_of(cell) * scores[i];
    }
  }
}

}  // namespace lodemill::detail
