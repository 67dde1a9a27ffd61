#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// A `RowSource` in the ranks' memory. Sampled rows of other ranks are fetched in one exchange.
class MemoryRows final : public RowSource {
 public:
  /// Collective.
  MemoryRows(const Context& context, Dataset data)
      : ranks_{context.ranks()},
        data_{unify(ranks_, std::move(data))},
        starts_{all_starts(ranks_, data_.rows())},
        own_{starts_[ranks_.rank()], starts_[ranks_.rank() + 1]} {
    catalog_.schema = data_.schema;
    catalog_.schema.missing = data_.schema.missing.value_or(Missing::error);
    const auto classes = class_column(ranks_, data_).of_row;
    data_.y = std::vector<Label>{};
    const RowFilter usable = usable_rows(context, data_, catalog_.schema);
    catalog_.classes.resize(starts_.back());
    for (Index row = 0; row < data_.rows(); ++row)
      catalog_.classes[own_.begin + row] = usable.keeps(row) ? classes[row] : Catalog::dropped;
    all_gather_in_place(ranks_, std::span{catalog_.classes}, own_.size());
    if (!has_weights(ranks_, data_)) return;
    catalog_.weights.resize(starts_.back());
    for (Index row = 0; row < data_.rows(); ++row)
      catalog_.weights[own_.begin + row] = static_cast<float>(data_.weights[row]);
    all_gather_in_place(ranks_, std::span{catalog_.weights}, own_.size());
  }

  [[nodiscard]] const Catalog& catalog() const override { return catalog_; }
  [[nodiscard]] bool all_read() const override { return true; }
  [[nodiscard]] bool shared() const override { return false; }

  void prepare(std::span<const Index> numbers) override {
    if (ranks_.size() == 1) return;
    std::vector<std::span<const Index>> requests(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (rank == ranks_.rank()) continue;
      requests[rank] = {std::ranges::lower_bound(numbers, starts_[rank]),
                        std::ranges::lower_bound(numbers, starts_[rank + 1])};
    }
    RaggedArray<Index> asked;
    all_to_all(ranks_, requests, asked);

    std::vector<std::vector<Pair>> pairs(ranks_.size());
    std::vector<std::vector<Index>> sizes(ranks_.size());
    fetched_.clear();
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      fetched_.insert(fetched_.end(), requests[rank].begin(), requests[rank].end());
      rows_at(asked[rank], [&](Index /*row*/, std::span<const Pair> row) {
        pairs[rank].insert(pairs[rank].end(), row.begin(), row.end());
        sizes[rank].push_back(std::ssize(row));
      });
    }
    all_to_all(ranks_, pairs, fetched_pairs_);
    all_to_all(ranks_, sizes, fetched_ends_);
    std::partial_sum(fetched_ends_.all().begin(), fetched_ends_.all().end(),
                     fetched_ends_.all().begin());
  }

  void rows_at(std::span<const Index> numbers, const PairVisitor& visit) const override {
    std::vector<Pair> pairs;
    for (const Index number : numbers) {
      if (own_.contains(number)) {
        visit(number, pairs_of(data_.x, number - own_.begin, pairs));
        continue;
      }
      const Index place = std::ranges::lower_bound(fetched_, number) - fetched_.begin();
      const Index start = place == 0 ? 0 : fetched_ends_.all()[place - 1];
      visit(number, fetched_pairs_.all().subspan(start, fetched_ends_.all()[place] - start));
    }
  }

  [[nodiscard]] Index parts() const override { return ceil_div(own_.size(), part_rows); }

  void read_part(Index part, const PairVisitor& visit) const override {
    std::vector<Pair> pairs;
    for (Index row = part * part_rows; row < std::min(own_.size(), (part + 1) * part_rows); ++row) {
      if (catalog_.classes[own_.begin + row] != Catalog::dropped)
        visit(own_.begin + row, pairs_of(data_.x, row, pairs));
    }
  }

 private:
  static constexpr Index part_rows = 1024;

  Communicator ranks_;
  Dataset data_;
  Catalog catalog_;
  std::vector<Index> starts_;  // The first row of each rank.
  Range own_;
  std::vector<Index> fetched_;
  RaggedArray<Pair> fetched_pairs_;
  RaggedArray<Index> fetched_ends_;
};

}  // namespace lodemill::detail
