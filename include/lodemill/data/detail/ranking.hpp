#pragma once

#include <unordered_map>
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// How many rows of one class, and of the others, got each score: all that the area under the ROC
/// curve needs. Beyond 32,768 distinct scores they are rounded more coarsely, so memory is bounded.
/// The result does not depend on the order of the rows.
class Ranking {
 public:
  /// The row counts of one rounded score. `key << shift` sorts as the score does.
  struct Cell {
    std::uint32_t key;
    std::uint32_t shift;
    std::array<Index, 2> rows;  ///< Of the other classes, and of this one.
  };

  explicit Ranking(Index classes) : limit_{std::clamp<Index>((1 << 20) / classes, 1024, 32768)} {}

  void add(double score, bool own_class) {
    const auto bits =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(score, -1e38, 1e38)) + 0.0F);
    add({bits >> 31U != 0 ? ~bits : bits | 1U << 31U, 0, {Index{!own_class}, Index{own_class}}});
  }

  void add(const Cell& cell) {
    if (cell.shift > shift_) coarsen(cell.shift);
    count(cell);
    while (std::ssize(rows_) > limit_) coarsen(shift_ + 2);
  }

  [[nodiscard]] std::vector<Cell> cells() const {
    std::vector<Cell> all;
    all.reserve(rows_.size());
    for (const auto& [key, rows] : rows_) all.push_back({key, shift_, rows});
    return all;
  }

  /// The chance that a row of the class scores above another row, where a tie counts half.
  [[nodiscard]] std::optional<double> area() const {
    auto all = cells();
    std::ranges::sort(all, {}, &Cell::key);
    double others = 0;
    double own = 0;
    double pairs = 0;
    for (const Cell& cell : all) {
      pairs += static_cast<double>(cell.rows[1]) * (others + static_cast<double>(cell.rows[0]) / 2);
      others += static_cast<double>(cell.rows[0]);
      own += static_cast<double>(cell.rows[1]);
    }
    return own * others > 0 ? std::optional{pairs / (own * others)} : std::nullopt;
  }

 private:
  void count(const Cell& cell) {
    auto& rows = rows_[cell.key >> (shift_ - cell.shift)];
    rows = {rows[0] + cell.rows[0], rows[1] + cell.rows[1]};
  }

  void coarsen(std::uint32_t shift) {
    const auto all = cells();
    rows_.clear();
    shift_ = shift;
    for (const Cell& cell : all) count(cell);
  }

  Index limit_;
  std::uint32_t shift_ = 0;
  std::unordered_map<std::uint32_t, std::array<Index, 2>> rows_;
};

}  // namespace lodemill::detail
