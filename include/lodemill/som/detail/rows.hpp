#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "lodemill/data/detail/conform.hpp"

namespace lodemill::detail {

inline constexpr double max_map_value = 1e100;

/// Writes some `rows` of `x` one after another, each value times its column's scale. Sparse rows
/// become dense, and lose the features that have no scale.
inline void copy_scaled(const Features& x, Range rows, std::span<const double> scales,
                        double* values) {
  const Index width = std::ssize(scales);
  if (x.sparse() != nullptr || x.width() < width) std::fill_n(values, rows.size() * width, 0);
  x.for_each(rows, [=](Index row, Index column, double value) {
    if (column < width) values[(row - rows.begin) * width + column] = value * scales[column];
  });
}

/// Returns whether any value is missing. Throws on one that is too large.
inline bool has_gaps(const Features& x, const Schema& schema) {
  bool gaps = false;
  x.for_each({0, x.rows()}, [&](Index /*row*/, Index column, double value) {
    if (std::abs(value) <= max_map_value || column >= schema.width) return;
    if (!std::isnan(value))
      fail("column ", quote(schema.name(column)), ": ", value, " is beyond the limit of 1e100");
    gaps = true;
  });
  return gaps;
}

}  // namespace lodemill::detail
