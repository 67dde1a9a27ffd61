#pragma once

#include "lodemill/plot/detail/axis.hpp"

namespace lodemill::detail {

struct Bar {
  std::string name;
  double value;
  std::string colour;
};

inline constexpr double bar_chart_width = 320;

/// Draws horizontal bars from zero, with their names left of `corner` and their values to the
/// right. Returns the height of the lower edge of the axis's name.
inline double draw_bars(Svg& svg, Point corner, std::span<const Bar> bars,
                        std::string_view axis_name) {
  constexpr double step = 18;
  double low = 0;
  double high = 0;
  for (const Bar& bar : bars) {
    low = std::min(low, bar.value);
    high = std::max(high, bar.value);
  }
  const Axis axis{low, low == high ? 1 : high, 0.02};
  const auto x_of = [&](double value) { return corner.x + bar_chart_width * axis.fraction(value); };
  double y = corner.y + 4;
  for (const Bar& bar : bars) {
    const double left = x_of(std::min(bar.value, 0.0));
    svg.text({corner.x - 6, y + 13}, bar.name, {.anchor = Anchor::end});
    svg.box({left, y + 2}, {x_of(std::max(bar.value, 0.0)) - left, step - 4},
            concat("fill:", bar.colour));
    svg.text({corner.x + bar_chart_width + 6, y + 13}, number_label(bar.value), note_style);
    y += step;
  }
  y += 4;
  svg.line({x_of(0), corner.y}, {x_of(0), y}, "stroke:#555;stroke-width:.5");
  svg.box(corner, {bar_chart_width, y - corner.y}, "fill:none;stroke:#555");
  draw_x_axis(svg, axis, {corner.x, y}, bar_chart_width, axis_name);
  return y + 38;
}

}  // namespace lodemill::detail
