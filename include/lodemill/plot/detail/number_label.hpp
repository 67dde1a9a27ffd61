#pragma once

#include <charconv>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// A power of ten with a raised exponent.
inline std::string power_of_ten_label(int exponent) {
  static constexpr std::array<std::string_view, 10> raised = {"⁰", "¹", "²", "³", "⁴",
                                                              "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char digit : concat(exponent)) text += digit == '-' ? "⁻" : raised[digit - '0'];
  return text;
}

/// A number as a paper prints it, to at most 17 significant `digits`: 0.25, −1200 or 4.2×10⁻⁹.
inline std::string number_label(double value, int digits = 3) {
  if (std::isnan(value)) return "NaN";
  if (value == 0) return "0";
  const std::string_view sign = value < 0 ? "−" : "";
  if (std::isinf(value)) return concat(sign, "∞");

  std::array<char, 32> text{};
  char* const end = std::to_chars(text.data(), text.data() + text.size(), std::abs(value),
                                  std::chars_format::scientific, digits - 1)
                        .ptr;
  char* const mark = std::find(text.data(), end, 'e');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  std::string figures{text.data(), mark};
  std::erase(figures, '.');
  figures.resize(figures.find_last_not_of('0') + 1);

  const auto with_point_after = [&](std::size_t whole) {
    return figures.size() <= whole ? concat(figures, std::string(whole - figures.size(), '0'))
                                   : concat(figures.substr(0, whole), '.', figures.substr(whole));
  };
  if (exponent < -4 || exponent >= std::max<Index>(6, std::ssize(figures) + 2)) {
    return concat(sign, figures == "1" ? "" : concat(with_point_after(1), "×"),
                  power_of_ten_label(exponent));
  }
  if (exponent < 0) return concat(sign, "0.", std::string(-exponent - 1, '0'), figures);
  return concat(sign, with_point_after(exponent + 1));
}

}  // namespace lodemill::detail
