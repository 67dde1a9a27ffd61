#pragma once

#include "lodemill/bp/model.hpp"
#include "lodemill/training/detail/moments.hpp"

namespace lodemill::detail {

/// A column is standardised as (x - offset) / spread.
struct ColumnScaling {
  double offset = 0;
  double spread = 1;

  static ColumnScaling of(const Standardization& scaling, Index column) {
    return {scaling.offsets[column], 1 / scaling.scales[column]};
  }

  void store(Standardization& scaling, Index column) const {
    scaling.offsets[column] = offset;
    scaling.scales[column] = spread > 1e-200 ? 1 / spread : 1;
  }
};

/// A column that is mostly zero keeps its zeros, so that sparse rows stay sparse, and its other
/// values get a mean square of 1. Any other gets a mean of 0 and a deviation of 1.
inline ColumnScaling feature_scaling(const ColumnMoments& own) {
  if (own.constant()) return {own.mean, std::max(1.0, std::abs(own.mean))};
  if (2 * own.nonzeros > own.count) return {own.mean, own.deviation};
  return {0, std::hypot(own.mean, own.deviation) * std::sqrt(own.count / own.nonzeros)};
}

/// A constant target gets a tiny spread, which hides the network's noise in predictions.
inline ColumnScaling target_scaling(const ColumnMoments& own) {
  return {own.mean, own.constant() ? 1e-9 * (std::abs(own.mean) + 1e-9) : own.deviation};
}

/// The scaling of the weights in a version-1 checkpoint.
inline ColumnScaling version_1_scaling(const ColumnMoments& own, bool sparse) {
  if (sparse) return {0, own.nonzeros > 0 ? std::max(-own.extremes.low, own.extremes.high) : 0};
  return {own.mean, own.deviation};
}

/// The scaling for old and new rows together, of which the new are `share`, or nothing if that is
/// within a quarter of the `old` one. A column that was constant takes the `fresh` scaling.
inline std::optional<ColumnScaling> refreshed(ColumnScaling old, ColumnScaling fresh,
                                              double share) {
  const double shift = fresh.offset - old.offset;
  ColumnScaling both{old.offset + share * shift,
                     std::hypot(std::sqrt(1 - share) * old.spread, std::sqrt(share) * fresh.spread,
                                std::sqrt(share * (1 - share)) * shift)};
  if (differ_by_rounding(old.spread, std::max(1.0, std::abs(old.offset)))) both = fresh;
  if (std::abs(both.offset - old.offset) < old.spread / 4 &&
      std::abs(std::log(both.spread / old.spread)) < 0.25)
    return {};
  return both;
}

/// Rewrites the `weights` of all layers, which suit the scalings `features` and `targets`, so that
/// they compute the same function under those of `parts`.
inline void rescale_weights(std::span<double> weights, const Standardization& features,
                            const Standardization& targets, const NetworkParts& parts) {
  const Standardization& own = parts.preprocessor.scaling();
  const Layer& first = parts.layers.front();
  double* const biases = &weights[first.inputs * first.outputs];
  for (Index feature = 0; feature < std::ssize(own.scales); ++feature) {
    const double shift =
        (own.offsets[feature] - features.offset(feature)) * features.scale(feature);
    const double factor = features.scale(feature) / own.scales[feature];
    double* const row = &weights[parts.preprocessor.one_hot().first_input(feature) * first.outputs];
    for (Index i = 0; i < first.outputs; ++i) {
      biases[i] += shift * row[i];
      row[i] *= factor;
    }
  }
  const Layer& last = parts.layers.back();
  const auto rows = weights.last(last.connections());
  for (Index target = 0; target < std::ssize(targets.scales); ++target) {
    const double scale = parts.targets.scales[target];
    for (Index i = target; i < std::ssize(rows); i += last.outputs)
      rows[i] *= scale / targets.scales[target];
    rows[last.inputs * last.outputs + target] +=
        (targets.offsets[target] - parts.targets.offsets[target]) * scale;
  }
}

}  // namespace lodemill::detail
