#pragma once

#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/stratified_folds.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/evaluation.hpp"

namespace lodemill::detail {

LODEMILL_API void for_each_fold(const Context& context, const Dataset& data, Index folds,
                                std::uint64_t seed,
                                const std::function<void(const Dataset&, const Dataset&)>& use) {
  const Communicator& ranks = context.ranks();
  require_same(ranks, {{"folds", folds}, {"seed", seed}});
  const Dataset all = [&] {
    const MaskedTraps masked;
    return unify(ranks, data);
  }();
  if (const Index rows = all_reduce<Sum>(ranks, all.rows()); folds < 2 || folds > rows)
    fail("a cross-validation of ", rows, " rows needs from 2 to that many folds, not ", folds);
  const auto classes = all.schema.targets.empty() ? class_column(ranks, all).of_row
                                                  : Buffer<std::uint16_t>(all.rows(), 0);
  const auto fold_of = stratified_folds(
      ranks, all.rows(), std::max<Index>(1, all.schema.classes.size()),
      [&](Index row) { return classes[row]; }, folds, seed);
  for (Index fold = 0; fold < folds; ++fold) {
    const auto rows_where = [&](bool held_out) {
      std::vector<char> kept;
      for (const Index own : fold_of) kept.push_back(char{(own == fold) == held_out});
      return RowFilter{std::move(kept)}(all, ranks.storage());
    };
    try {
      context.collectively([&] { use(rows_where(false), rows_where(true)); });
    } catch (const MpiError&) {
      throw;
    } catch (const Error& error) {
      fail("without the rows of fold ", fold + 1, " of ", folds, ": ", error.what());
    }
  }
}

/// `x` with other `values` of one `feature`.
inline Features with_feature(const Features& x, Index feature, Buffer<double> values) {
  const SparseRows* const sparse = x.sparse();
  if (sparse == nullptr) {
    std::vector<Values> columns;
    for (Index column = 0; column < x.width(); ++column) columns.push_back(x.column(column));
    columns[feature] = std::move(values);
    return Features{std::move(columns)};
  }
  SparseRows rows;
  Buffer<double> all;
  const auto put = [&](Index column, double value) {
    if (value == 0) return;
    rows.columns.push_back(static_cast<std::int32_t>(column));
    all.push_back(value);
  };
  for (Index row = 0; row < x.rows(); ++row) {
    double own = values[row];
    for (Index i = sparse->starts[row]; i < sparse->starts[row + 1]; ++i) {
      if (sparse->columns[i] >= feature) put(feature, std::exchange(own, 0));
      if (sparse->columns[i] != feature) put(sparse->columns[i], sparse->values[i]);
    }
    put(feature, own);
    rows.starts.push_back(std::ssize(all));
  }
  rows.values = std::move(all);
  return {std::move(rows), std::max(x.width(), feature + 1)};
}

LODEMILL_API std::vector<double> shuffling_losses(
    const Context& context, const Dataset& data, const Schema& schema, std::uint64_t seed,
    const std::function<double(const Dataset&)>& score) {
  return context.collectively([&] {
    const MaskedTraps masked;
    const Communicator& ranks = context.ranks();
    if (schema.width > 10'000)
      fail("permutation importance takes at most 10,000 features, not ", schema.width);
    if (!any_of(ranks, schema.targets.empty()
                           ? std::ranges::count(data.y, no_label) < std::ssize(data.y)
                           : data.targets.rows() > 0))
      fail("permutation importance needs rows with their labels or targets");
    Dataset rows = data.rows() > 0 ? conform(data, schema) : Dataset{};
    const auto starts = all_starts(ranks, rows.rows());
    // For each rank, the rows that this rank reads from it, and the local rows that get their
    // values.
    std::vector<std::vector<Index>> wanted(ranks.size());
    std::vector<std::vector<Index>> takers(ranks.size());
    for (Index row = 0; row < rows.rows(); ++row) {
      const Index source = permuted(starts[ranks.rank()] + row, starts.back(), seed);
      const Index owner = std::ranges::upper_bound(starts, source) - starts.begin() - 1;
      wanted[owner].push_back(source - starts[owner]);
      takers[owner].push_back(row);
    }
    RaggedArray<Index> asked;
    all_to_all(ranks, wanted, asked);
    const Features x = rows.x;
    const double whole = score(rows);
    std::vector<double> losses;
    for (Index feature = 0; feature < schema.width; ++feature) {
      std::vector<std::vector<double>> outgoing(ranks.size());
      for (int rank = 0; rank < ranks.size(); ++rank) {
        for (const Index row : asked[rank]) outgoing[rank].push_back(x(row, feature));
      }
      RaggedArray<double> incoming;
      all_to_all(ranks, outgoing, incoming);
      Buffer<double> values(x.rows());
      for (int rank = 0; rank < ranks.size(); ++rank) {
        for (std::size_t i = 0; i < takers[rank].size(); ++i)
          values[takers[rank][i]] = incoming[rank][i];
      }
      if (x.rows() > 0) rows.x = with_feature(x, feature, std::move(values));
      losses.push_back(whole - score(rows));
    }
    return losses;
  });
}

}  // namespace lodemill::detail
