#pragma once

#include <limits>

#include "lodemill/plot/detail/number_label.hpp"
#include "lodemill/plot/detail/svg.hpp"

namespace lodemill::detail {

struct Tick {
  double value;
  std::string label;
};

/// A range of values, and their places along a line.
class Axis {
 public:
  /// `integer` is linear, with ticks at whole numbers only. `logarithmic` needs positive values.
  enum class Scale { linear, integer, logarithmic };

  /// From `low` to `high`, which are finite, and a `margin` of that length further at either end. A
  /// range that is no more than rounding error is widened around its value.
  Axis(double low, double high, double margin = 0, Scale scale = Scale::linear)
      : scale_{scale}, low_{position(low)}, high_{position(high)} {
    const double size = std::max({std::abs(low_), std::abs(high_), is_logarithmic() ? 1.0 : 0.0});
    const double half = high_ / 2 - low_ / 2;
    const double extra = half > std::max(1e-13 * size, 1e-300) ? 2 * margin * half
                         : size > 1e-290 && !is_logarithmic()  ? size / 10
                                                               : 0.6;
    low_ = std::clamp(low_ - extra, -limit, std::nextafter(limit, 0.0));
    high_ = std::clamp(high_ + extra, std::nextafter(low_, limit), limit);
  }

  /// Covers one coordinate of finite `points`, with a margin of 5%.
  static Axis around(std::span<const Point> points, double Point::*coordinate,
                     Scale scale = Scale::linear) {
    if (points.empty()) return {0, 1};
    const auto [least, most] = std::ranges::minmax(points, {}, coordinate);
    return {least.*coordinate, most.*coordinate, 0.05, scale};
  }

  /// 0 at the low end and 1 at the high end. Halving keeps the differences finite.
  [[nodiscard]] double fraction(double value) const {
    return (position(value) / 2 - low_ / 2) / (high_ / 2 - low_ / 2);
  }

  /// The inverse of `fraction`.
  [[nodiscard]] double at(double part) const {
    const double place = std::lerp(low_, high_, part);
    return is_logarithmic() ? std::min(std::pow(10.0, place), limit) : place;
  }

  /// At most `intervals` + 1 round values, in rising order.
  [[nodiscard]] std::vector<Tick> ticks(int intervals) const {
    if (!is_logarithmic() || high_ - low_ < 1) return even_ticks(intervals);
    const bool subdivides = 3 * (high_ - low_) <= intervals;
    const auto stride = static_cast<int>(std::ceil((high_ - low_) / intervals));
    std::vector<Tick> result;
    for (auto power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const double factor : {1.0, 2.0, 3.0, 5.0}) {
        if (factor == 3 && 5 * (high_ - low_) > intervals) continue;
        const double value = factor * std::pow(10.0, power);
        if (power % stride != 0 || (factor > 1 && !subdivides) || !contains(value)) continue;
        const bool is_plain = subdivides || (low_ > -5 && high_ < 6);
        result.push_back({value, is_plain ? number_label(value) : power_of_ten_label(power)});
      }
    }
    return result;
  }

 private:
  static constexpr double limit = std::numeric_limits<double>::max();

  [[nodiscard]] bool is_logarithmic() const { return scale_ == Scale::logarithmic; }
  [[nodiscard]] bool contains(double value) const {
    return std::abs(fraction(value) - 0.5) < 0.5 + 1e-9;
  }
  [[nodiscard]] double position(double value) const {
    return is_logarithmic() ? std::log10(value) : value;
  }

  /// The multiples of a step that is 1, 2 or 5 times a power of ten.
  [[nodiscard]] std::vector<Tick> even_ticks(int intervals) const {
    const double least =
        std::max(at(1) / intervals - at(0) / intervals, scale_ == Scale::integer ? 1.0 : 1e-305);
    const double power = std::pow(10.0, std::floor(std::log10(least)));
    const double ratio = least / power * (1 - 1e-9);
    const double step = power * (ratio > 5 ? 10 : ratio > 2 ? 5 : ratio > 1 ? 2 : 1);
    const double first = std::ceil(at(0) / step - 1e-9);
    std::vector<Tick> result;
    for (int i = 0; i <= intervals; ++i) {
      const double value = (first + i) * step;
      // Fifteen digits tell the ticks apart, and drop the rounding error of the product.
      if (contains(value)) result.push_back({value, number_label(value, 15)});
    }
    return result;
  }

  Scale scale_;
  double low_;  // The logarithm, on that scale.
  double high_;
};

/// The most ticks whose labels fit side by side in `length`, but two if at all possible.
inline std::vector<Tick> ticks_that_fit(const Axis& axis, double length) {
  auto ticks = axis.ticks(10);
  const auto collide = [&](const Tick& left, const Tick& right) {
    return length * (axis.fraction(right.value) - axis.fraction(left.value)) <
           std::max(30.0, 12 + (Svg::width_of(left.label) + Svg::width_of(right.label)) / 2);
  };
  for (int intervals = 9; std::ranges::adjacent_find(ticks, collide) != ticks.end(); --intervals) {
    auto fewer = axis.ticks(std::max(intervals, 1));
    if (intervals < 1 || fewer.size() < 2) return {ticks.front(), ticks.back()};
    ticks = std::move(fewer);
  }
  return ticks;
}

/// Draws the ticks and the `name` below a horizontal line that begins at `start`.
inline void draw_x_axis(Svg& svg, const Axis& axis, Point start, double length,
                        std::string_view name) {
  for (const Tick& tick : ticks_that_fit(axis, length)) {
    const double x = start.x + length * axis.fraction(tick.value);
    svg.line({x, start.y}, {x, start.y + 4}, "stroke:#555");
    svg.text({x, start.y + 17}, tick.label, {.anchor = Anchor::middle});
  }
  svg.text({start.x + length / 2, start.y + 35}, name, {.anchor = Anchor::middle});
}

/// Draws the ticks and the `name` left of a vertical line that rises from `start`.
inline void draw_y_axis(Svg& svg, const Axis& axis, Point start, double length,
                        std::string_view name) {
  double widest = 0;
  for (const Tick& tick : axis.ticks(9)) {
    const double y = start.y - length * axis.fraction(tick.value);
    svg.line({start.x - 4, y}, {start.x, y}, "stroke:#555");
    svg.text({start.x - 7, y + 4}, tick.label, {.anchor = Anchor::end});
    widest = std::max(widest, Svg::width_of(tick.label));
  }
  svg.text({start.x - widest - 17, start.y - length / 2}, name,
           {.anchor = Anchor::middle, .vertical = true});
}

}  // namespace lodemill::detail
