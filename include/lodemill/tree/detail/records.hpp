#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/tree/detail/numbering.hpp"

namespace lodemill::detail {

/// The record numbers of this rank's rows. Within a class they follow the global row order.
class OwnRecords {
 public:
  /// Collective.
  OwnRecords(const Communicator& ranks, const ClassColumn& classes, const Numbering& numbering)
      : numbering_{numbering},
        firsts_{classes.own_counts},
        starts_(classes.own_counts.size() + 1),
        records_(classes.of_row.size(), ranks.storage()),
        rows_(classes.of_row.size(), ranks.storage()) {
    exclusive_scan<Sum>(ranks, firsts_);
    for (Index i = 0; i < std::ssize(firsts_); ++i) firsts_[i] += numbering.start(i);
    std::partial_sum(classes.own_counts.begin(), classes.own_counts.end(), starts_.begin() + 1);
    std::vector<Index> seen(firsts_.size());
    for (std::size_t row = 0; row < records_.size(); ++row) {
      const Index index = classes.of_row[row];
      const Index place = seen[index]++;
      records_[row] = static_cast<Record>(firsts_[index] + place);
      rows_[starts_[index] + place] = static_cast<std::uint32_t>(row);
    }
  }

  /// The record of each row.
  [[nodiscard]] std::span<const Record> records() const { return records_; }

  /// The row of a record, if it is one of this rank's.
  [[nodiscard]] std::optional<Index> row_of(Record record) const {
    const Index index = numbering_.class_of(record);
    const Index place = starts_[index] + (record - firsts_[index]);
    if (!Range{starts_[index], starts_[index + 1]}.contains(place)) return {};
    return rows_[place];
  }

 private:
  const Numbering& numbering_;
  std::vector<Index> firsts_;  // This rank's first record in each class.
  std::vector<Index> starts_;  // Where each class starts in `rows_`.
  Buffer<Record> records_;
  Buffer<std::uint32_t> rows_;
};

}  // namespace lodemill::detail
