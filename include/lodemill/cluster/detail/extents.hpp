#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/cluster/density.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/training/detail/sample_rows.hpp"

namespace lodemill::detail {

/// Where the bulk of a column lies. A few far values move none of it.
struct ColumnExtent {
  bool mostly_constant = false;
  double spread = 0;  ///< The deviation without far values; 0 for a constant column.
  Bounds range = {};  ///< The least and the greatest value that is not far.
};

/// The extent of each column. A value is far if it lies outside the middle nine tenths of the
/// values by over twice their span. Collective.
inline std::vector<ColumnExtent> column_extents(const Communicator& ranks, const Features& x,
                                                Index first_row, Index rows) {
  const auto sample = sample_rows(ranks, x, x.width(), first_row, rows, 4096);
  const Index size = std::ssize(sample.all()) / x.width();
  std::vector<ColumnExtent> extents(x.width());
  std::vector<double> lows(x.width(), HUGE_VAL);
  std::vector<double> highs(x.width(), -HUGE_VAL);
  for (Index column = 0; column < x.width(); ++column) {
    std::vector<double> values(size);
    for (Index i = 0; i < size; ++i) values[i] = sample.all()[i * x.width() + column];
    std::ranges::sort(values);
    const double low = values[size / 20];
    const double high = values[size - 1 - size / 20];
    const double reach = low < high ? 2 * (high - low) : HUGE_VAL;
    const auto near = [&](double value) { return value >= low - reach && value <= high + reach; };
    for (Index row = 0; row < x.rows(); ++row) {
      const double value = x(row, column) + 0.0;  // Never -0, which is as low as 0.
      if (!near(value)) continue;
      lows[column] = std::min(lows[column], value);
      highs[column] = std::max(highs[column], value);
    }
    extents[column].mostly_constant = low == high;
    std::erase_if(values, [&](double value) { return !near(value); });
    double mean = 0;
    for (const double value : values)
      mean += (value - values[0]) / static_cast<double>(values.size());
    double squares = 0;
    for (const double value : values)
      squares += (value - values[0] - mean) * (value - values[0] - mean);
    extents[column].spread = std::sqrt(squares / static_cast<double>(values.size()));
  }
  all_reduce<Minimum>(ranks, lows);
  all_reduce<Maximum>(ranks, highs);
  for (Index column = 0; column < x.width(); ++column) {
    auto& extent = extents[column];
    extent.range = {lows[column], highs[column]};
    if (extent.spread == 0) extent.spread = highs[column] - lows[column];
  }
  return extents;
}

/// A box for the grid. The hats vanish at its border, so the rows keep a margin from that.
inline std::vector<Bounds> bounds_around(std::span<const ColumnExtent> extents) {
  std::vector<Bounds> bounds;
  for (const auto& extent : extents) bounds.push_back(extent.range);
  const auto columns = varying(bounds);
  const double margin = std::min(0.1, 0.3 / static_cast<double>(columns.size()));
  for (const Index column : columns) {
    const auto [low, high] = bounds[column];
    const double room = std::max((high - low) * margin / (1 - 2 * margin), std::abs(low) * 1e-15);
    bounds[column] = {low - room, high + room};
  }
  // A grid needs one dimension, even if all rows are equal.
  const double room = std::max(1.0, std::abs(bounds[0].low)) / 2;
  if (columns.empty()) bounds[0] = {bounds[0].low - room, bounds[0].high + room};
  return bounds;
}

/// How many of all ranks' rows lie on or beyond the bounds. Collective.
inline Index rows_outside(const Communicator& ranks, const Features& x,
                          std::span<const Bounds> bounds) {
  Index outside = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    Index column = 0;
    while (column < x.width() && x(row, column) > bounds[column].low &&
           x(row, column) < bounds[column].high)
      ++column;
    outside += Index{column < x.width()};
  }
  return all_reduce<Sum>(ranks, outside);
}

/// A warning if distances are nearly blind to some column, or "".
inline std::string scale_warning(std::span<const ColumnExtent> extents, const Schema& schema) {
  const auto widest = std::ranges::max_element(
      extents, {}, [](const ColumnExtent& e) { return e.mostly_constant ? 0 : e.spread; });
  const auto narrowest = std::ranges::min_element(
      extents, {}, [](const ColumnExtent& e) { return e.mostly_constant ? HUGE_VAL : e.spread; });
  if (widest->mostly_constant || widest->spread <= 30 * narrowest->spread) return "";
  return concat("column ", quote(schema.name(widest - extents.begin())), " spreads ",
                std::round(widest->spread / narrowest->spread), " times as widely as ",
                quote(schema.name(narrowest - extents.begin())),
                ", so distances hardly see the latter; set `standardize` to even them");
}

}  // namespace lodemill::detail
