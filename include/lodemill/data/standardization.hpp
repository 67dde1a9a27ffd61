#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// Maps a value x of each column to (x - offset) * scale.
struct Standardization {
  std::vector<double> offsets = {};
  std::vector<double> scales = {};

  /// The identity.
  static Standardization none(Index columns) {
    return {std::vector<double>(columns), std::vector<double>(columns, 1)};
  }

  /// A column beyond the last stays as it is.
  double operator()(Index column, double value) const {
    return column < std::ssize(scales) ? (value - offsets[column]) * scales[column] : value;
  }
  [[nodiscard]] double offset(Index column) const {
    return column < std::ssize(offsets) ? offsets[column] : 0;
  }
  [[nodiscard]] double scale(Index column) const {
    return column < std::ssize(scales) ? scales[column] : 1;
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

  friend bool operator==(const Standardization&, const Standardization&) = default;
};

}  // namespace lodemill
