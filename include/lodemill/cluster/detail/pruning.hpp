#pragma once

#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/density_images.hpp"

namespace lodemill::detail {

using Edge = std::pair<std::uint32_t, std::uint32_t>;

/// Evaluates the density at points and at the midpoints of edges, which may end at a ghost.
class DensityEvaluator {
 public:
  /// Collective.
  DensityEvaluator(const Executor& executor, const PointCloud& cloud, const Graph& graph,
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

  /// A coordinate of a point or ghost, in the data's units.
  [[nodiscard]] double coordinate(Index point, Index column) const {
    return metric_.value(
        point < points_.size() ? points_[point][column] : ghosts_[column][point - points_.size()],
        column);
  }

  /// The density at this rank's points. Collective.
  [[nodiscard]] std::vector<double> at_points() const {
    Stopwatch watch;
    const auto densities = executor_.for_points<double>(
        cloud_.sizes(), 1, [&](int home, Range some, std::span<double> results) {
          const Points& points = cloud_.tree_of(home).points();
          evaluate(results, [&](Index i, Index column) {
            return metric_.value(points[some.begin + i][column], column);
          });
        });
    seconds_ += watch.lap();
    return {densities.begin(), densities.end()};
  }

  [[nodiscard]] std::vector<double> at_midpoints(std::span<const Edge> edges) const {
    Stopwatch watch;
    std::vector<double> densities(edges.size());
    evaluate(densities, [&](Index i, Index column) {
      const double from = coordinate(edges[i].first, column);
      return (from +
              density_.periods().nearest_image(column, from, coordinate(edges[i].second, column))) /
             2;
    });
    seconds_ += watch.lap();
    return densities;
  }

  /// The time spent in `at_points` and `at_midpoints`.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  template <class Value>
  void evaluate(std::span<double> densities, Value value) const {
    const auto hats = [&](auto own_value, std::span<double> results) {
      executor_.steps->evaluate(density_.coefficients(),
                                unit_points(std::ssize(results), density_.bounds(), own_value),
                                results);
    };
    sum_over_images(density_, value, hats, densities);
  }

  const Executor& executor_;
  const PointCloud& cloud_;
  const Points& points_;
  const Metric& metric_;
  const Density& density_;
  mutable double seconds_ = 0;
  std::vector<std::vector<double>> ghosts_;  // By column.
};

/// The method of Daiss (2015): the connected components of the points whose density exceeds
/// `threshold`, joined by the edges at whose midpoint it does too. Collective.
inline Groups prune_by_threshold(const PointCloud& cloud, const Graph& graph,
                                 const DensityEvaluator& evaluator, double threshold,
                                 Index min_size) {
  const auto densities = graph.with_ghosts(evaluator.at_points());
  const auto is_dense = [&](Index point) { return densities[point] > threshold; };
  UnionFind sets{graph.size_with_ghosts()};
  std::vector<Edge> edges;
  const auto test_edges = [&] {
    const auto midpoints = evaluator.at_midpoints(edges);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (midpoints[i] > threshold) sets.join(edges[i].first, edges[i].second);
    }
    edges.clear();
  };
  // A midpoint matters only if its edge would join two sets. Short edges go first, and join most.
  for (Index nth = 0; nth < graph.degree(); ++nth) {
    for (Index point = 0; point < graph.size(); ++point) {
      const std::uint32_t other = graph.links(point)[nth].to;
      if (is_dense(point) && is_dense(other) && sets.root(point) != sets.root(other))
        edges.emplace_back(point, other);
      if (edges.size() == 1 << 14) test_edges();
    }
    test_edges();
  }
  return components(cloud, graph, sets, min_size, is_dense);
}

}  // namespace lodemill::detail
