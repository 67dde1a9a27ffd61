#pragma once

#include "lodemill/data/detail/number.hpp"
#include "lodemill/plot/detail/svg.hpp"

namespace lodemill::detail {

/// The axes of a scatter plot, and the transform from data to picture coordinates.
class Frame {
 public:
  static constexpr Point corner{80, 20};
  static constexpr double side = 520;

  /// Just large enough for `points`.
  explicit Frame(std::span<const Point> points)
      : x_{axis(points, &Point::x)}, y_{axis(points, &Point::y)} {}

  /// A picture with room for the frame, its labels and a legend.
  static Svg picture() { return {corner.x + side + 230, corner.y + side + 50}; }

  [[nodiscard]] Point to_picture(Point data) const {
    return {corner.x + side * (data.x - x_.low) / x_.length,
            corner.y + side * (1 - (data.y - y_.low) / y_.length)};
  }

  /// The data coordinates at fractions of the frame's width and height, from its lower left.
  [[nodiscard]] Point at(double right, double up) const {
    return {x_.low + right * x_.length, y_.low + up * y_.length};
  }

  void draw_axes(Svg& svg, std::string_view x_name, std::string_view y_name) const {
    svg.box(corner, {side, side}, "fill:none;stroke:#555");
    for_each_tick(x_, [&](double value, const std::string& text) {
      svg.text({to_picture({value, 0}).x - Svg::width_of(text) / 2, corner.y + side + 16}, text,
               "fill:#555");
    });
    for_each_tick(y_, [&](double value, const std::string& text) {
      svg.text({corner.x - 6 - Svg::width_of(text), to_picture({0, value}).y + 4}, text,
               "fill:#555");
    });
    svg.text({corner.x + (side - Svg::width_of(x_name)) / 2, corner.y + side + 38}, x_name);
    svg.text({corner.x, corner.y - 6}, y_name);
  }

  /// Where line `i` of the legend starts.
  static Point legend(Index i) {
    return {corner.x + side + 20, corner.y + 12 + 20 * static_cast<double>(i)};
  }

  /// Draws line `i` of the legend, as a dot in `style` and a name.
  static void draw_key(Svg& svg, Index i, std::string_view style, std::string_view name,
                       double radius = 5) {
    const auto [x, y] = legend(i);
    svg.circle({x + 10, y - 4}, radius, style);
    svg.text({x + 28, y}, name);
  }

 private:
  struct Axis {
    double low;
    double length;
  };

  static Axis axis(std::span<const Point> points, double Point::*coordinate) {
    if (points.empty()) return {0, 1};
    const auto [least, most] = std::ranges::minmax(points, {}, coordinate);
    const double span = most.*coordinate - least.*coordinate;
    const double length = std::isnormal(span) ? span : 1;
    return {least.*coordinate - length / 20, length * 1.1};
  }

  template <class Visit>
  static void for_each_tick(Axis axis, Visit visit) {
    const double power = std::pow(10, std::floor(std::log10(axis.length / 6)));
    const double fits = axis.length / 6 / power;
    const double step = power * (fits > 5 ? 10 : fits > 2 ? 5 : 2);
    for (int tick = 0; tick < 8; ++tick) {
      const double value = (std::ceil(axis.low / step) + tick) * step;
      if (value <= axis.low + axis.length) visit(value, rounded_text(value, 10));
    }
  }

  Axis x_;
  Axis y_;
};

}  // namespace lodemill::detail
