#pragma once

#include "lodemill/plot/cluster.hpp"
#include "lodemill/plot/detail/colour_bar.hpp"
#include "lodemill/plot/detail/frame.hpp"
#include "lodemill/plot/detail/legend.hpp"

namespace lodemill {
namespace detail {

/// Shades the frame by the density of the two features, with the others integrated out. Returns
/// false if both features are constant, and so have none.
inline bool shade_density(Svg& svg, const Frame& frame, const Density& density,
                          std::array<Index, 2> features) {
  constexpr Index cells = 104;
  if (!density.bounds()[features[0]].is_valid() && !density.bounds()[features[1]].is_valid())
    return false;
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
  const double side = frame.size.x / cells;
  for (Index up = 0; up < cells; ++up) {
    for (Index start = 0, end = 1; start < cells; start = end++) {
      while (end < cells && shade(up * cells + end) == shade(up * cells + start)) ++end;
      const auto level = static_cast<double>(shade(up * cells + start));
      if (level == 0) continue;
      svg.box(frame.place(static_cast<double>(start) / cells, static_cast<double>(up + 1) / cells),
              {side * static_cast<double>(end - start), side},
              concat("shape-rendering:crispEdges;fill:", colour_at(light_greys, level / 12)));
    }
  }
  return true;
}

/// Writes the number of each of the `largest` clusters on the dot nearest to the mean of its dots,
/// unless it would cover the number of a larger one.
inline void draw_cluster_numbers(Svg& svg, const Frame& frame, std::span<const Sketch::Dot> dots,
                                 Index largest) {
  std::vector<std::vector<Point>> clusters(largest);
  for (const auto& [place, label] : dots) {
    if (label >= 0 && label < std::ssize(clusters))
      clusters[label].push_back(frame.to_picture({place[0], place[1]}));
  }
  std::vector<Point> taken;
  for (Index label = 0; label < std::ssize(clusters); ++label) {
    const auto& points = clusters[label];
    if (points.empty()) continue;
    const auto count = static_cast<double>(points.size());
    Point mean;
    for (const Point point : points) mean = {mean.x + point.x / count, mean.y + point.y / count};
    Point place = std::ranges::min(
        points, {}, [&](Point point) { return std::hypot(point.x - mean.x, point.y - mean.y); });
    // The number stands above a cluster that it would hide.
    const double top = std::ranges::min(points, {}, &Point::y).y;
    if (std::ranges::max(points, {}, &Point::y).y - top < 24) place.y = top - 11;
    const auto overlaps = [&](Point other) {
      return std::abs(other.x - place.x) < 19 && std::abs(other.y - place.y) < 15;
    };
    if (std::ranges::any_of(taken, overlaps)) continue;
    taken.push_back(place);
    svg.box({place.x - 9, place.y - 7}, {18, 14},
            concat("fill:white;fill-opacity:.85;stroke:", class_colour(label)));
    svg.text({place.x, place.y + 4}, concat(label), {.anchor = Anchor::middle});
  }
}

inline std::string cluster_fill(Label label) {
  return concat("fill:", label == noise ? "#666" : class_colour(label));
}

inline Legend cluster_legend(std::span<const Index> sizes, bool has_noise) {
  Legend legend;
  if (has_noise) legend.add(Legend::Mark::small_dot, cluster_fill(noise), "noise");
  legend.add_classes(Legend::Mark::dot, std::ssize(sizes), [&](Index label) {
    return concat(label, ": ", sizes[label], sizes[label] == 1 ? " row" : " rows");
  });
  return legend;
}

}  // namespace detail

LODEMILL_API std::string plot(const ClusterModel& model, const Sketch& sketch) {
  const detail::MaskedTraps masked;
  using detail::Point;
  const auto [across, up] = sketch.features;
  const Range features{0, model.schema().width};
  if (!features.contains(across) || !features.contains(up))
    detail::fail("the model has only ", features.end, " features to draw");
  const bool has_density = model.density().grid_points() > 0;
  const Bounds x = has_density ? model.density().bounds()[across] : Bounds{-HUGE_VAL, HUGE_VAL};
  const Bounds y = has_density ? model.density().bounds()[up] : x;
  const auto inside = [&](Point p) {
    return std::isfinite(p.x) && std::isfinite(p.y) && p.x >= x.low && p.x <= x.high &&
           p.y >= y.low && p.y <= y.high;
  };
  std::vector<Sketch::Dot> dots;
  std::vector<Point> points;
  for (const auto& dot : sketch.dots) {
    if (!inside({dot.place[0], dot.place[1]})) continue;
    dots.push_back(dot);
    points.push_back({dot.place[0], dot.place[1]});
  }
  const auto frame = detail::Frame::around(points);
  detail::Svg svg;
  const bool is_shaded =
      has_density && detail::shade_density(svg, frame, model.density(), sketch.features);
  for (const auto& [x0, y0, x1, y1] : sketch.edges) {
    if (inside({x0, y0}) && inside({x1, y1}))
      svg.line(frame.to_picture({x0, y0}), frame.to_picture({x1, y1}),
               "stroke:#555;stroke-width:.3");
  }
  for (const auto& [place, label] : dots) {
    svg.circle(frame.to_picture({place[0], place[1]}), label == noise ? 1 : 2,
               detail::cluster_fill(label));
  }
  // Too many numbers would hide the dots, so then only the clusters in the legend get theirs.
  const Index clusters = std::ssize(model.sizes());
  detail::draw_cluster_numbers(svg, frame, dots,
                               clusters <= 64 ? clusters : detail::Legend::listed(clusters));
  frame.draw_axes(svg, model.schema().name(across), model.schema().name(up));
  detail::cluster_legend(model.sizes(), std::ranges::count(dots, noise, &Sketch::Dot::label) > 0)
      .draw(svg, frame.beside(), frame.size.y);
  if (is_shaded) {
    detail::ColourBar{detail::light_greys, {0, 1}}.draw(
        svg, {frame.beside().x + 4, frame.place(0, 0).y - 10}, 120, "relative density");
  }
  return svg.finish();
}

LODEMILL_API std::string plot(const ClusterModel& model) {
  const detail::MaskedTraps masked;
  return plot(model, model.sketch({0, std::min<Index>(1, model.schema().width - 1)}));
}

}  // namespace lodemill
