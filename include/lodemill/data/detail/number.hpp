#pragma once

#include <charconv>
#include <system_error>

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

constexpr bool is_digit(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }

/// Reads a plain decimal of up to 15 digits at `cursor`, and returns its end, or null for any other
/// text. The digits and the power of ten are exact doubles, so one division rounds correctly
/// (Clinger, 1990). Most numbers in data files are of this kind.
inline const char* scan_short_decimal(const char* cursor, const char* end, double& value,
                                      char point = '.') {
  static constexpr std::array<double, 16> powers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const bool negative = cursor != end && *cursor == '-';
  cursor += int{negative};
  std::uint64_t digits = 0;
  const auto scan_digits = [&] {
    const char* const first = cursor;
    for (; cursor != end && is_digit(*cursor); ++cursor) digits = 10 * digits + (*cursor - '0');
    return cursor - first;
  };
  const auto whole = scan_digits();
  std::ptrdiff_t decimals = 0;
  if (cursor != end && *cursor == point) {
    ++cursor;
    decimals = scan_digits();
  }
  if (whole + decimals == 0 || whole + decimals > 15) return nullptr;
  const auto mantissa = static_cast<std::int64_t>(digits);
  // A branch on the sign would be mispredicted for half of the numbers.
  value = static_cast<double>((mantissa ^ -std::int64_t{negative}) + std::int64_t{negative}) /
          powers[decimals];
  return cursor;
}

constexpr std::string_view without_plus(std::string_view text) {
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

/// The integer that all of `text` spells.
template <std::integral Number>
std::optional<Number> parse_integer(std::string_view text) {
  text = without_plus(text);
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
  return value;
}

/// The finite number that all of `text` spells in C's notation. Underflow gives zero.
inline std::optional<double> parse_c_number(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return {};
  if (error == std::errc::result_out_of_range) {
    const auto mark = text.find_first_of("eE");
    if (mark != std::string_view::npos && text[mark + 1] == '-') return 0.0;
  }
  if (error != std::errc{} || !std::isfinite(value)) return {};
  return value;
}

/// As `parse_c_number`, but also in Fortran's notation: `1.0D+00`, or `1.0-100`, where a
/// third digit of the exponent has taken the letter's place. `3d6` and `10-100` are not numbers.
inline std::optional<double> parse_number(std::string_view text) {
  if (const auto value = parse_c_number(text)) return value;
  const auto mark = text.find_first_not_of("0123456789.", 1);
  if (mark == std::string_view::npos) return {};
  const auto mantissa = text.substr(0, mark);
  const bool has_letter = text[mark] == 'D' || text[mark] == 'd';
  const auto exponent = text.substr(mark + int{has_letter});
  const bool has_point = mantissa.find('.') != std::string_view::npos;
  const bool has_sign = exponent.starts_with('+') || exponent.starts_with('-');
  const bool fortran = has_letter
                           ? has_point || has_sign
                           : has_point && has_sign && exponent.size() == 4 && exponent[1] != '0';
  return fortran ? parse_c_number(std::string{mantissa}.append("e").append(exponent))
                 : std::nullopt;
}

/// A number with a few significant digits.
inline std::string rounded_text(double value, int digits) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::general, digits).ptr};
}

}  // namespace lodemill::detail
