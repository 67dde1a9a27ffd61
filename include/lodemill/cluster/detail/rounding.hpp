#pragma once

#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// The step to which each column was rounded, or 0 if it has no regular one, or is too fine to
/// matter for so many `rows`.
inline std::vector<double> rounding_steps(const DataSummary& summary, Index rows) {
  const Index width = std::ssize(summary.columns);
  std::vector<double> steps(width);
  for (Index column = 0; column < width; ++column) {
    std::vector<double> values;
    for (Index i = column; i < std::ssize(summary.sample); i += width) {
      if (!std::isnan(summary.sample[i])) values.push_back(summary.sample[i]);
    }
    std::ranges::sort(values);
    std::vector<double> gaps;
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (!differ_by_rounding(values[i - 1], values[i])) gaps.push_back(values[i] - values[i - 1]);
    }
    const bool few = width == 1 || 4 * gaps.size() < 3 * values.size();
    if (gaps.size() < 3 || !few || 4 * std::ssize(gaps) >= rows) continue;
    const double least = std::ranges::min(gaps);
    if (nth_smallest(gaps, gaps.size() / 2) < 1.01 * least) steps[column] = least;
  }
  return steps;
}

/// The rows with each rounded value spread evenly over its step, so that the gaps between steps are
/// no valleys. The random numbers follow from a row's values, so equal rows stay equal.
inline Features spread_over_steps(const Features& x, std::span<const double> steps, int threads) {
  const auto hashes = row_hashes(x, x.width(), threads);
  std::vector<Values> columns;
  for (Index column = 0; column < x.width(); ++column) {
    std::vector<double> values(steps[column] > 0 ? x.rows() : 0);
    for (Index row = 0; row < std::ssize(values); ++row)
      values[row] = x(row, column) + steps[column] * Random{hashes[row], column}.uniform(-0.5, 0.5);
    columns.push_back(steps[column] > 0 ? Values{std::move(values)} : x.column(column));
  }
  return Features{std::move(columns)};
}

}  // namespace lodemill::detail
