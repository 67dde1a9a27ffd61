#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/tree/detail/ensemble_codec.hpp"
#include "lodemill/tree/detail/score_block.hpp"

namespace lodemill {

namespace detail {

/// Writes `value(block, i, column)` for the i-th row of each block of `x`, on any of the `threads`.
template <class Value>
void write_by_blocks(const Ensemble& model, const Features& x, ResultView results, Index columns,
                     int threads, bool spread, Value value) {
  require_trained(model);
  require_width(x, model.schema());
  results.require_shape(x.rows(), columns);
  const auto each = [&](Range some) {
    const MaskedTraps masked;
    BatchWorkspace space;
    ScoreBlock block{model.parts(), some.size(), spread, space};
    for (Index first = some.begin; first < some.end; first += block.size()) {
      const Range rows{first, std::min(first + block.size(), some.end)};
      block.run(x, rows);
      results.write(rows, [&](Index i, Index column) { return value(block, i, column); });
    }
  };
  const Index grain =
      std::clamp<Index>(ceil_div(x.rows(), Index{64} * std::max(threads, 1)), 4, 65) * 64;
  parallel_ranges(threads, x.rows(), grain, std::cref(each));
}

/// Returns `use(block)` for a block of one `row`.
template <class Use>
auto with_row(const Ensemble& model, RowView row, Use use) {
  const MaskedTraps masked;
  require_trained(model);
  require_width(row.size(), model.schema());
  RowWorkspace space;
  ScoreBlock block{model.parts(), 1, false, space};
  block.run(row);
  return use(block);
}

}  // namespace detail

LODEMILL_API Ensemble::Ensemble(detail::EnsembleParts parts) : parts_{std::move(parts)} {
  std::vector<Index> places(parts_.binning.size());
  for (const auto& tree : parts_.trees) {
    for (Index node = 0; node < tree.size(); ++node) {
      if (!tree.is_leaf(node)) places[tree.nodes[node].test.column()] = 1;
    }
  }
  std::vector<detail::BinColumn> used;
  for (Index column = 0; column < std::ssize(places); ++column) {
    if (std::exchange(places[column], std::ssize(used)) == 1)
      used.push_back(parts_.binning[column]);
  }
  if (used.size() == places.size()) return;
  detail::renumber_columns(parts_.trees, places);
  parts_.binning = detail::Binning{std::move(used)};
}

LODEMILL_API void Ensemble::predict(const Features& x, ResultView labels, int threads) const {
  detail::require_classes(schema());
  detail::write_by_blocks(*this, x, labels, 1, threads, false,
                          [&](const detail::ScoreBlock& block, Index i, Index /*column*/) {
                            return schema().classes.labels[block.best_class(i)];
                          });
}

LODEMILL_API Label Ensemble::predict_one(RowView row) const {
  detail::require_classes(schema());
  return detail::with_row(*this, row, [&](const detail::ScoreBlock& block) {
    return schema().classes.labels[block.best_class(0)];
  });
}

LODEMILL_API void Ensemble::outputs(const Features& x, ResultView results, int threads) const {
  detail::write_by_blocks(
      *this, x, results, schema().outputs(), threads, false,
      [](detail::ScoreBlock& block, Index i, Index column) { return block.output(i, column); });
}

LODEMILL_API void Ensemble::outputs_one(RowView row, ResultView results) const {
  detail::with_row(*this, row, [&](detail::ScoreBlock& block) {
    results.require_shape(1, schema().outputs());
    results.write({0, 1}, [&](Index i, Index column) { return block.output(i, column); });
  });
}

LODEMILL_API void Ensemble::probabilities(const Features& x, ResultView results,
                                          int threads) const {
  detail::require_classes(schema());
  outputs(x, results, threads);
}

LODEMILL_API void Ensemble::spread(const Features& x, ResultView results, int threads) const {
  if (loss())
    detail::fail(
        "only a forest has a `spread`; for an interval from boosting, train with the quantile "
        "`loss`");
  detail::write_by_blocks(*this, x, results, schema().outputs(), threads, true,
                          [](const detail::ScoreBlock& block, Index i, Index column) {
                            return block.spread(i, column);
                          });
}

LODEMILL_API std::vector<double> Ensemble::importance() const {
  std::vector<double> gains(schema().width);
  for (const auto& tree : parts_.trees) {
    for (Index node = 0; node < tree.size(); ++node) {
      if (!tree.is_leaf(node))
        gains[parts_.binning[tree.nodes[node].test.column()].feature] +=
            tree.values[tree.values_of(node).begin];
    }
  }
  return detail::as_fractions(std::move(gains));
}

}  // namespace lodemill
