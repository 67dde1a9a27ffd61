#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// A `RowSource` in the ranks' memory.
class MemoryRows final : public RowSource {
 public:
  /// Collective.
  MemoryRows(const Context& context, Dataset data)
      : RowSource{context}, data_{unify(ranks_, std::move(data))} {
    catalog_.schema = data_.schema;
    catalog_.schema.missing = data_.schema.missing.value_or(Missing::error);
    const auto indices = class_column(ranks_, data_).of_row;
    data_.y = std::vector<Label>{};
    const RowFilter usable = usable_rows(context, data_, catalog_.schema);
    Buffer<std::uint16_t> classes(data_.rows());
    for (Index row = 0; row < data_.rows(); ++row)
      classes[row] = usable.keeps(row) ? indices[row] : Catalog::dropped;
    catalog_.set_rows(Homes::of_counts(ranks_, data_.rows()), std::move(classes));
    catalog_.weighted = has_weights(ranks_, data_);
    catalog_.weights.resize(catalog_.weighted ? data_.rows() : 0);
    for (Index row = 0; row < std::ssize(catalog_.weights); ++row)
      catalog_.weights[row] = static_cast<float>(data_.weights[row]);
  }

  [[nodiscard]] Index parts() const override { return ceil_div(data_.rows(), part_rows); }

  void read_part(Index part, const PairVisitor& visit) const override {
    std::vector<Pair> pairs;
    for (Index row = part * part_rows; row < std::min(data_.rows(), (part + 1) * part_rows);
         ++row) {
      if (catalog_.classes[row] != Catalog::dropped)
        visit(catalog_.tag(catalog_.rows.own().begin + row), pairs_of(data_.x, row, pairs));
    }
  }

 private:
  static constexpr Index part_rows = 1024;

  void own_rows_at(std::span<const Index> numbers, const PairVisitor& visit) const override {
    std::vector<Pair> pairs;
    for (const Index number : numbers)
      visit(catalog_.tag(number), pairs_of(data_.x, number - catalog_.rows.own().begin, pairs));
  }

  Dataset data_;
};

}  // namespace lodemill::detail
