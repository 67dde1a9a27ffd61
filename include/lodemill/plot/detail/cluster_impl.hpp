#pragma once

#include "lodemill/plot/cluster.hpp"
#include "lodemill/plot/detail/frame.hpp"

namespace lodemill {
namespace detail {

/// Shades the frame by the density of the two features, with the others integrated out.
inline void shade_density(Svg& svg, const Frame& frame, const Density& density,
                          std::array<Index, 2> features) {
  constexpr Index cells = 104;
  if (!density.bounds()[features[0]].is_valid() && !density.bounds()[features[1]].is_valid())
    return;
  const bool single = features[0] == features[1];
  const Density marginal =
      density.marginal(single ? std::vector{features[0]} : std::vector{features[0], features[1]});
  std::array<std::vector<double>, 2> places;
  for (Index cell = 0; cell < cells * cells; ++cell) {
    const Index up = cell / cells;
    const Point place = frame.at((static_cast<double>(cell % cells) + 0.5) / cells,
                                 (static_cast<double>(up) + 0.5) / cells);
    places[0].push_back(place.x);
    places[1].push_back(place.y);
  }
  if (features[0] > features[1]) std::swap(places[0], places[1]);
  const auto values = marginal(single ? columns(places[0]) : columns(places[0], places[1]));
  const double highest = std::ranges::max(values);
  const auto shade = [&](Index cell) {
    return values[cell] > 0 ? std::lround(12 * values[cell] / highest) : 0;
  };
  constexpr double side = Frame::side / cells;
  for (Index up = 0; up < cells; ++up) {
    for (Index start = 0, end = 1; start < cells; start = end++) {
      while (end < cells && shade(up * cells + end) == shade(up * cells + start)) ++end;
      const Index grey = 255 - 9 * shade(up * cells + start);
      if (grey == 255) continue;
      svg.box({Frame::corner.x + side * static_cast<double>(start),
               Frame::corner.y + Frame::side - side * static_cast<double>(up + 1)},
              {side * static_cast<double>(end - start), side},
              concat("shape-rendering:crispEdges;fill:rgb(", grey, ',', grey, ',', grey, ')'));
    }
  }
}

}  // namespace detail

LODEMILL_API std::string plot(const ClusterModel& model, const Sketch& sketch) {
  const detail::MaskedTraps masked;
  using detail::concat;
  using detail::Frame;
  using detail::Point;
  const auto [across, up] = sketch.features;
  const Range features{0, model.schema().width};
  if (!features.contains(across) || !features.contains(up))
    detail::fail("the model has only ", features.end, " features to draw");
  const bool has_density = model.density().grid_points() > 0;
  const Bounds x = has_density ? model.density().bounds()[across] : Bounds{-HUGE_VAL, HUGE_VAL};
  const Bounds y = has_density ? model.density().bounds()[up] : x;
  const auto inside = [&](Point p) {
    return p.x >= x.low && p.x <= x.high && p.y >= y.low && p.y <= y.high;
  };
  const auto colour = [](Label label) {
    return label == noise ? "#777" : detail::class_colour(label);
  };
  std::vector<Point> points;
  for (const auto& dot : sketch.dots) {
    if (const Point point{dot.place[0], dot.place[1]}; inside(point)) points.push_back(point);
  }
  const Frame frame{points};
  auto svg = Frame::picture();
  if (has_density) detail::shade_density(svg, frame, model.density(), sketch.features);
  for (const auto& [x0, y0, x1, y1] : sketch.edges) {
    if (!inside({x0, y0}) || !inside({x1, y1})) continue;
    svg.line(std::array{frame.to_picture({x0, y0}), frame.to_picture({x1, y1})},
             "stroke:#333;stroke-width:.3");
  }
  for (const auto& [place, label] : sketch.dots) {
    if (!inside({place[0], place[1]})) continue;
    svg.circle(frame.to_picture({place[0], place[1]}), label == noise ? 1 : 2,
               concat("fill:", colour(label)));
  }
  for (Label label = noise; label < std::min<Label>(std::ssize(model.sizes()), 24); ++label) {
    const auto name = label == noise ? "noise" : concat(label, ": ", model.sizes()[label], " rows");
    Frame::draw_key(svg, label + 1, concat("fill:", colour(label)), name, label == noise ? 2 : 5);
  }
  frame.draw_axes(svg, shorten(model.schema().name(across), 60),
                  shorten(model.schema().name(up), 60));
  return svg.finish();
}

LODEMILL_API std::string plot(const ClusterModel& model) {
  const detail::MaskedTraps masked;
  return plot(model, model.sketch({0, std::min<Index>(1, model.schema().width - 1)}));
}

}  // namespace lodemill
