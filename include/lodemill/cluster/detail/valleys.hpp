#pragma once

#include "lodemill/cluster/detail/basins.hpp"
#include "lodemill/cluster/detail/merging.hpp"

namespace lodemill::detail {

/// The log-density of the background noise, or one below nearly all points if there is none.
///
/// It is q1 - 2 (q4 - q1), from the 1% and 4% quantiles: uniform noise has them close together, and
/// the tails of clusters far apart. It is lower still if those points have far denser neighbours,
/// which also shows them to be tails. Collective.
template <class Isolation>
double background_level(const PointCloud& cloud, const Graph& graph, const LogDensity& log_density,
                        Isolation isolation) {
  const auto local = [&](Index point) { return log_density.local[point]; };
  const double first = log_density.quantile(0.01, local);
  const double fourth = log_density.quantile(0.04, local);
  auto lowest = sample_of(cloud, graph, [&](Index point) {
    return local(point) <= fourth ? isolation(point) : HUGE_VAL;
  });
  std::erase(lowest, HUGE_VAL);
  const double slope = std::max(0.0, lowest[lowest.size() / 2] - 0.35);
  return first - 2 * (fourth - first) - 8 * log_density.dimension * slope;
}

/// The log-density of a uniform background that has a sixth of the points or more, or else
/// infinity. Sampling noise puts its 5% and 15% quantiles about 0.3 apart; those of tails lie 0.9
/// or more apart. Collective.
inline double plateau_level(const LogDensity& log_density) {
  const auto local = [&](Index point) { return log_density.local[point]; };
  const double upper = log_density.quantile(0.15, local);
  return upper - log_density.quantile(0.05, local) < 0.6 ? upper + 0.25 : HUGE_VAL;
}

/// Which points are not noise. `hill_of(point)` is the `Hill` that a point lies on.
///
/// A point is noise if its kNN radius is over 2.5 times that at the top, and over 1/2.5 of the
/// background's, or if it is over 8 times its neighbours'; unless it lies well within the limiting
/// radius of a neighbour that is not noise. A hill that is 5 times as dense as a uniform background
/// ends halfway down to it, in the log-density. Collective.
template <class HillOf>
std::vector<char> find_members(int threads, const PointCloud& cloud, const Graph& graph,
                               const LogDensity& log_density, HillOf hill_of) {
  const auto isolation = [&](Index point) {
    double sum = 0;
    for (const Link link : graph.links(point))
      sum += portable::log(log_density.radius(point) / log_density.radius(link.to));
    return sum / static_cast<double>(graph.degree());
  };
  const double dimension = log_density.dimension;
  const double margin = dimension * portable::log(2.5);
  const double background = background_level(cloud, graph, log_density, isolation);
  const double plateau = plateau_level(log_density);
  // The kNN radius that a point would have at its limiting density, or 0 if it is below that.
  const auto radii = graph.field(threads, [&](Index point) {
    const Hill& hill = hill_of(point);
    // The background points in a small hill lower its typical level, but not its peak.
    const double peak = hill.peaks[0].mean;
    const bool stands_out = peak > plateau + 1.6;
    const double boundary =
        std::max(hill.typical - margin, stands_out ? (peak + plateau) / 2 : -HUGE_VAL);
    // The background has chance clumps, which smoothing flattens.
    const double own =
        std::min(log_density.local[point], stands_out ? log_density.smooth[point] + 0.3 : HUGE_VAL);
    const double excess = (own - std::min(boundary, background + margin)) / dimension;
    const auto is_far_denser = [&](Link link) {
      return log_density.radius(point) > 8 * log_density.radius(link.to);
    };
    if (excess < 0 || 2 * std::ranges::count_if(graph.links(point), is_far_denser) > graph.degree())
      return 0.0;
    return log_density.radius(point) * (excess < 1 ? portable::exp(excess) : std::numbers::e);
  });
  std::vector<char> members(graph.size());
  for (Index point = 0; point < graph.size(); ++point) {
    members[point] =
        char{radii[point] > 0 || std::ranges::any_of(graph.links(point), [&](Link link) {
               return link.length <= 0.7 * radii[link.to];
             })};
  }
  return members;
}

/// The number of hills that every rank may hold, to merge them in the exact order of their
/// significance.
inline constexpr Index gathered_hills = 512;

/// Finds clusters without a threshold, each at its own density: the hills that remain once every
/// valley has the `significance`. Collective.
inline Groups cluster_by_valleys(int threads, const PointCloud& cloud, const Graph& graph,
                                 const LogDensity& log_density, double significance,
                                 Index min_size) {
  const Basins basins{threads, cloud, graph, log_density};
  const ValleyTest test{cloud.total(), graph.degree(), log_density.dimension};
  const auto coarse = [&] {
    HillGraph hills = basins.hills();
    hills.coarsen(test, significance, gathered_hills);
    return hills.gather();
  }();
  HillMerger merger{coarse.hills, coarse.valleys, test, significance};
  const auto hill_of = [&](Index point) {
    return merger.owner(coarse.hill_of_basin[basins.of_point[point]]);
  };
  const auto members =
      find_members(threads, cloud, graph, log_density,
                   [&](Index point) -> const Hill& { return merger.hill(hill_of(point)); });
  std::vector<GroupPart> parts(coarse.hills.size());
  std::vector<Index> keys(graph.size(), noise);
  for (Index point = 0; point < graph.size(); ++point) {
    if (members[point] == 0) continue;
    keys[point] = hill_of(point);
    parts[keys[point]].key = keys[point];
    parts[keys[point]].add(part_of(cloud, point));
  }
  Groups clusters = number_groups(graph.ranks(), std::move(parts), keys, min_size);
  for (const Index hill : clusters.keys)
    clusters.significances.push_back(merger.significance(hill));
  return clusters;
}

}  // namespace lodemill::detail
