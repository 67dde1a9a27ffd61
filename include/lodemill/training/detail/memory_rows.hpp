#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// The rows that the ranks have in memory. Drawn rows that lie elsewhere are fetched in one
/// exchange.
class MemoryRows final : public RowSource {
 public:
  /// Collective.
  MemoryRows(const Context& context, Dataset data)
      : ranks_{context.ranks()}, data_{unify(ranks_, std::move(data))}, one_hot_{data_.schema} {
    catalog_.schema = data_.schema;
    catalog_.schema.missing = data_.schema.missing.value_or(Missing::error);
    const auto sizes = all_gather(ranks_, std::array{data_.rows()});
    starts_.resize(ranks_.size() + 1);
    std::partial_sum(sizes.all().begin(), sizes.all().end(), starts_.begin() + 1);
    own_ = {starts_[ranks_.rank()], starts_[ranks_.rank() + 1]};

    const auto classes = class_column(ranks_, data_).of_row;
    catalog_.classes.resize(starts_.back());
    parallel_ranges(context.threads(), data_.rows(), part_rows, [&](Range rows) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        catalog_.classes[own_.begin + row] = usable(row) ? classes[row] : Catalog::dropped;
      }
    });
    all_gather_in_place(ranks_, std::span{catalog_.classes}, own_.size());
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
        visit(number, inputs_of(number - own_.begin, pairs));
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
        visit(own_.begin + row, inputs_of(row, pairs));
    }
  }

 private:
  static constexpr Index part_rows = 1024;

  /// False if the row is to be dropped. Throws on a value that cannot be used.
  [[nodiscard]] bool usable(Index row) const {
    const Schema& schema = catalog_.schema;
    bool complete = true;
    OneHot::for_each_value(data_.x, row, [&](Index feature, double value) {
      if (schema.categorical(feature)
              ? is_category(value, std::ssize(schema.columns[feature].categories))
              : std::isfinite(value))
        return;
      complete = false;
      if (!std::isnan(value)) refuse_value(ranks_.rank(), row, schema, feature, value);
      if (schema.missing == Missing::error) {
        fail(cell_name(ranks_.rank(), row, schema, feature), missing_value_refused);
      }
    });
    return complete || schema.missing != Missing::drop;
  }

  std::span<const Pair> inputs_of(Index row, std::vector<Pair>& pairs) const {
    pairs.clear();
    OneHot::for_each_value(data_.x, row, [&](Index feature, double value) {
      if (const Pair pair = one_hot_(feature, value); pair.value != 0) pairs.push_back(pair);
    });
    return pairs;
  }

  Communicator ranks_;
  Dataset data_;
  OneHot one_hot_;
  Catalog catalog_;
  std::vector<Index> starts_;  // The first row of each rank.
  Range own_;
  std::vector<Index> fetched_;
  RaggedArray<Pair> fetched_pairs_;
  RaggedArray<Index> fetched_ends_;
};

}  // namespace lodemill::detail
