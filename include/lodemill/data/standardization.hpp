#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {
namespace detail {

inline bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace detail

/// Takes each column's offset from its values, and multiplies them by its scale.
struct Standardization {
  std::vector<double> offsets = {};
  std::vector<double> scales = {};

  /// One that changes nothing.
  static Standardization none(Index columns) {
    return {std::vector<double>(columns), std::vector<double>(columns, 1)};
  }

  double operator()(Index column, double value) const {
    return (value - offsets[column]) * scales[column];
  }
  [[nodiscard]] double undo(Index column, double value) const {
    return value / scales[column] + offsets[column];
  }

  void check(Index columns) const {
    if (std::ssize(offsets) != columns || std::ssize(scales) != columns ||
        !detail::all_finite(offsets) || !std::ranges::all_of(scales, [](double scale) {
          return scale > 0 && std::isfinite(scale);
        })) {
      detail::fail("each of ", columns, " columns needs a finite offset, and a scale above 0");
    }
  }

  [[nodiscard]] Json to_json() const { return {{"offsets", offsets}, {"scales", scales}}; }
  static Standardization from_json(const Json& json) {
    return {json.at("offsets"), json.at("scales")};
  }

  friend bool operator==(const Standardization&, const Standardization&) = default;
};

}  // namespace lodemill
