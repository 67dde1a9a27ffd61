#pragma once

#include <numbers>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Red, green and blue, from 0 to 255.
using Rgb = std::array<double, 3>;

inline std::string hex_colour(const Rgb& colour) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "#";
  for (const double channel : colour) {
    const long byte = std::lround(std::clamp(channel, 0.0, 255.0));
    text += concat(digits[byte / 16], digits[byte % 16]);
  }
  return text;
}

/// How many of the `class_colour`s a reader can tell apart. Beyond them, a picture names its marks.
inline constexpr Index distinct_colours = 12;

/// A colour for each class or cluster. The first seven are Okabe and Ito's, which colour-blind
/// readers tell apart. Past the `distinct_colours`, the hue turns by the golden angle, and the
/// lightness and chroma step by other irrational amounts, so that there is no cycle.
inline std::string class_colour(Index index) {
  static constexpr std::array<std::string_view, distinct_colours> colours = {
      "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
      "#f0e442", "#7f3c8d", "#80ba5a", "#8c564b", "#e73f74", "#4b4b8f"};
  if (index < distinct_colours) return std::string{colours[index]};
  using namespace std::numbers;
  const auto phase = [&](double step) { return std::fmod(static_cast<double>(index) * step, 1.0); };
  const double lightness = 95 + 80 * phase(sqrt2);
  const double chroma = 60 + 35 * phase(sqrt3);
  const auto channel = [&](double third) {
    return lightness + chroma * std::cos(2 * pi * (phase(phi) + third / 3));
  };
  return hex_colour({channel(0), channel(1), channel(2)});
}

/// The colours at even steps from 0 to 1.
using ColourMap = std::span<const Rgb>;

/// For a background to coloured dots.
inline constexpr std::array<Rgb, 2> light_greys = {{{255, 255, 255}, {147, 147, 147}}};
inline constexpr std::array<Rgb, 2> greys = {{{248, 248, 248}, {45, 45, 45}}};

/// Van der Walt and Smith's perceptually uniform map.
inline constexpr std::array<Rgb, 9> viridis = {{{68, 1, 84},
                                                {71, 45, 123},
                                                {59, 82, 139},
                                                {44, 114, 142},
                                                {33, 145, 140},
                                                {40, 174, 128},
                                                {94, 201, 98},
                                                {173, 220, 48},
                                                {253, 231, 37}}};

/// For signed values, with zero in the middle.
inline constexpr std::array<Rgb, 3> orange_to_blue = {
    {{213, 94, 0}, {247, 247, 247}, {0, 114, 178}}};

/// The colour at `fraction` of a map. Fractions outside [0, 1] get the colours of its ends.
inline std::string colour_at(ColourMap map, double fraction) {
  const double place =
      (fraction > 0 ? std::min(fraction, 1.0) : 0) * static_cast<double>(map.size() - 1);
  const auto below = std::min(static_cast<std::size_t>(place), map.size() - 2);
  const auto channel = [&](std::size_t i) {
    return std::lerp(map[below][i], map[below + 1][i], place - static_cast<double>(below));
  };
  return hex_colour({channel(0), channel(1), channel(2)});
}

}  // namespace lodemill::detail
