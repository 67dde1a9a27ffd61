#pragma once

#include <unordered_map>

#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/log_density.hpp"
#include "lodemill/cluster/detail/merging.hpp"
#include "lodemill/core/detail/fixed_point.hpp"

namespace lodemill::detail {

/// Finds clusters without a threshold, each at its own density. Every rank builds the same small
/// graph of the basins, from fixed-point sums, and merges them in the same order.
class ValleyClustering {
 public:
  ValleyClustering(const Context& context, const PointCloud& cloud, const Graph& graph,
                   const LogDensity& log_density)
      : threads_{context.threads()},
        cloud_{cloud},
        graph_{graph},
        log_density_{log_density},
        scale_{fixed_point_scale(cloud.total() * graph.degree(), 1)} {}

  /// Collective.
  Groups clusters(Index min_size) && {
    climb();
    auto hills = measure_basins();
    add_borders(hills);
    HillMerger merger{std::move(hills), graph_.degree(), log_density_.dimension};
    const auto is_member = members(merger);

    std::vector<GroupPart> parts(basins_.sizes.size());
    std::vector<Index> keys(graph_.size(), noise);
    for (Index point = 0; point < graph_.size(); ++point) {
      if (!is_member[point]) continue;
      keys[point] = merger.owner(basins_.of_point[point]);
      parts[keys[point]].key = keys[point];
      parts[keys[point]].add(cloud_.copies()[point], cloud_.points().rows[point]);
    }
    std::erase_if(parts, [](const GroupPart& part) { return part.rows == 0; });
    return number_groups(graph_.ranks(), parts, keys, min_size);
  }

 private:
  /// Links each point to its nearest neighbour of higher density. Each mode's points are a basin.
  void climb() {
    const auto rows =
        graph_.field(threads_, [&](Index point) { return cloud_.points().rows[point]; });
    const auto height = [&](Index point) {
      return std::pair{log_density_.smooth[point], -rows[point]};
    };
    UnionFind sets{graph_.size_with_ghosts()};
    for (Index point = 0; point < graph_.size(); ++point) {
      const auto neighbours = graph_.neighbours(point);
      const auto higher = std::ranges::find_if(
          neighbours, [&](Index other) { return height(other) > height(point); });
      if (higher != neighbours.end()) sets.join(point, *higher);
    }
    basins_ = components(cloud_, graph_, sets, 1, [](Index /*point*/) { return true; });
  }

  [[nodiscard]] std::vector<double> maxima(const std::vector<double>& values) const {
    std::vector<double> highest(basins_.sizes.size(), -HUGE_VAL);
    for (Index point = 0; point < graph_.size(); ++point) {
      highest[basins_.of_point[point]] = std::max(highest[basins_.of_point[point]], values[point]);
    }
    all_reduce<Maximum>(graph_.ranks(), highest);
    return highest;
  }

  /// The mean of `values` in each basin, with each point weighted by its density^`power`.
  [[nodiscard]] std::vector<double> means(const std::vector<double>& values, double power) const {
    constexpr double max_depth = 256;
    const auto peaks = maxima(log_density_.smooth);
    auto result = maxima(values);
    std::vector<Index> sums(2 * result.size());
    for (Index point = 0; point < graph_.size(); ++point) {
      const Index basin = basins_.of_point[point];
      const double weight =
          scale_ * portable::exp(power * (log_density_.smooth[point] - peaks[basin]));
      sums[2 * basin] += to_fixed(weight);
      sums[2 * basin + 1] +=
          to_fixed(weight * std::min(1.0, (result[basin] - values[point]) / max_depth));
    }
    all_reduce<Sum>(graph_.ranks(), sums);
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] -=
          max_depth * static_cast<double>(sums[2 * i + 1]) / static_cast<double>(sums[2 * i]);
    return result;
  }

  [[nodiscard]] std::vector<Hill> measure_basins() const {
    std::vector<double> points(basins_.sizes.size());
    for (const Index basin : basins_.of_point) ++points[basin];
    all_reduce<Sum>(graph_.ranks(), points);
    const auto blended = means(log_density_.blended, 0.5);
    const auto smooths = means(log_density_.smooth, 1 / log_density_.dimension);
    std::vector<Hill> hills(points.size());
    for (std::size_t i = 0; i < hills.size(); ++i)
      hills[i] = {points[i], points[i], blended[i], smooths[i]};
    return hills;
  }

  void add_borders(std::vector<Hill>& hills) const {
    const auto basins =
        graph_.field(threads_, [&](Index point) { return basins_.of_point[point]; });
    const auto highest = maxima(log_density_.blended);
    const Index count = std::ssize(hills);
    const auto level_of = [&](Index pair) {
      return std::min(highest[pair / count], highest[pair % count]);
    };
    using Sums = std::unordered_map<Index, std::array<Index, 2>>;
    std::vector<PerThread<Sums>> parts(threads_);
    parallel_for(threads_, threads_, [&](Index part, int /*thread*/) {
      const Range points = share({0, graph_.size()}, threads_, part);
      for (Index point = points.begin; point < points.end; ++point) {
        for (Index nth = 0; nth < graph_.degree(); ++nth) {
          const Index other = graph_.neighbours(point)[nth];
          const auto [low, high] =
              std::minmax({static_cast<Index>(basins[point]), static_cast<Index>(basins[other])});
          if (low == high) continue;
          const double weight = scale_ * log_density_.weights(point)[nth];
          const double depth = level_of(low * count + high) -
                               std::min(log_density_.blended[point], log_density_.blended[other]);
          auto& [weights, weighted] = parts[part][low * count + high];
          weights += to_fixed(weight);
          weighted += to_fixed(weight * portable::exp(-valley_power * depth));
        }
      }
    });
    std::vector<std::array<Index, 3>> own;
    for (const Sums& part : parts) {
      for (const auto& [pair, sum] : part) own.push_back({pair, sum[0], sum[1]});
    }
    Sums sums;
    const auto all = all_gather(graph_.ranks(), own);
    for (const auto [pair, weights, weighted] : all.all())
      sums[pair] = {sums[pair][0] + weights, sums[pair][1] + weighted};
    const double unit = scale_ * log_density_.mean_weight;
    for (const auto& [pair, sum] : sums) {
      if (sum[0] == 0) continue;
      const Border border{
          static_cast<double>(sum[0]) / unit,
          portable::log(static_cast<double>(sum[1]) / unit) + valley_power * level_of(pair)};
      hills[pair / count].borders[pair % count] = hills[pair % count].borders[pair / count] =
          border;
    }
  }

  /// A point is noise if its kNN radius is over twice its hill's typical one, and over 1/2.5 of the
  /// background's, unless it is within 0.7 of the limiting radius of a non-noise neighbour.
  std::vector<bool> members(HillMerger& merger) const {
    const auto local = [&](Index point) { return log_density_.local[point]; };
    // The background log-density is q1 - 2 (q4 - q1), from the 1% and 4% quantiles. Uniform noise
    // has q1 close to q4; cluster tails fall steeply, so the estimate is below nearly all of them.
    const double lowest = log_density_.quantile(0.01, local);
    const double background = lowest - 2 * (log_density_.quantile(0.04, local) - lowest);
    const double dimension = log_density_.dimension;
    std::vector<double> limits(basins_.sizes.size());
    for (Index basin = 0; basin < std::ssize(limits); ++basin) {
      limits[basin] =
          std::min(merger.hill(merger.owner(basin)).smooth - dimension * portable::log(2.0),
                   background + dimension * portable::log(2.5));
    }
    // The kNN radius that a point would have at its limiting density, or 0 if it is below that.
    const auto radii = graph_.field(threads_, [&](Index point) {
      const double excess = log_density_.local[point] - limits[basins_.of_point[point]];
      return excess >= 0 ? log_density_.radius(point) * portable::exp(excess / dimension) : 0;
    });
    std::vector<bool> is_member(graph_.size());
    for (Index point = 0; point < graph_.size(); ++point) {
      bool member = radii[point] > 0;
      for (Index nth = 0; nth < graph_.degree() && !member; ++nth) {
        member = graph_.lengths(point)[nth] <= 0.7 * radii[graph_.neighbours(point)[nth]];
      }
      is_member[point] = member;
    }
    return is_member;
  }

  int threads_;
  const PointCloud& cloud_;
  const Graph& graph_;
  const LogDensity& log_density_;
  double scale_;  // The fixed-point scale of a sum of weights over all edges.
  Groups basins_;
};

}  // namespace lodemill::detail
