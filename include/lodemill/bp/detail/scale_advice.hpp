#pragma once

#include "lodemill/bp/detail/training_data.hpp"
#include "lodemill/data/target_scores.hpp"

namespace lodemill::detail {

/// Warns of a target that is fitted well in its large values and poorly in its typical ones, as one
/// that spans many decades is on a linear scale. Collective.
inline void advise_on_scales(const Context& context, const TrainingData& data,
                             const Network& network, Report& report) {
  const Schema& schema = network.schema();
  if (network.classifies() || network.layers().back().activation != Activation::linear) return;
  const Dataset sample = sample_rows(
      context.ranks(), data.dataset(), schema,
      [&](Index row) { return std::ranges::binary_search(data.training, row); }, 1024);
  const RowMatrix outputs = network.outputs(sample.x, context.threads());
  for (Index i = 0; i < outputs.cols() && sample.rows() >= 30; ++i) {
    if (transform_of(network.parts().target_transforms, i).scale != Scale::linear) continue;
    TargetScore score;
    bool positive = true;
    for (Index row = 0; row < sample.rows(); ++row) {
      score.add(outputs(row, i), sample.targets(row, i));
      positive = positive && sample.targets(row, i) > 0;
    }
    const double typical = score.median_relative_error().value_or(0);
    const double size =
        std::sqrt(score.mean * score.mean + score.variation / static_cast<double>(score.rows));
    if (typical < 0.1 || typical * size < 5 * score.rmse()) continue;
    return report.warnings.push_back(concat(
        "target ", quote(schema.targets[i]),
        " spans many decades, and its median relative error is ", std::lround(100 * typical),
        "%; if its small values matter, set `target_scale` to ", positive ? "log" : "signed_log"));
  }
}

}  // namespace lodemill::detail
