#pragma once

#include "lodemill/linear/detail/jacobi.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// A sample of the columns that a `Rotation` may rotate.
struct ColumnSample {
  std::vector<std::int32_t> columns = {};
  std::vector<double> scales = {};  ///< Each column's factor from standardising.
  Columns values = {};
  std::vector<std::uint16_t> classes = {};  ///< Each row's class.
};

/// How far the rows of each class lie from the `median`, as a chi-square statistic. Values count as
/// at most 3 `spread`s from it.
inline double class_separation(std::span<const double> values, double median, double spread,
                               std::span<const std::uint16_t> classes) {
  std::vector<std::pair<double, double>> sums(std::ranges::max(classes) + 1);
  double total = 0;
  double squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = std::clamp((values[i] - median) / spread, -3.0, 3.0);
    sums[classes[i]] = {sums[classes[i]].first + value, sums[classes[i]].second + 1};
    total += value;
    squares += value * value;
  }
  const auto rows = static_cast<double>(values.size());
  double between = -total * total / rows;
  for (const auto& [sum, count] : sums) between += count > 0 ? sum * sum / count : 0;
  return rows * between / (squares - total * total / rows);
}

/// The factor on each of the `axes` of the `sample`'s columns from `first` on.
///
/// An axis with a spread below 0.1 is widened, but never beyond its width in the raw data: to 1 if
/// the classes differ along it beyond doubt, and else by how much they differ along all such axes
/// together, but to at least 0.01. So noise stays penalised.
inline std::vector<double> axis_gains(const Columns& axes, const ColumnSample& sample,
                                      Index first) {
  struct NarrowAxis {
    std::size_t number;
    double spread;
    double raw_gain;
    double separation;
  };
  std::vector<NarrowAxis> narrow;
  const std::size_t rows = sample.classes.size();
  for (std::size_t number = 0; number < axes.size(); ++number) {
    std::vector<double> values(rows);
    double raw_norm = 0;  // The axis' squared norm in the raw data's units.
    for (Index j = 0; j < std::ssize(axes); ++j)
      raw_norm += std::pow(axes[number][j] * sample.scales[first + j], 2);
    if (raw_norm > 0.99) continue;
    for (Index j = 0; j < std::ssize(axes); ++j)
      add_scaled(sample.values[first + j], axes[number][j], values.data());
    auto sorted = values;
    const double spread =
        (nth_smallest(sorted, rows * 9 / 10) - nth_smallest(sorted, rows / 10)) / 2.56;
    // Below 1e-13, an axis is an exact relation between the columns, and holds only rounding
    // errors.
    if (spread > 0.1 || spread < 1e-13) continue;
    narrow.push_back(
        {number, spread, 1 / std::sqrt(raw_norm),
         class_separation(values, nth_smallest(sorted, rows / 2), spread, sample.classes)});
  }
  const double degrees = std::max<double>(1, std::ranges::max(sample.classes));
  const auto count = static_cast<double>(narrow.size());
  double excess = -count * degrees - 3 * std::sqrt(2 * count * degrees);
  for (const NarrowAxis& axis : narrow) excess += axis.separation;
  // The excess over the rows is the share of the classes' variance that these axes explain.
  const double shared =
      4 * std::sqrt(std::max(0.0, excess) / (count * static_cast<double>(rows) + 1));
  std::vector<double> gains(axes.size(), 1);
  for (const auto& [number, spread, raw_gain, separation] : narrow) {
    const double wanted = separation > 16 + 2 * degrees ? 1 : std::clamp(shared, 0.01, 1.0);
    gains[number] = std::clamp(wanted / spread, 1.0, raw_gain);
  }
  return gains;
}

}  // namespace lodemill::detail
