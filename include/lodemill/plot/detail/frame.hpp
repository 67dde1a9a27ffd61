#pragma once

#include "lodemill/plot/detail/axis.hpp"

namespace lodemill::detail {

/// The axes of a plot, and the transform from data to picture coordinates.
struct Frame {
  static constexpr Point corner{80, 20};

  /// A square that is just large enough for `points`.
  static Frame around(std::span<const Point> points) {
    return {Axis::around(points, &Point::x), Axis::around(points, &Point::y), {520, 520}};
  }

  [[nodiscard]] Point to_picture(Point data) const {
    return place(x.fraction(data.x), y.fraction(data.y));
  }

  /// The picture coordinates at fractions of the frame's width and height, from its lower left.
  [[nodiscard]] Point place(double right, double up) const {
    return {corner.x + size.x * right, corner.y + size.y * (1 - up)};
  }

  /// The data coordinates at those fractions.
  [[nodiscard]] Point at(double right, double up) const { return {x.at(right), y.at(up)}; }

  /// The upper left corner of the room for a legend.
  [[nodiscard]] Point beside() const { return {corner.x + size.x + 20, corner.y}; }

  void draw_axes(Svg& svg, std::string_view x_name, std::string_view y_name) const {
    svg.box(corner, size, "fill:none;stroke:#555");
    draw_x_axis(svg, x, place(0, 0), size.x, shorten(x_name, 60));
    draw_y_axis(svg, y, place(0, 0), size.y, shorten(y_name, 60));
  }

  Axis x;
  Axis y;
  Point size;
};

}  // namespace lodemill::detail
