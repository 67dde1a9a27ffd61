#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/density.hpp"
#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/graph.hpp"

namespace lodemill::detail {

using Edge = std::pair<std::uint32_t, std::uint32_t>;

/// The density at points and between them, also where one is a ghost.
class DensityProbe {
 public:
  /// Collective.
  DensityProbe(const Executor& executor, const PointCloud& cloud, const Graph& graph,
               const Metric& metric, const Density& density)
      : executor_{executor},
        cloud_{cloud},
        points_{cloud.points()},
        metric_{metric},
        density_{density},
        ghosts_(metric.dimensions()) {
    for (Index i = 0; i < metric.dimensions() && graph.ranks().size() > 1; ++i) {
      const auto all = graph.field(1, [&](Index point) { return points_[point][i]; });
      ghosts_[i].assign(all.begin() + graph.size(), all.end());
    }
  }

  /// In the data's units.
  [[nodiscard]] double coordinate(Index point, Index column) const {
    return (point < points_.size() ? points_[point][column]
                                   : ghosts_[column][point - points_.size()]) /
           metric_.scales[column];
  }

  /// At this rank's own. Collective.
  [[nodiscard]] std::vector<double> at_points() const {
    Stopwatch watch;
    const auto densities = executor_.for_points<double>(
        cloud_.sizes(), 1, [&](int home, Range some, std::span<double> results) {
          const Points& points = cloud_.tree_of(home).points();
          evaluate(results, [&](Index i, Index column) {
            return points[some.begin + i][column] / metric_.scales[column];
          });
        });
    seconds_ += watch.lap();
    return {densities.begin(), densities.end()};
  }

  [[nodiscard]] std::vector<double> at_midpoints(std::span<const Edge> edges) const {
    Stopwatch watch;
    std::vector<double> densities(edges.size());
    evaluate(densities, [&](Index i, Index column) {
      return (coordinate(edges[i].first, column) + coordinate(edges[i].second, column)) / 2;
    });
    seconds_ += watch.lap();
    return densities;
  }

  /// The time that both have taken.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  template <class Value>
  void evaluate(std::span<double> densities, Value value) const {
    executor_.steps->evaluate(density_.coefficients(),
                              unit_points(std::ssize(densities), density_.bounds(), value),
                              densities);
  }

  const Executor& executor_;
  const PointCloud& cloud_;
  const Points& points_;
  const Metric& metric_;
  const Density& density_;
  mutable double seconds_ = 0;
  std::vector<std::vector<double>> ghosts_;  // By column.
};

/// The method of Daiss (2015): the components of the graph without the points, and the edges, at
/// which or at whose midpoint the density is not above `threshold`. Collective.
inline Groups prune_by_threshold(const PointCloud& cloud, const Graph& graph,
                                 const DensityProbe& probe, double threshold, Index least) {
  const auto densities = graph.with_ghosts(probe.at_points());
  const auto is_dense = [&](Index point) { return densities[point] > threshold; };
  UnionFind sets{graph.size_with_ghosts()};
  std::vector<Edge> edges;
  const auto test_edges = [&] {
    const auto midpoints = probe.at_midpoints(edges);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (midpoints[i] > threshold) sets.join(edges[i].first, edges[i].second);
    }
    edges.clear();
  };
  // A midpoint matters only if its edge would join two sets. Short edges go first, and join most.
  for (Index nearness = 0; nearness < graph.degree(); ++nearness) {
    for (Index point = 0; point < graph.size(); ++point) {
      const std::uint32_t other = graph.neighbours(point)[nearness];
      if (is_dense(point) && is_dense(other) && sets.root(point) != sets.root(other))
        edges.emplace_back(point, other);
      if (edges.size() == 1 << 14) test_edges();
    }
    test_edges();
  }
  return components(cloud, graph, sets, least, is_dense);
}

}  // namespace lodemill::detail
