#pragma once

#include "lodemill/tree/detail/attribute_list.hpp"
#include "lodemill/tree/detail/numbering.hpp"
#include "lodemill/tree/detail/record_terms.hpp"

namespace lodemill::detail {

/// The classes present in one node, renumbered as slots from 0. Deep nodes have few classes, so
/// their count arrays stay short. With `RecordTerms`, the slots are those of its sums.
class NodeClasses {
 public:
  NodeClasses(const Numbering& numbering, std::span<const double> class_weights,
              const RecordTerms* terms = nullptr)
      : numbering_{&numbering},
        terms_{terms},
        class_weights_{class_weights},
        slots_(numbering.classes()) {}

  /// Selects the node with these class counts, which must have two or more classes.
  void select(std::span<const ClassCount> counts) {
    rows_.clear();
    if (terms_ != nullptr) return select_sums(counts);
    weights_.clear();
    totals_.clear();
    total_rows_ = 0;
    total_weight_ = 0;
    for (const auto [index, rows] : counts) {
      slots_[index] = static_cast<std::uint16_t>(rows_.size());
      rows_.push_back(rows);
      weights_.push_back(class_weights_[index]);
      totals_.push_back(weights_.back() * static_cast<double>(rows));
      total_rows_ += rows;
      total_weight_ += totals_.back();
    }
    second_start_ = numbering_->start(counts[1].index);
  }

  [[nodiscard]] bool summed() const { return terms_ != nullptr; }
  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] Index total_rows() const { return total_rows_; }
  [[nodiscard]] double total_weight() const { return total_weight_; }

  /// For each slot: the node's number of rows, the class weight, and their product.
  [[nodiscard]] std::span<const Index> rows() const { return rows_; }
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  [[nodiscard]] std::span<const double> totals() const { return totals_; }

  [[nodiscard]] Index slot_of(Entry entry) const {
    return slots_[numbering_->class_of(entry.record)];
  }

  /// In a node of two classes, the records from this number on are in slot 1.
  [[nodiscard]] Record second_start() const { return second_start_; }

  /// Adds the number of entries in each slot to `counts`.
  void count(std::span<const Entry> entries, Index* counts) const {
    if (terms_ != nullptr) return add_sums(entries, counts);
    if (size() > 2) {
      for (const Entry entry : entries) ++counts[slot_of(entry)];
      return;
    }
    const Index seconds = count_from(entries, second_start_);
    counts[0] += std::ssize(entries) - seconds;
    counts[1] += seconds;
  }

  /// The number of entries whose record is at least `first`.
  template <std::size_t Size>
  static std::uint32_t count_from(std::span<const Entry, Size> entries, Record first) {
    std::uint32_t count = 0;
    for (const Entry entry : entries) count += std::uint32_t{entry.record >= first};
    return count;
  }

 private:
  [[nodiscard]] Index summed_classes() const { return (size() - terms_->fixed_slots()) / 2; }

  void select_sums(std::span<const ClassCount> sums) {
    for (const ClassCount sum : sums) rows_.push_back(sum.rows);
    total_rows_ = rows_[RecordTerms::rows];
    for (Index slot = 0; slot < summed_classes(); ++slot)
      slots_[sums[RecordTerms::first_sum + slot].index - RecordTerms::first_sum] =
          static_cast<std::uint16_t>(slot);
  }

  [[gnu::noinline]] void add_sums(std::span<const Entry> entries, Index* sums) const {
    const Index classes = summed_classes();
    for (const Entry entry : entries)
      terms_->add(entry.record, classes > 0 ? slot_of(entry) : 0, classes, sums);
  }

  const Numbering* numbering_;
  const RecordTerms* terms_;
  std::span<const double> class_weights_;
  std::vector<std::uint16_t> slots_;
  std::vector<Index> rows_;
  std::vector<double> weights_;
  std::vector<double> totals_;
  Index total_rows_ = 0;
  double total_weight_ = 0;
  Record second_start_ = 0;
};

}  // namespace lodemill::detail
