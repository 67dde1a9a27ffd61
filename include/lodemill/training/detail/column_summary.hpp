#pragma once

#include "lodemill/core/detail/select.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/data/standardization.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/column_rules.hpp"
#include "lodemill/training/detail/row_samples.hpp"

namespace lodemill::detail {

/// Robust statistics of one column. A value is an outlier if it lies outside the interval from a
/// sample's 5th to its 95th percentile by more than twice the interval's width.
struct ColumnSummary {
  double low = HUGE_VAL;    ///< The minimum over all rows.
  double high = -HUGE_VAL;  ///< The maximum over all rows.
  double sample_mean = 0;   ///< The mean of the sample, with its outliers.
  double mean = 0;          ///< The mean of the sample, without outliers.
  double deviation = 0;     ///< The standard deviation without outliers, or if 0, the range.
  double quantile_05 = 0;   ///< The sample's 5th percentile.
  double median = 0;        ///< The sample's median.
  double quantile_95 = 0;   ///< The sample's 95th percentile.

  [[nodiscard]] bool mostly_constant() const { return quantile_05 == quantile_95; }

  [[nodiscard]] bool is_outlier(double value) const {
    return quantile_05 < quantile_95 &&
           std::max(quantile_05 - value, value - quantile_95) > 2 * (quantile_95 - quantile_05);
  }
};

/// A summary of each column of all ranks' rows, for the methods that measure distances. It comes
/// from a sample that is the same on any layout, so the summary is bit-identical on all.
class DataSummary {
 public:
  /// Outliers count for the ranges only `with_outliers`. A spread that is rounding noise counts
  /// only `with_noise`. Collective.
  DataSummary(const Context& context, const Features& x, Index width, Buffer<double> rows,
              bool with_outliers, bool with_noise = false)
      : columns(width), sample{std::move(rows)} {
    parallel_for(context.threads(), width,
                 [&](Index column, int /*thread*/) { summarise(column, with_noise); });
    find_ranges(context, x, with_outliers);
    for (ColumnSummary& column : columns) {
      if (std::isnan(column.mean)) column.mean = column.low;
      if (column.deviation == 0 && (with_noise || !differ_by_rounding(column.low, column.high)))
        column.deviation = std::max(0.0, column.high - column.low);
    }
    if (const double widest = std::ranges::max(columns, {}, &ColumnSummary::deviation).deviation;
        widest > 0 && widest < 1e-100)
      fail("the values spread by less than 1e-100; give them in smaller units");
  }

  /// Whether the columns are plainly in different units: the middle 90% of one is over 30 times as
  /// wide as another's, or 150 times for up to three, which may be the coordinates of a slab. A
  /// column that mostly has its lowest value, like an image's edge, counts with its whole range.
  [[nodiscard]] bool has_mixed_units() const {
    double widest = 0;
    double narrowest = HUGE_VAL;
    for (const ColumnSummary& column : columns) {
      const double middle = column.quantile_95 - column.quantile_05;
      widest = std::max(widest, middle);
      if (!column.mostly_constant())
        narrowest =
            std::min(narrowest, column.median == column.low ? column.high - column.low : middle);
    }
    return widest > (columns.size() > 3 ? 30 : 150) * narrowest;
  }

  /// The scaling to unit standard deviation, or the identity if not `wanted`.
  [[nodiscard]] Standardization scaling(bool wanted) const {
    auto result = Standardization::none(std::ssize(columns));
    for (std::size_t i = 0; wanted && i < columns.size(); ++i) {
      if (columns[i].deviation > 0) result.scales[i] = 1 / std::max(columns[i].deviation, 1e-39);
    }
    return result;
  }

  std::vector<ColumnSummary> columns;
  Buffer<double> sample;  ///< Row after row, with NaN for the outliers.
  bool has_missing = false;

 private:
  void summarise(Index column, bool with_noise) {
    ColumnSummary& own = columns[column];
    std::vector<double> values;
    for (Index i = column; i < std::ssize(sample); i += std::ssize(columns)) {
      if (!std::isnan(sample[i])) values.push_back(sample[i]);
    }
    own.mean = missing_value;
    if (values.empty()) return;
    own.sample_mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    own.quantile_05 = nth_smallest(values, values.size() / 20);
    own.median = nth_smallest(values, values.size() / 2);
    own.quantile_95 = nth_smallest(values, values.size() - 1 - values.size() / 20);
    if (!with_noise && differ_by_rounding(own.quantile_05, own.quantile_95)) {
      for (double& value : values)
        value = differ_by_rounding(value, own.quantile_05) ? own.quantile_05 : value;
      own.quantile_95 = own.quantile_05;
    }
    for (Index i = column; i < std::ssize(sample); i += std::ssize(columns))
      sample[i] = own.is_outlier(sample[i]) ? missing_value : sample[i];
    std::erase_if(values, [&](double value) { return own.is_outlier(value); });
    const auto count = static_cast<double>(values.size());
    double sum = 0;
    double squares = 0;
    for (const double value : values) sum += value - own.quantile_05;
    own.mean = own.quantile_05 + sum / count;
    for (const double value : values) squares += (value - own.mean) * (value - own.mean);
    own.deviation = std::sqrt(squares / count);
  }

  void find_ranges(const Context& context, const Features& x, bool with_outliers) {
    // For each column, the greatest of its negated values and of its values; last, 1 for any NaN.
    const Index size = 2 * std::ssize(columns) + 1;
    std::vector parts(context.threads(),
                      std::vector(size + 16, x.sparse() != nullptr ? 0 : -HUGE_VAL));
    parallel_for(context.threads(), ceil_div(x.rows(), 1024), [&](Index task, int thread) {
      double* const most = parts[thread].data();
      x.for_each({1024 * task, std::min(x.rows(), 1024 * (task + 1))},
                 [&](Index /*row*/, Index column, double value) {
                   if (-value <= most[2 * column] && value <= most[2 * column + 1]) return;
                   if (std::isnan(value)) most[size - 1] = 1;
                   if (!with_outliers && columns[column].is_outlier(value)) return;
                   // The 0.0 turns -0 into 0, since a maximum could return either.
                   most[2 * column] = std::max(most[2 * column], 0.0 - value);
                   most[2 * column + 1] = std::max(most[2 * column + 1], value + 0.0);
                 });
    });
    std::vector<double>& most = parts.front();
    for (const auto& part : parts)
      std::ranges::transform(most, part, most.begin(), std::ranges::max);
    all_reduce<Maximum>(context.ranks(), most);
    for (std::size_t i = 0; i < columns.size(); ++i)
      std::tie(columns[i].low, columns[i].high) = std::pair{0.0 - most[2 * i], most[2 * i + 1]};
    has_missing = most[size - 1] == 1;
  }
};

}  // namespace lodemill::detail
