#pragma once

#include <unordered_map>

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Renumbers the columns that occur from 0, in order of first appearance, so that work on a few
/// sparse rows costs their non-zeros and not the width of the data.
class ColumnMap {
 public:
  std::int32_t operator()(std::int32_t column) {
    return column < std::ssize(direct_) && direct_[column] > 0 ? direct_[column] - 1
                                                               : find_or_add(column);
  }

  /// The original column of each new number.
  [[nodiscard]] const std::vector<std::int32_t>& columns() const { return columns_; }

 private:
  [[gnu::noinline]] std::int32_t find_or_add(std::int32_t column) {
    if (column >= std::ssize(direct_) && column < direct_limit)
      direct_.resize(std::min(2 * column + 1, direct_limit));
    std::int32_t& place = column < direct_limit ? direct_[column] : others_[column];
    if (place == 0) {
      columns_.push_back(column);
      place = static_cast<std::int32_t>(columns_.size());
    }
    return place - 1;
  }

  static constexpr std::int32_t direct_limit = 1 << 21;

  std::vector<std::int32_t> direct_;  // The new number plus one.
  std::unordered_map<std::int32_t, std::int32_t> others_;
  std::vector<std::int32_t> columns_;
};

}  // namespace lodemill::detail
