#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/log_density.hpp"
#include "lodemill/cluster/detail/merging.hpp"

namespace lodemill::detail {

/// Finds clusters without a threshold, each at its own density. Every rank gets the small graph of
/// the basins, from sums of whole numbers, and merges them alike.
class ValleyClustering {
 public:
  ValleyClustering(const Context& context, const PointCloud& cloud, const Graph& graph,
                   const LogDensity& log_density)
      : threads_{context.threads()},
        cloud_{cloud},
        graph_{graph},
        log_density_{log_density},
        units_{std::ldexp(1.0, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(
                                        cloud.total() * graph.degree()))))} {}

  /// Collective.
  Groups clusters(Index least) && {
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
    return number_groups(graph_.ranks(), parts, keys, least);
  }

 private:
  /// Each point joins its nearest neighbour that is higher. Those that reach one top are a basin.
  void climb() {
    const auto rows =
        graph_.field(threads_, [&](Index point) { return cloud_.points().rows[point]; });
    const auto standing = [&](Index point) {
      return std::pair{log_density_.smooth[point], -rows[point]};
    };
    UnionFind sets{graph_.size_with_ghosts()};
    for (Index point = 0; point < graph_.size(); ++point) {
      const auto neighbours = graph_.neighbours(point);
      const auto higher = std::ranges::find_if(
          neighbours, [&](Index other) { return standing(other) > standing(point); });
      if (higher != neighbours.end()) sets.join(point, *higher);
    }
    basins_ = components(cloud_, graph_, sets, 1, [](Index /*point*/) { return true; });
  }

  [[nodiscard]] std::vector<double> tops(const std::vector<double>& values) const {
    std::vector<double> highest(basins_.sizes.size(), -HUGE_VAL);
    for (Index point = 0; point < graph_.size(); ++point) {
      highest[basins_.of_point[point]] = std::max(highest[basins_.of_point[point]], values[point]);
    }
    all_reduce<Maximum>(graph_.ranks(), highest);
    return highest;
  }

  /// The mean of `values` in each basin, where a point weighs its density to the given power.
  [[nodiscard]] std::vector<double> means(const std::vector<double>& values, double power) const {
    constexpr double deepest = 256;
    const auto peaks = tops(log_density_.smooth);
    auto result = tops(values);
    std::vector<Index> sums(2 * result.size());
    for (Index point = 0; point < graph_.size(); ++point) {
      const Index basin = basins_.of_point[point];
      const double weight = units_ * std::exp(power * (log_density_.smooth[point] - peaks[basin]));
      sums[2 * basin] += static_cast<Index>(weight);
      sums[2 * basin + 1] +=
          static_cast<Index>(weight * std::min(1.0, (result[basin] - values[point]) / deepest));
    }
    all_reduce<Sum>(graph_.ranks(), sums);
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] -=
          deepest * static_cast<double>(sums[2 * i + 1]) / static_cast<double>(sums[2 * i]);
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
    const auto highest = tops(log_density_.blended);
    const Index count = std::ssize(hills);
    const auto level_of = [&](Index pair) {
      return std::min(highest[pair / count], highest[pair % count]);
    };
    using Sums = std::unordered_map<Index, std::array<Index, 2>>;
    std::vector<PerThread<Sums>> parts(threads_);
    parallel_for(threads_, threads_, [&](Index part, int /*thread*/) {
      const Range points = share({0, graph_.size()}, threads_, part);
      for (Index point = points.begin; point < points.end; ++point) {
        for (Index nearness = 0; nearness < graph_.degree(); ++nearness) {
          const Index other = graph_.neighbours(point)[nearness];
          const auto [low, high] =
              std::minmax({static_cast<Index>(basins[point]), static_cast<Index>(basins[other])});
          if (low == high) continue;
          const double bond = units_ * log_density_.bond(point, nearness);
          const double depth = level_of(low * count + high) -
                               std::min(log_density_.blended[point], log_density_.blended[other]);
          auto& [bonds, worth] = parts[part][low * count + high];
          bonds += static_cast<Index>(bond);
          worth += static_cast<Index>(bond * std::exp(-valley_power * depth));
        }
      }
    });
    std::vector<std::array<Index, 3>> own;
    for (const Sums& part : parts) {
      for (const auto& [pair, sum] : part) own.push_back({pair, sum[0], sum[1]});
    }
    Sums sums;
    const auto all = all_gather(graph_.ranks(), own);
    for (const auto [pair, bonds, worth] : all.all())
      sums[pair] = {sums[pair][0] + bonds, sums[pair][1] + worth};
    const double unit = units_ * log_density_.mean_bond;
    for (const auto& [pair, sum] : sums) {
      if (sum[0] == 0) continue;
      const Border border{
          static_cast<double>(sum[0]) / unit,
          std::log(static_cast<double>(sum[1]) / unit) + valley_power * level_of(pair)};
      hills[pair / count].borders[pair % count] = hills[pair % count].borders[pair / count] =
          border;
    }
  }

  /// A point is noise if its neighbours are over twice as far as is usual on its hill, and it is
  /// nearly as lonely as the background; unless it lies right beside one that is not.
  std::vector<bool> members(HillMerger& merger) const {
    const auto local = [&](Index point) { return log_density_.local[point]; };
    // Background is a plateau, on which the lowest 1% and 4% of the points lie alike. The tails of
    // clusters fall steeply between the two, which takes the line below nearly all of them.
    const double lowest = log_density_.quantile(0.01, local);
    const double background = lowest - 2 * (log_density_.quantile(0.04, local) - lowest);
    std::vector<double> limits(basins_.sizes.size());
    for (Index basin = 0; basin < std::ssize(limits); ++basin) {
      limits[basin] =
          std::min(merger.hill(merger.owner(basin)).smooth - log_density_.dimension * std::log(2.0),
                   background + log_density_.dimension * std::log(2.5));
    }
    // For a point that is not noise, the radius that it would have at the limit.
    const auto reaches = graph_.field(threads_, [&](Index point) {
      const double spare = log_density_.local[point] - limits[basins_.of_point[point]];
      return spare >= 0 ? log_density_.radius(point) * std::exp(spare / log_density_.dimension) : 0;
    });
    std::vector<bool> is_member(graph_.size());
    for (Index point = 0; point < graph_.size(); ++point) {
      bool member = reaches[point] > 0;
      for (Index nearness = 0; nearness < graph_.degree() && !member; ++nearness) {
        member =
            graph_.lengths(point)[nearness] <= 0.7 * reaches[graph_.neighbours(point)[nearness]];
      }
      is_member[point] = member;
    }
    return is_member;
  }

  int threads_;
  const PointCloud& cloud_;
  const Graph& graph_;
  const LogDensity& log_density_;
  double units_;  // A weight of 1, such that a sum over all edges fits.
  Groups basins_;
};

}  // namespace lodemill::detail
