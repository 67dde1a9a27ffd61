#pragma once

#include "lodemill/plot/detail/axis.hpp"
#include "lodemill/plot/detail/colours.hpp"

namespace lodemill::detail {

/// Turns values into colours, and draws the key to them.
struct ColourBar {
  [[nodiscard]] std::string colour(double value) const {
    return colour_at(map, axis.fraction(value));
  }

  /// Draws a horizontal bar above its ticks and `name`. It is made of boxes: a gradient needs an
  /// id, which would clash among the pictures of one web page.
  void draw(Svg& svg, Point corner, double length, std::string_view name) const {
    constexpr int boxes = 40;
    constexpr double height = 10;
    for (int i = 0; i < boxes; ++i) {
      const double left = length * i / boxes;
      svg.box({corner.x + left, corner.y}, {std::min(length / boxes + 1, length - left), height},
              concat("fill:", colour_at(map, (i + 0.5) / boxes)));
    }
    svg.box(corner, {length, height}, "fill:none;stroke:#555;stroke-width:.5");
    for (const int end : {0, 1}) {
      if (!clips[end]) continue;
      const double x = corner.x + end * length;
      svg.line(std::array{Point{x, corner.y}, Point{x + (2 * end - 1) * 8, corner.y + height / 2},
                          Point{x, corner.y + height}},
               concat("stroke:#555;stroke-width:.5;fill:", colour_at(map, end)));
    }
    draw_x_axis(svg, axis, {corner.x, corner.y + height}, length, name);
  }

  ColourMap map;
  Axis axis;
  /// Whether values lie beyond the low and the high end, which are then drawn as arrowheads.
  std::array<bool, 2> clips = {};
};

}  // namespace lodemill::detail
