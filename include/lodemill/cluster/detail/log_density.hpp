#pragma once

#include "lodemill/cluster/detail/graph.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill::detail {

template <class Part = std::identity>
double mean_of(const auto& values, Part part = {}) {
  double sum = 0;
  for (const auto& value : values) sum += std::invoke(part, value);
  return sum / static_cast<double>(values.size());
}

/// `value_of(point)` for a sample of all ranks' points. Sorted, so that it does not depend on the
/// layout. Collective.
template <class ValueOf>
std::vector<double> sample_of(const PointCloud& cloud, const Graph& graph, ValueOf value_of) {
  std::vector<double> own;
  for (const Index point : cloud.sample()) own.push_back(value_of(point));
  const auto gathered = all_gather(graph.ranks(), own);
  std::vector<double> all(gathered.all().begin(), gathered.all().end());
  std::ranges::sort(all);
  return all;
}

/// The intrinsic dimension of the data beyond the `skipped` nearest neighbours, estimated from how
/// fast their distances grow (Levina and Bickel, 2004). Collective.
inline double local_dimension(const PointCloud& cloud, const Graph& graph, Index skipped = 0) {
  const double growth = mean_of(sample_of(cloud, graph, [&](Index point) {
    const auto links = graph.links(point);
    double sum = 0;
    for (const Link link : links)
      sum +=
          portable::log(links.back().length / std::max<double>(link.length, links[skipped].length));
    return sum / static_cast<double>(graph.degree() - 1 - skipped);
  }));
  return std::clamp(1 / growth, 1.0, static_cast<double>(cloud.points().dimensions));
}

/// Estimates of the log-density at each point and ghost.
///
/// The kNN estimate follows any shape, but is noisy. The sparse grid's is smooth, and shows a thin
/// bridge as a valley, but it oscillates. So basins are found with the first, and the depth of
/// valleys with the geometric mean of both.
class LogDensity {
 public:
  /// Weighs the edges of the `graph`. `grid_density` is empty if the grid is too coarse to be of
  /// use. Collective.
  LogDensity(const Context& context, const PointCloud& cloud, Graph& graph,
             std::span<const double> grid_density)
      : cloud_{cloud}, graph_{graph} {
    const int threads = context.threads();
    radii_ = graph.field(threads,
                         [&](Index point) { return mean_of(graph.links(point), &Link::length); });
    weigh_edges(graph, threads);
    dimension = local_dimension(cloud, graph);
    mean_weight = mean_of(sample_of(
        cloud, graph, [&](Index point) { return mean_of(graph.links(point), &Link::weight); }));

    // Where rounding has made rows equal, a point's multiplicity says more than its neighbours do.
    const auto copies = [&](Index point) { return static_cast<double>(cloud.copies()[point]); };
    fewest_copies_ = quantile(0, copies);
    const bool repeats =
        any_of(graph.ranks(), std::ranges::count(cloud.copies(), 1) < cloud.size());
    if (repeats)
      local = graph.field(threads, [&](Index point) { return portable::log(copies(point)); });
    local = graph.field(threads, [&](Index point) {
      return (repeats ? smoothed(local, point) : 0) - dimension * portable::log(radii_[point]);
    });
    smooth = graph.field(threads, [&](Index point) { return smoothed(local, point); });
    smooth = graph.field(threads, [&](Index point) { return smoothed(smooth, point); });

    blended = smooth;
    if (!any_of(graph.ranks(), !grid_density.empty())) return;
    const double floor =
        quantile(0.5, [&](Index point) { return std::abs(grid_density[point]); }) / 20 + 1e-300;
    blended = graph.field(threads, [&](Index point) {
      return (smooth[point] + portable::log(std::max(grid_density[point], floor))) / 2;
    });
  }

  /// The mean distance to the neighbours.
  [[nodiscard]] double radius(Index point) const { return radii_[point]; }

  /// A quantile of `value_of(point)`, from a sample of all ranks' points. Collective.
  template <class ValueOf>
  [[nodiscard]] double quantile(double fraction, ValueOf value_of) const {
    const auto values = sample_of(cloud_, graph_, value_of);
    return values[static_cast<Index>(fraction * static_cast<double>(values.size() - 1))];
  }

  double dimension = 1;
  double mean_weight = 1;
  std::vector<double> local;    ///< The kNN log-density.
  std::vector<double> smooth;   ///< `local`, averaged twice over the neighbours.
  std::vector<double> blended;  ///< Mean of `smooth` and the grid's log-density.

 private:
  /// Gives each edge the weight exp(-(length / r)^2), with r the smaller radius of both ends.
  void weigh_edges(Graph& graph, int threads) const {
    parallel_ranges(threads, graph.size(), 1024, [&](Range points) {
      Buffer<float> weights(points.size() * graph.degree());
      float* next = weights.data();
      for (Index point = points.begin; point < points.end; ++point) {
        for (const Link link : graph.links(point)) {
          const auto ratio = static_cast<float>(link.length) /
                             static_cast<float>(std::min(radii_[point], radii_[link.to]));
          *next++ = -std::min(ratio * ratio, 80.0F);
        }
      }
      LODEMILL_KERNEL(exponentiate<float>)(weights);
      next = weights.data();
      for (Link& link : graph.links(points)) link.weight = ShortFloat{*next++};
    });
  }

  [[nodiscard]] double smoothed(const std::vector<double>& values, Index point) const {
    double weight = cloud_.copies()[point] / fewest_copies_;
    double sum = weight * values[point];
    for (const Link link : graph_.links(point)) {
      sum += link.weight * values[link.to];
      weight += link.weight;
    }
    return sum / weight;
  }

  const PointCloud& cloud_;
  const Graph& graph_;
  std::vector<double> radii_;
  double fewest_copies_ = 1;
};

}  // namespace lodemill::detail
