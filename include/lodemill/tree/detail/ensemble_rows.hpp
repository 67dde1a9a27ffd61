#pragma once

#include "lodemill/parallel/grid.hpp"
#include "lodemill/tree/detail/binned_rows.hpp"
#include "lodemill/tree/detail/choose_bins.hpp"
#include "lodemill/tree/detail/responses.hpp"
#include "lodemill/tree/detail/score_block.hpp"

namespace lodemill::detail {

/// The training rows of an ensemble: their bins and their responses, without the features.
class EnsembleRows {
 public:
  /// `data` has passed `unify_for_trees`. The `known` columns, of a model to go on from, join the
  /// new ones. Collective.
  EnsembleRows(const Context& context, Dataset data, const ClassWeights& class_weights,
               std::uint64_t seed, const Binning& known = {})
      : schema{data.schema},
        first{global_range(context.ranks(), data.rows()).begin},
        responses{context.ranks(), data, class_weights},
        layout{choose_layout(context, data, seed, known)} {
    responses.merge_class_weights();
    data.y = std::vector<Label>{};
    bins_.emplace(layout, data.x, context.threads());
  }

  EnsembleRows(const EnsembleRows&) = delete;
  EnsembleRows& operator=(const EnsembleRows&) = delete;

  [[nodiscard]] const BinnedRows& bins() const { return *bins_; }

  /// Gives each rank all rows of its data part. Collective.
  void share(const Grid& grid) {
    const Communicator& ranks = grid.across_model();
    if (ranks.size() == 1) return;
    RowLists lists(ranks.size(), std::vector<std::uint32_t>(responses.rows));
    for (auto& list : lists) std::iota(list.begin(), list.end(), 0U);
    BinnedRows all = bins().exchange(ranks, lists);
    bins_.emplace(std::move(all));
    first = all_reduce<Minimum>(ranks, first);
    responses.rows = bins().rows();
    const auto join = [&](auto& values) { values = all_gather(ranks, values).take(); };
    std::ranges::for_each(responses.targets, join);
    join(responses.classes.of_row);
    join(responses.weights);
  }

  /// The mean bytes of a row's bins, without the copy in `BoostingRows`.
  [[nodiscard]] double row_bytes() const {
    return static_cast<double>(layout.dense.size()) + 4 * sparse_entries;
  }

  Schema schema;
  Index first;  ///< The global number of the first row.
  Responses responses;
  double sparse_entries = 0;         ///< The mean number of sparse entries in a row.
  std::vector<Index> known_columns;  ///< Where each of the `known` columns is now.
  BinLayout layout;

 private:
  BinLayout choose_layout(const Context& context, const Dataset& data, std::uint64_t seed,
                          const Binning& known) {
    if (schema.width == 0) fail("the rows have no features");
    const BinChooser chooser{context, data};
    const Binning fresh{chooser.columns(seed)};
    auto columns = fresh.columns();
    const auto place_in = [](const Binning& binning, const BinColumn& column) {
      Range own = binning.columns_of(column.feature);
      while (!own.empty() && binning[own.begin] != column) ++own.begin;
      return own.empty() ? -1 : own.begin;
    };
    std::ranges::copy_if(known.columns(), std::back_inserter(columns),
                         [&](const BinColumn& column) { return place_in(fresh, column) < 0; });
    std::ranges::stable_sort(columns, {}, &BinColumn::feature);
    const auto is_dense = [&](Index feature) {
      return 8 * chooser.nonzeros(feature) >= responses.total;
    };
    BinLayout chosen{Binning{std::move(columns)}, is_dense};
    for (const BinColumn& column : known.columns())
      known_columns.push_back(place_in(chosen.binning, column));
    for (const BinColumn& column : chosen.binning.columns()) {
      if (!is_dense(column.feature))
        sparse_entries += static_cast<double>(chooser.nonzeros(column.feature)) /
                          static_cast<double>(responses.total);
    }
    return chosen;
  }

  std::optional<BinnedRows> bins_;
};

/// The trees of all `ranks`, in rank order. See `FlatTrees::trees`. Collective.
inline std::vector<BinnedTree> all_gather_trees(const Communicator& ranks,
                                                std::vector<BinnedTree> own, Index outputs) {
  if (ranks.size() == 1) return own;
  FlatTrees flat;
  for (const BinnedTree& tree : own) flat.add(tree);
  const auto words = all_gather(ranks, flat.words);
  const auto values = all_gather(ranks, flat.values);
  std::vector<BinnedTree> all;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank == ranks.rank()) {
      std::ranges::move(own, std::back_inserter(all));
      continue;
    }
    flat.words.assign(words[rank].begin(), words[rank].end());
    flat.values.assign(values[rank].begin(), values[rank].end());
    std::ranges::move(flat.trees(outputs, BinTest::max_columns), std::back_inserter(all));
  }
  return all;
}

}  // namespace lodemill::detail
