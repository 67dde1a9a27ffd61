#pragma once

#include "lodemill/policy/slice.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// Record numbers that encode the class, so that an attribute list need not store it.
///
/// Each class has a range of numbers that starts at a multiple of a power of two. A small table
/// then maps a number's high bits to its class, and one comparison tells two classes apart.
class Numbering {
 public:
  /// Padding adds at most a quarter, and numbers have 32 bits.
  static constexpr Index max_rows = 3'000'000'000;

  Numbering(std::span<const ClassCount> counts, Index classes) : starts_(classes) {
    Index rows = 0;
    for (const auto count : counts) rows += count.rows;
    const auto padding = static_cast<std::uint64_t>(rows / (4 * std::ssize(counts)));
    shift_ = std::countr_zero(std::bit_floor(std::max<std::uint64_t>(padding, 1)));
    for (const auto count : counts) {
      starts_[count.index] = static_cast<Record>(size());
      class_of_block_.insert(class_of_block_.end(), ceil_div(count.rows, Index{1} << shift_),
                             static_cast<std::uint16_t>(count.index));
    }
  }

  /// An exclusive upper bound of the record numbers.
  [[nodiscard]] Index size() const { return std::ssize(class_of_block_) << shift_; }
  [[nodiscard]] Index classes() const { return std::ssize(starts_); }
  [[nodiscard]] Record start(Index index) const { return starts_[index]; }
  [[nodiscard]] Index class_of(Record record) const { return class_of_block_[record >> shift_]; }

 private:
  std::vector<Record> starts_;
  std::vector<std::uint16_t> class_of_block_;
  int shift_ = 0;
};

}  // namespace lodemill::detail
