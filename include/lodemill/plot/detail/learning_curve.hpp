#pragma once

#include "lodemill/plot/detail/frame.hpp"

namespace lodemill::detail {

/// Draws the losses after each `step`, such as an epoch, in a `Frame`.
inline void draw_learning(Svg& svg, std::span<const double> losses,
                          std::span<const double> validation_losses, std::string_view step) {
  std::vector<Point> all{{0, 0}};
  std::array<std::vector<Point>, 2> curves;
  for (const Index which : {0, 1}) {
    const auto values = which == 0 ? losses : validation_losses;
    const Index stride = ceil_div(std::ssize(values) + 1, 2000);
    for (Index i = 0; i < std::ssize(values); i += stride)
      all.push_back(curves[which].emplace_back(Point{static_cast<double>(i + 1), values[i]}));
  }
  const Frame frame{all};
  for (const Index which : {0, 1}) {
    if (curves[which].empty()) continue;
    const std::string colour{class_colour(which)};
    const auto last = rounded_text((which == 0 ? losses : validation_losses).back(), 3);
    Frame::draw_key(svg, which, "fill:" + colour,
                    (which == 0 ? "training, " : "validation, ") + last);
    for (Point& point : curves[which]) point = frame.to_picture(point);
    svg.line(curves[which], "stroke-width:2;stroke:" + colour);
    svg.circle(curves[which].back(), 3, "fill:" + colour);
  }
  frame.draw_axes(svg, step, "loss");
}

}  // namespace lodemill::detail
