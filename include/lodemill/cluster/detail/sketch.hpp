#pragma once

#include "lodemill/cluster/detail/pruning.hpp"
#include "lodemill/cluster/detail/representatives.hpp"

namespace lodemill::detail {

/// Samples about 4,000 points, with their intra-cluster edges that pass `threshold`. Collective.
inline Sketch sketch_graph(const PointCloud& cloud, const Graph& graph,
                           const DensityEvaluator& evaluator, const Groups& clusters,
                           std::array<Index, 2> features, std::optional<double> threshold,
                           const Periods& periods) {
  const auto labels = graph.field(1, [&](Index point) { return clusters.of_point[point]; });
  const auto row_of = [&](Index point) { return static_cast<double>(cloud.points().rows[point]); };
  const auto coordinate = [&](Index point, int axis) {
    return evaluator.coordinate(point, features[axis]);
  };
  std::vector<double> dots;
  std::vector<Edge> edges;
  for (Index point = 0; point < cloud.size(); ++point) {
    if (cloud.random_key(point) > 4000 / static_cast<double>(cloud.total())) continue;
    dots.insert(dots.end(),
                {row_of(point), coordinate(point, 0), coordinate(point, 1), labels[point]});
    for (const Link link : graph.links(point).first(std::min<Index>(graph.degree(), 6))) {
      if (labels[point] != noise && labels[link.to] == labels[point])
        edges.emplace_back(point, link.to);
    }
  }
  const auto midpoints = threshold ? evaluator.at_midpoints(edges) : std::vector<double>{};
  std::vector<double> lines;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [from, to] = edges[i];
    const auto wraps = [&, from = from, to = to](int axis) {
      return std::abs(coordinate(from, axis) - coordinate(to, axis)) >
             periods.span(features[axis]) / 2;
    };
    if ((threshold && midpoints[i] <= *threshold) || wraps(0) || wraps(1)) continue;
    lines.insert(lines.end(), {row_of(from), coordinate(from, 0), coordinate(from, 1),
                               coordinate(to, 0), coordinate(to, 1)});
  }
  Sketch sketch{features};
  dots = all_gather_sorted(graph.ranks(), dots, 4);
  lines = all_gather_sorted(graph.ranks(), lines, 5);
  for (std::size_t i = 0; i < dots.size(); i += 4)
    sketch.dots.push_back({{dots[i + 1], dots[i + 2]}, static_cast<Label>(dots[i + 3])});
  for (std::size_t i = 0; i < lines.size(); i += 5)
    sketch.edges.push_back({lines[i + 1], lines[i + 2], lines[i + 3], lines[i + 4]});
  return sketch;
}

}  // namespace lodemill::detail
