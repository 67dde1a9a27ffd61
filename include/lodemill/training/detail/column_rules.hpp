#pragma once

#include <charconv>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Whether a value is 0, or what rounding leaves of 0 in a sum of ordinary numbers: a few units in
/// their last place, and so below 1e-12 with at most 5 significant bits, perhaps printed short.
inline bool is_residue(double value) {
  if (std::abs(value) > 1e-12 || std::abs(value) < 1e-24) return value == 0;
  const double bits = std::scalbn(value, 4 - std::ilogb(value));
  return std::abs(bits - std::round(bits)) < 2e-4;
}

/// Whether `low` and `high` are one number, up to the rounding of the arithmetic that made them:
/// 2^-45 of their size, or 2^-22 if both are floats with several digits after the point.
inline bool differ_by_rounding(double low, double high) {
  const double size = std::max(std::abs(low), std::abs(high));
  if (std::abs(high - low) <= size * 0x1p-45 || (is_residue(low) && is_residue(high))) return true;
  // A float is printed with up to 9 digits.
  const auto is_float = [](double value) {
    std::array<char, 32> text{};
    double printed = 0;
    std::from_chars(
        text.data(),
        std::to_chars(text.begin(), text.end(), value, std::chars_format::general, 9).ptr, printed);
    return value == static_cast<float>(value) || value == printed;
  };
  return size < 0x1p16 && std::abs(high - low) <= size * 0x1p-22 && is_float(low) && is_float(high);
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

  /// The minimum number of values from which `marker` is reliable.
  static constexpr Index min_values = 50;

  void add(double value) {
    if (value < next_low && value != low)
      std::tie(low, next_low) = std::pair{std::min(low, value), std::max(low, value)};
    if (value > next_high && value != high)
      std::tie(next_high, high) = std::pair{std::min(high, value), std::max(high, value)};
  }

  /// A value that may stand for "missing", however often it occurs: a round one that lies over 10
  /// times the range of all others away from them, or negative nines that no other value comes
  /// near.
  [[nodiscard]] std::optional<double> marker() const {
    const auto is_round = [](double value) {
      return value != 0 && std::round(20 * value) == 20 * value;
    };
    if (!(next_low < high) || differ_by_rounding(next_low, high) ||
        differ_by_rounding(low, next_high))
      return {};
    if (is_round(low) &&
        (next_low - low > 10 * (high - next_low) || (is_minus_nines(low) && next_low > low / 2)))
      return low;
    if (is_round(high) && high - next_high > 10 * (next_high - low)) return high;
    return {};
  }
};

inline std::string marker_warning(const std::string& column, double value) {
  return concat(
      "column ", quote(column), " has the value ", value,
      ", far from all others; if that marks a missing value, name it in `missing_values`");
}

}  // namespace lodemill::detail
