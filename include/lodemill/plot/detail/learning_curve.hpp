#pragma once

#include <optional>

#include "lodemill/plot/detail/frame.hpp"
#include "lodemill/plot/detail/legend.hpp"

namespace lodemill::detail {

/// The finite losses by epoch, from 1. A long run keeps its ends, and the least and the greatest
/// loss of each of 500 stretches, so that no spike is lost.
inline std::vector<Point> loss_curve(std::span<const double> losses) {
  std::vector<Point> all;
  for (Index i = 0; i < std::ssize(losses); ++i) {
    if (std::isfinite(losses[i])) all.push_back({static_cast<double>(i + 1), losses[i]});
  }
  if (all.size() <= 1000) return all;
  std::vector<Point> curve{all.front()};
  for (std::size_t i = 0; i < 500; ++i) {
    const auto [least, most] = std::ranges::minmax_element(
        all.data() + all.size() * i / 500, all.data() + all.size() * (i + 1) / 500, {}, &Point::y);
    curve.push_back(*std::min(least, most));
    curve.push_back(*std::max(least, most));
  }
  curve.push_back(all.back());
  return curve;
}

/// Draws the losses after each `step`, such as an epoch, and marks the one that is `kept`, counted
/// from 1. By default it marks the least validation loss, or else the last step. The axis is
/// logarithmic if all losses are positive.
inline void draw_learning(Svg& svg, std::span<const double> losses,
                          std::span<const double> validation_losses, std::string_view step,
                          std::optional<Index> kept) {
  const std::array curves{loss_curve(losses), loss_curve(validation_losses)};
  std::vector<Point> all = curves[0];
  all.insert(all.end(), curves[1].begin(), curves[1].end());
  const bool positive = !all.empty() && std::ranges::min(all, {}, &Point::y).y > 0;
  const auto steps = static_cast<double>(std::max(losses.size(), validation_losses.size()));
  const Frame frame{
      {0, std::max(steps, 1.0), 0.02, Axis::Scale::integer},
      Axis::around(all, &Point::y, positive ? Axis::Scale::logarithmic : Axis::Scale::linear),
      {460, 320}};

  const Index marked = kept.value_or(
      curves[1].empty() ? std::ssize(losses)
                        : static_cast<Index>(std::ranges::min(curves[1], {}, &Point::y).x));
  Legend legend;
  if (marked > 0 && static_cast<double>(marked) <= steps) {
    constexpr const char* dashes = "stroke:#555;stroke-dasharray:4 3";
    const double right = frame.x.fraction(static_cast<double>(marked));
    svg.line(frame.place(right, 0), frame.place(right, 1), dashes);
    legend.add(Legend::Mark::line, dashes,
               concat(step, ' ', marked,
                      kept                ? ", kept"
                      : curves[1].empty() ? ", last"
                                          : ", best"));
  }
  for (const Index which : {0, 1}) {
    if (curves[which].empty()) continue;
    const auto values = which == 0 ? losses : validation_losses;
    const std::string style = concat("stroke-width:1.5;stroke:", class_colour(which));
    std::vector<Point> line;
    for (const Point point : curves[which]) line.push_back(frame.to_picture(point));
    svg.line(line, style);
    std::string name = which == 0 ? "training" : "validation";
    if (marked > 0 && marked <= std::ssize(values) && std::isfinite(values[marked - 1])) {
      svg.circle(frame.to_picture({static_cast<double>(marked), values[marked - 1]}), 3.5,
                 concat("fill:", class_colour(which)));
      name += concat(", ", number_label(values[marked - 1]));
    }
    legend.add(Legend::Mark::line, style, name);
  }
  if (kept == 0) legend.add_note(concat("no ", step, " is kept"));
  frame.draw_axes(svg, step, positive ? "loss (log scale)" : "loss");
  legend.draw(svg, frame.beside(), frame.size.y);
}

}  // namespace lodemill::detail
