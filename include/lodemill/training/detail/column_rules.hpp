#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Whether `low` and `high` are one number, up to the rounding of the arithmetic that made them:
/// 2^-45 of their size, or 2^-22 if both are floats with several digits after the point.
inline bool differ_by_rounding(double low, double high) {
  const double size = std::max(std::abs(low), std::abs(high));
  const bool floats =
      size < 0x1p16 && low == static_cast<float>(low) && high == static_cast<float>(high);
  return std::abs(high - low) <= size * (floats ? 0x1p-22 : 0x1p-45);
}

/// Whether a value is -99, -999 and so on, by which many programs mean "missing".
inline bool is_minus_nines(double value) {
  double nines = -99;
  while (nines > value && nines > -999'999'999) nines = 10 * nines - 9;
  return nines == value;
}

/// The two lowest and the two highest different values of a column.
struct Extremes {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double next_low = HUGE_VAL;
  double next_high = -HUGE_VAL;

  /// Fewer values do not show what is usual.
  static constexpr Index min_values = 50;

  void add(double value) {
    if (value < next_low && value != low)
      std::tie(low, next_low) = std::pair{std::min(low, value), std::max(low, value)};
    if (value > next_high && value != high)
      std::tie(next_high, high) = std::pair{std::min(high, value), std::max(high, value)};
  }

  /// A value that may stand for "missing", however often it occurs: one that lies over 10 times the
  /// range of all others away from them, or negative nines that no other value comes near.
  [[nodiscard]] std::optional<double> marker() const {
    if (!(next_low < high) || differ_by_rounding(next_low, high) ||
        differ_by_rounding(low, next_high))
      return {};
    if (low != 0 &&
        (next_low - low > 10 * (high - next_low) || (is_minus_nines(low) && next_low > low / 2)))
      return low;
    if (high != 0 && high - next_high > 10 * (next_high - low)) return high;
    return {};
  }
};

inline std::string marker_warning(const std::string& column, double value) {
  return concat(
      "column ", quote(column), " has the value ", value,
      ", far from all others; if that marks a missing value, name it in `missing_values`");
}

}  // namespace lodemill::detail
