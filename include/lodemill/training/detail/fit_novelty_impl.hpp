#pragma once

#include "lodemill/data/conform.hpp"
#include "lodemill/training/detail/covering_cells.hpp"
#include "lodemill/training/detail/feature_ranges.hpp"
#include "lodemill/training/detail/fit_novelty.hpp"
#include "lodemill/training/detail/hole_search.hpp"
#include "lodemill/training/detail/row_records.hpp"
#include "lodemill/training/detail/transforms.hpp"

namespace lodemill::detail {

LODEMILL_API Novelty fit_novelty(const Features& sample, const Schema& schema,
                                 std::vector<Transform> transforms) {
  if (sample.rows() == 0 || schema.width == 0) return {};
  auto ranges = RangeFinder{transformed(sample, transforms), schema}.run();
  Novelty novelty{
      {schema, std::move(transforms), std::move(ranges), unseen_categories(sample, schema)}};
  std::vector<Index> order(sample.rows());
  std::iota(order.begin(), order.end(), 0);
  Random{sampling_seed, 2}.shuffle(std::span{order});
  PointSet points{novelty.embedding.dimensions()};
  PointSet some = points;
  RowEmbedding::Point point;
  for (const Index row : order) {
    novelty.embedding(FeatureRow{sample, row}, point);
    points.add(point.data());
    if (some.size() < 4096) some.add(point.data());
  }
  novelty.cells = CoveringCells{points, some}.run();
  if (points.dimensions() <= HoleSearch::max_dimensions)
    novelty.holes = HoleSearch{points, some}.run(novelty.cells);
  return novelty;
}

/// Whether training used a row, which it does not if it lacks its weight or what is to be
/// predicted.
inline bool was_trained_on(const Dataset& data, const Schema& schema, Index row) {
  bool whole = (data.y.empty() || data.y[row] != no_label) &&
               (data.weights.size() == 0 || data.weights[row] > 0);
  const auto see = [&](Index /*column*/, double value) { whole = whole && !std::isnan(value); };
  if (!schema.targets.empty()) FeatureRow{data.targets, row}.for_each(see);
  if (schema.missing == Missing::drop) FeatureRow{data.x, row}.for_each(see);
  return whole;
}

LODEMILL_API Novelty fit_novelty(const Context& context, Dataset data, const Schema& schema,
                                 std::vector<Transform> transforms) {
  if (data.rows() > 0) data.x = features_of(data, schema);
  const Dataset sample = sample_rows(
      context.ranks(), data, schema, [&](Index row) { return was_trained_on(data, schema, row); },
      novelty_rows);
  return fit_novelty(sample.x, schema, std::move(transforms));
}

}  // namespace lodemill::detail
