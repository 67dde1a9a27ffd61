#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/cluster/detail/graph.hpp"
#include "lodemill/cluster/detail/representatives.hpp"

namespace lodemill::detail {

inline double mean_of(const auto& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return sum / static_cast<double>(values.size());
}

/// `value_of(point)` for a sample of all ranks' points. Sorted, so that it does not depend on the
/// layout. Collective.
template <class ValueOf>
std::vector<double> sample_of(const PointCloud& cloud, const Graph& graph, ValueOf value_of) {
  std::vector<double> own;
  for (Index point = 0; point < graph.size(); ++point) {
    if (lot_of(cloud.points().rows[point]) <= 20'000 / static_cast<double>(cloud.total()))
      own.push_back(value_of(point));
  }
  const auto gathered = all_gather(graph.ranks(), own);
  std::vector<double> all(gathered.all().begin(), gathered.all().end());
  std::ranges::sort(all);
  return all;
}

/// The dimension of the data around a point, which may be less than that of the space, from how
/// fast the neighbours' distances grow (Levina and Bickel, 2004). Collective.
inline double local_dimension(const PointCloud& cloud, const Graph& graph) {
  const double growth = mean_of(sample_of(cloud, graph, [&](Index point) {
    const auto lengths = graph.lengths(point);
    double sum = 0;
    for (const double length : lengths) sum += std::log(lengths.back() / length);
    return sum / static_cast<double>(lengths.size() - 1);
  }));
  return std::clamp(1 / growth, 1.0, static_cast<double>(cloud.points().dimensions));
}

/// The landscape in which clusters are hills: at each point and ghost, logarithms of the density.
///
/// The distances to a point's neighbours give a density that follows any shape, but is noisy. The
/// sparse grid's is smooth, and sees a thin bridge as the valley that it is, but it rings. So
/// points climb by the first, and valleys are judged by the geometric mean of both.
class LogDensity {
 public:
  /// `grid_density` is empty if the grid is too coarse to be of use. Collective.
  LogDensity(const Context& context, const PointCloud& cloud, const Graph& graph,
             std::span<const double> grid_density)
      : cloud_{cloud}, graph_{graph} {
    const int threads = context.threads();
    radii_ = graph.field(threads, [&](Index point) { return mean_of(graph.lengths(point)); });
    find_bonds(threads);
    dimension = local_dimension(cloud, graph);
    mean_bond = mean_of(sample_of(cloud, graph, [&](Index point) { return mean_bond_of(point); }));

    // Where rounding has heaped rows up, a point's own count says more than its neighbours do.
    const auto copies = [&](Index point) { return static_cast<double>(cloud.copies()[point]); };
    fewest_copies_ = quantile(0, copies);
    const auto log_copies =
        graph.field(threads, [&](Index point) { return std::log(copies(point)); });
    local = graph.field(threads, [&](Index point) {
      return smoothed(log_copies, point) - dimension * std::log(radii_[point]);
    });
    smooth = graph.field(threads, [&](Index point) { return smoothed(local, point); });
    smooth = graph.field(threads, [&](Index point) { return smoothed(smooth, point); });

    blended = smooth;
    if (!any_of(graph.ranks(), !grid_density.empty())) return;
    const double floor =
        quantile(0.5, [&](Index point) { return std::abs(grid_density[point]); }) / 20 + 1e-300;
    blended = graph.field(threads, [&](Index point) {
      return (smooth[point] + std::log(std::max(grid_density[point], floor))) / 2;
    });
  }

  /// The mean distance to the neighbours.
  [[nodiscard]] double radius(Index point) const { return radii_[point]; }

  /// From 0 to 1. An edge that is long beside the spacing at either end crosses a gap, and is weak.
  [[nodiscard]] double bond(Index point, Index nearness) const {
    return bonds_[point * graph_.degree() + nearness];
  }

  /// Of `value_of(point)`, from a sample of all ranks' points. Collective.
  template <class ValueOf>
  [[nodiscard]] double quantile(double share, ValueOf value_of) const {
    const auto values = sample_of(cloud_, graph_, value_of);
    return values[static_cast<Index>(share * static_cast<double>(values.size() - 1))];
  }

  double dimension = 1;
  double mean_bond = 1;
  std::vector<double> local;    ///< From the point's own neighbours.
  std::vector<double> smooth;   ///< That, averaged twice over the neighbours.
  std::vector<double> blended;  ///< That, with the grid's.

 private:
  void find_bonds(int threads) {
    bonds_.resize(graph_.size() * graph_.degree());
    parallel_ranges(threads, graph_.size(), 4096, [&](Range points) {
      for (Index point = points.begin; point < points.end; ++point) {
        for (Index i = 0; i < graph_.degree(); ++i) {
          const double ratio = graph_.lengths(point)[i] /
                               std::min(radii_[point], radii_[graph_.neighbours(point)[i]]);
          bonds_[point * graph_.degree() + i] =
              std::exp(static_cast<float>(-std::min(ratio * ratio, 80.0)));
        }
      }
    });
  }

  [[nodiscard]] double mean_bond_of(Index point) const {
    double sum = 0;
    for (Index nearness = 0; nearness < graph_.degree(); ++nearness) sum += bond(point, nearness);
    return sum / static_cast<double>(graph_.degree());
  }

  [[nodiscard]] double smoothed(const std::vector<double>& values, Index point) const {
    double weight = cloud_.copies()[point] / fewest_copies_;
    double sum = weight * values[point];
    for (Index nearness = 0; nearness < graph_.degree(); ++nearness) {
      const double strength = bond(point, nearness);
      sum += strength * values[graph_.neighbours(point)[nearness]];
      weight += strength;
    }
    return sum / weight;
  }

  const PointCloud& cloud_;
  const Graph& graph_;
  std::vector<double> radii_;
  Buffer<float> bonds_;
  double fewest_copies_ = 1;
};

}  // namespace lodemill::detail
