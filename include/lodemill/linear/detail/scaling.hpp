#pragma once

#include "lodemill/linear/detail/pilot_sample.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// The robust statistics of a feature in the pilot rows.
struct FeatureSize {
  bool dense = false;  ///< Most rows have it. Otherwise the statistics are of its non-zero values.
  double median = 0;
  double size = 0;    ///< The larger magnitude of the 10th and 90th percentiles.
  double spread = 0;  ///< The standard deviation, judged by those percentiles.

  /// A spread that is only rounding noise is ignored, unless `with_noise` is set.
  FeatureSize(const FeatureSample& sample, Index rows, bool with_noise = false)
      : dense{2 * std::ssize(sample.values) > rows - sample.missing} {
    auto values = sample.values;
    if (dense) values.resize(rows - sample.missing);
    if (values.empty()) return;
    const auto same = [&](double a, double b) {
      return with_noise ? a == b : differ_by_rounding(a, b);
    };
    const auto place = [&](double share) {
      return static_cast<std::size_t>(share * static_cast<double>(values.size()));
    };
    median = nth_smallest(values, place(0.5));
    const double high =
        nth_smallest(std::span{values}.subspan(place(0.5)), place(0.9) - place(0.5));
    const double low = place(0.1) == place(0.5)
                           ? median
                           : nth_smallest(std::span{values}.first(place(0.5)), place(0.1));
    size = !with_noise && is_residue(low) && is_residue(high)
               ? 0
               : std::max(std::abs(low), std::abs(high));
    spread = (high - low) / 2.56;
    if (!dense || !same(low, high)) return;
    // The feature is nearly constant, so its few other values set the scale.
    std::erase_if(values, [&](double value) { return same(value, median); });
    for (double& value : values) value = std::abs(value - median);
    spread = values.empty() ? 0 : nth_smallest(values, place(0.5));
  }

  /// Whether standardising it subtracts the median and divides by the spread, and not by the size.
  [[nodiscard]] bool centres() const { return dense && std::isnormal(spread); }
};

/// A feature outside these limits is standardised.
struct ScaleLimits {
  double offset;    ///< The maximum |median|, in standard deviations.
  double smallest;  ///< The minimum standard deviation.
  double largest;   ///< The maximum size.

  /// A feature in under 5% of the rows must be 10 times smaller to count as too small, and one with
  /// under 50 values never does. A sparse one is left alone unless 5% of its values are unusual.
  [[nodiscard]] bool exceeded_by(const FeatureSample& sample, Index rows,
                                 const FeatureSize& own) const {
    const Index count = std::ssize(sample.values);
    const double least = 20 * count >= rows - sample.missing ? smallest
                         : count >= 50                       ? smallest / 10
                                                             : 0;
    if (own.centres())
      return std::abs(own.median) > offset * own.spread || own.spread < least || own.size > largest;
    const auto unusual = [&](double value) {
      return std::abs(value) < least || std::abs(value) > largest;
    };
    return std::isnormal(own.size) && unusual(own.size) &&
           (own.dense || 20 * std::ranges::count_if(sample.values, unusual) >= count);
  }
};

/// Sets one feature's `offset` and `scale`, and extends the `scaling` to it with the identity.
inline void set_feature_scaling(Standardization& scaling, Index feature, double offset,
                                double scale) {
  scaling.offsets.resize(std::max(std::ssize(scaling.offsets), feature + 1), 0);
  scaling.scales.resize(scaling.offsets.size(), 1);
  scaling.offsets[feature] = offset;
  scaling.scales[feature] = scale;
}

/// The scaling that gives each feature outside the `limits` a standard deviation of 1.
/// `sizes` has the statistics of the `pilot`'s features, and `total` is the number of all rows.
inline Standardization scaling_within(ScaleLimits limits, const PilotSample& pilot,
                                      std::span<const FeatureSize> sizes, Index total) {
  Index adjusted = 0;
  const auto within = [&](ScaleLimits own_limits) {
    Standardization scaling;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!own_limits.exceeded_by(pilot.features[i], pilot.rows(), sizes[i])) continue;
      ++adjusted;
      set_feature_scaling(scaling, pilot.features[i].feature,
                          sizes[i].centres() ? sizes[i].median : 0,
                          1 / (sizes[i].centres() ? sizes[i].spread : sizes[i].size));
    }
    return scaling;
  };
  // With few rows, the penalty dominates a feature unless its spread is larger. But many small
  // features suggest a normalised vector, whose scale is intended.
  auto lenient = limits;
  lenient.smallest =
      std::max(limits.smallest, std::min(std::sqrt(10 / static_cast<double>(total)), 0.1));
  auto scaling = within(lenient);
  return adjusted > 20 && lenient.smallest > limits.smallest ? within(limits) : scaling;
}

inline std::vector<FeatureSize> feature_sizes(const PilotSample& pilot, bool with_noise) {
  std::vector<FeatureSize> sizes;
  for (const FeatureSample& own : pilot.features) sizes.emplace_back(own, pilot.rows(), with_noise);
  return sizes;
}

/// The scaling of the features, which decides what the penalty means.
///
/// Data that is already scaled keeps its units, and C its meaning, except for a feature that the
/// penalty would suppress: one that needs a large bias for its offset, or a large weight for its
/// tiny spread. A table with a dense feature beyond 10 is in raw units. All its features but the
/// indicators are standardised, to variances that add up to 16, so that more columns do not weaken
/// the penalty.
inline Standardization choose_scaling(const PilotSample& pilot, Index total) {
  const auto sizes = feature_sizes(pilot, false);
  const auto is_raw = [](const FeatureSize& own) { return own.centres() && own.size > 10; };
  if (std::ranges::none_of(sizes, is_raw))
    return scaling_within({10, 0.01, 1e9}, pilot, sizes, total);
  Standardization scaling;
  const auto dense = static_cast<double>(std::ranges::count_if(sizes, &FeatureSize::centres));
  const double deviation = std::sqrt(16 / dense);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const FeatureSize& own = sizes[i];
    const auto& values = pilot.features[i].values;
    if (!std::isnormal(own.size) || std::ranges::count(values, 1) == std::ssize(values)) continue;
    set_feature_scaling(scaling, pilot.features[i].feature, own.centres() ? own.median : 0,
                        own.centres() ? deviation / own.spread : 2 * deviation / own.size);
  }
  return scaling;
}

/// The scaling under which SGD wrote the weights of a version-1 checkpoint.
inline Standardization version_1_scaling(const PilotSample& pilot, Index total) {
  return scaling_within({3, 0.1, 2.5}, pilot, feature_sizes(pilot, true), total);
}

}  // namespace lodemill::detail
