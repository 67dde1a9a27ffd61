#pragma once

#include "lodemill/cluster/detail/pruning.hpp"
#include "lodemill/cluster/model.hpp"

namespace lodemill::detail {

/// Gathers all ranks' records, sorted by their first value, which is a row number. Collective.
inline std::vector<double> all_gather_by_row(const Communicator& ranks,
                                             const std::vector<double>& own, Index record_size) {
  const auto gathered = all_gather(ranks, own);
  const auto all = gathered.all();
  std::vector<Index> order(all.size() / record_size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return all[i * record_size]; });
  std::vector<double> sorted;
  for (const Index i : order)
    sorted.insert(sorted.end(), all.begin() + i * record_size, all.begin() + (i + 1) * record_size);
  return sorted;
}

/// Samples about 8,000 points, and about 16 of each of the 4,000 largest clusters. A cluster's
/// reach is 1.25 times the greatest nearest-neighbour distance among its representatives or its
/// points. Collective.
inline Representatives choose_representatives(const PointCloud& cloud, const Graph& graph,
                                              const Metric& metric, const Groups& clusters,
                                              int threads) {
  const auto& ranks = graph.ranks();
  const Index size = std::ssize(clusters.sizes);
  std::vector<Index> points(size);
  std::vector<double> min_keys(size, 1);
  std::vector<double> reaches(size);
  for (Index point = 0; point < cloud.size(); ++point) {
    const Index label = clusters.of_point[point];
    if (label == noise) continue;
    ++points[label];
    min_keys[label] = std::min(min_keys[label], cloud.random_key(point));
    if (graph.degree() > 0)
      reaches[label] = std::max(reaches[label], graph.lengths(point).front() * metric.unit);
  }
  all_reduce<Sum>(ranks, points);
  all_reduce<Minimum>(ranks, min_keys);
  all_reduce<Maximum>(ranks, reaches);

  std::vector<double> own;
  for (Index point = 0; point < cloud.size(); ++point) {
    const Index label = clusters.of_point[point];
    const double fraction = Range{0, 4000}.contains(label)
                                ? std::max(16 / static_cast<double>(points[label]), min_keys[label])
                                : 0;
    if (cloud.random_key(point) > std::max(fraction, 8000 / static_cast<double>(cloud.total())))
      continue;
    own.insert(own.end(),
               {static_cast<double>(cloud.points().rows[point]), static_cast<double>(label)});
    own.insert(own.end(), cloud.points()[point], cloud.points()[point] + metric.dimensions());
  }
  const Index record = 2 + metric.dimensions();
  const auto all = all_gather_by_row(ranks, own, record);
  Representatives chosen{{}, {}, std::move(reaches)};
  for (auto next = all.begin(); next != all.end(); next += record) {
    chosen.labels.push_back(static_cast<Label>(next[1]));
    chosen.values.insert(chosen.values.end(), next + 2, next + record);
  }

  const auto tree = chosen.tree(metric);
  std::vector<Neighbour> nearest(chosen.labels.size());
  find_nearest(tree, {0, tree.leaves()}, tree, 0, nearest, threads);
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    const Label label = chosen.labels[tree.points().rows[i]];
    if (label == noise || nearest[i].row == Neighbour::none ||
        chosen.labels[nearest[i].row] != label)
      continue;
    chosen.reaches[label] = std::max(chosen.reaches[label], std::sqrt(nearest[i].squared_distance));
  }
  for (double& reach : chosen.reaches) reach *= 1.25;
  return chosen;
}

/// Samples about 4,000 points, with their intra-cluster edges that pass `threshold`. Collective.
inline Sketch sketch_graph(const PointCloud& cloud, const Graph& graph,
                           const DensityEvaluator& evaluator, const Groups& clusters,
                           std::array<Index, 2> features, std::optional<double> threshold) {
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
    for (const std::uint32_t other :
         graph.neighbours(point).first(std::min<Index>(graph.degree(), 6))) {
      if (labels[point] != noise && labels[other] == labels[point])
        edges.emplace_back(point, other);
    }
  }
  const auto midpoints = threshold ? evaluator.at_midpoints(edges) : std::vector<double>{};
  std::vector<double> lines;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [from, to] = edges[i];
    if (threshold && midpoints[i] <= *threshold) continue;
    lines.insert(lines.end(), {row_of(from), coordinate(from, 0), coordinate(from, 1),
                               coordinate(to, 0), coordinate(to, 1)});
  }
  Sketch sketch{features};
  dots = all_gather_by_row(graph.ranks(), dots, 4);
  lines = all_gather_by_row(graph.ranks(), lines, 5);
  for (std::size_t i = 0; i < dots.size(); i += 4)
    sketch.dots.push_back({{dots[i + 1], dots[i + 2]}, static_cast<Label>(dots[i + 3])});
  for (std::size_t i = 0; i < lines.size(); i += 5)
    sketch.edges.push_back({lines[i + 1], lines[i + 2], lines[i + 3], lines[i + 4]});
  return sketch;
}

}  // namespace lodemill::detail
