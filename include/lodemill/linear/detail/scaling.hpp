#pragma once

#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// A feature outside these limits is standardised. All others keep their units, and C its meaning.
struct ScaleLimits {
  double offset;    ///< The maximum |median|, in standard deviations.
  double smallest;  ///< The minimum standard deviation.
  double largest;   ///< The maximum magnitude of the 10th and 90th percentiles.

  static constexpr ScaleLimits none() { return {infinity, 0, infinity}; }
  static constexpr double infinity = std::numeric_limits<double>::infinity();
};

/// The offset and the scale of one feature.
struct Adjustment {
  double offset;
  double scale;
};

/// The scaling of a feature outside the `limits`, from its non-zero values in a `sample` of `rows`
/// rows. It uses quantiles, so that an outlier does not set the scale.
inline std::optional<Adjustment> choose_adjustment(std::span<const double> sample, Index rows,
                                                   ScaleLimits limits) {
  const bool dense = 2 * std::ssize(sample) > rows;
  // A feature in under 5% of the rows must be 10 times smaller to count as too small, and one with
  // under 50 values never does.
  const double smallest = 20 * std::ssize(sample) >= rows ? limits.smallest
                          : std::ssize(sample) >= 50      ? limits.smallest / 10
                                                          : 0;
  const auto unusual = [&](double value) {
    return std::abs(value) < smallest || std::abs(value) > limits.largest;
  };
  // A sparse feature is left alone unless 5% of its values are unusual.
  if (sample.empty() ||
      (!dense && 20 * std::ranges::count_if(sample, unusual) < std::ssize(sample)))
    return {};
  std::vector<double> values(sample.begin(), sample.end());
  if (dense) values.resize(rows);
  const auto quantile = [&](double share) {
    return nth_smallest(values,
                        static_cast<std::size_t>(share * static_cast<double>(values.size())));
  };
  const double low = quantile(0.1);
  const double median = quantile(0.5);
  const double high = quantile(0.9);
  const double size = std::max(std::abs(low), std::abs(high));
  double spread = (high - low) / 2.56;  // The standard deviation, if the feature is normal.
  if (dense && spread == 0) {
    // The feature is nearly constant, so its few other values set the scale.
    std::erase(values, median);
    for (double& value : values) value = std::abs(value - median);
    spread = values.empty() ? 0 : quantile(0.5);
  }
  if (!dense || !std::isnormal(spread))
    return std::isnormal(size) && unusual(size) ? std::optional{Adjustment{0, 1 / size}}
                                                : std::nullopt;
  const bool needed =
      std::abs(median) > limits.offset * spread || spread < smallest || size > limits.largest;
  return needed ? std::optional{Adjustment{median, 1 / spread}} : std::nullopt;
}

}  // namespace lodemill::detail
