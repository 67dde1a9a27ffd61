#pragma once

#include <unordered_map>
#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/log_density.hpp"
#include "lodemill/cluster/detail/merging.hpp"
#include "lodemill/core/detail/fixed_point.hpp"

namespace lodemill::detail {

/// The basins of the density's modes, and their statistics. Every rank gets the same hills and
/// borders, from fixed-point sums.
class Basins {
 public:
  /// Links each point to its nearest neighbour of higher density. Collective.
  Basins(int threads, const PointCloud& cloud, const Graph& graph, const LogDensity& log_density)
      : threads_{threads},
        graph_{graph},
        log_density_{log_density},
        scale_{fixed_point_scale(cloud.total() * graph.degree(), 1)} {
    UnionFind sets = climb(cloud);
    groups = components(cloud, graph, sets, 1, [](Index /*point*/) { return true; });
    tops_ = {maxima(log_density.smooth), maxima(log_density.blended)};
  }

  /// Collective.
  [[nodiscard]] std::vector<Hill> hills() const {
    auto result = measure_basins();
    add_borders(result);
    return result;
  }

  Groups groups;

 private:
  /// Fixed-point sums of a weight, of that times a depth below some top, and of the weight squared.
  struct Sums {
    std::array<Index, 3> terms{};

    void add(const Sums& other) {
      std::ranges::transform(terms, other.terms, terms.begin(), std::plus{});
    }
  };

  static constexpr double max_depth = 256;

  [[nodiscard]] UnionFind climb(const PointCloud& cloud) const {
    const auto rows =
        graph_.field(threads_, [&](Index point) { return cloud.points().rows[point]; });
    const auto height = [&](Index point) {
      return std::pair{log_density_.smooth[point], -rows[point]};
    };
    UnionFind sets{graph_.size_with_ghosts()};
    parallel_ranges(threads_, graph_.size(), 4096, [&](Range points) {
      for (Index point = points.begin; point < points.end; ++point) {
        const auto links = graph_.links(point);
        const auto higher =
            std::ranges::find_if(links, [&](Link link) { return height(link.to) > height(point); });
        if (higher != links.end()) sets.join(point, higher->to);
      }
    });
    return sets;
  }

  [[nodiscard]] const std::vector<double>& field(int which) const {
    return which == 0 ? log_density_.smooth : log_density_.blended;
  }

  [[nodiscard]] Sums term(double weight, double depth) const {
    return {{to_fixed(scale_ * weight),
             to_fixed(scale_ * weight * std::clamp(depth / max_depth, -1.0, 1.0)),
             to_fixed(scale_ * weight * weight)}};
  }

  /// Terms that all round to 0 lie far below the `top`.
  [[nodiscard]] Level level_of(const Sums& sums, double top, double unit = 1) const {
    const auto [weight, depth, squares] = sums.terms;
    if (weight == 0) return {top - 12};
    const auto total = static_cast<double>(weight);
    return {top - max_depth * static_cast<double>(depth) / total,
            portable::log(total / scale_ / unit) + 2 * top,
            squares > 0 ? std::max(1.0, total * total / scale_ / static_cast<double>(squares)) : 1};
  }

  [[nodiscard]] std::vector<double> maxima(const std::vector<double>& values) const {
    std::vector<double> highest(groups.sizes.size(), -HUGE_VAL);
    for (Index point = 0; point < graph_.size(); ++point)
      highest[groups.of_point[point]] = std::max(highest[groups.of_point[point]], values[point]);
    all_reduce<Maximum>(graph_.ranks(), highest);
    return highest;
  }

  /// The level of one field in each basin, with each point weighted by its density^`power` by the
  /// field `by`.
  [[nodiscard]] std::vector<Level> levels(int which, int by, double power) const {
    std::vector<Index> sums(3 * groups.sizes.size());
    std::vector<double> weights(4096);
    for (Index first = 0; first < graph_.size(); first += std::ssize(weights)) {
      const Index count = std::min(std::ssize(weights), graph_.size() - first);
      const std::int32_t* const basins = &groups.of_point[first];
      for (Index i = 0; i < count; ++i)
        weights[i] = std::max(-60.0, power * (field(by)[first + i] - tops_.at(by)[basins[i]]));
      LODEMILL_KERNEL(exponentiate<double>)(std::span{weights}.first(count));
      for (Index i = 0; i < count; ++i) {
        const Sums own = term(weights[i], tops_.at(which)[basins[i]] - field(which)[first + i]);
        for (Index j = 0; j < 3; ++j) sums[Index{3} * basins[i] + j] += own.terms.at(j);
      }
    }
    all_reduce<Sum>(graph_.ranks(), sums);
    std::vector<Level> result(groups.sizes.size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = level_of({{sums[3 * i], sums[3 * i + 1], sums[3 * i + 2]}}, tops_.at(which)[i]);
    return result;
  }

  [[nodiscard]] std::vector<Hill> measure_basins() const {
    std::vector<double> points(groups.sizes.size());
    for (const Index basin : groups.of_point) ++points[basin];
    all_reduce<Sum>(graph_.ranks(), points);
    const auto means = levels(1, 0, 0.5);
    const auto typical = levels(0, 0, 1 / log_density_.dimension);
    const std::array peaks{levels(0, 0, 2), levels(1, 1, 2)};
    std::vector<Hill> result(points.size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = {
          points[i], points[i], means[i].mean, typical[i].mean, {peaks[0][i], peaks[1][i]}};
    return result;
  }

  /// Of the edges between two basins: the two levels; then the weights, plain and by valley_power.
  struct BorderSums {
    Index pair = 0;
    std::array<Sums, 2> levels = {};
    Sums weights = {};

    void add(const BorderSums& other) {
      pair = other.pair;
      for (const int i : {0, 1}) levels.at(i).add(other.levels.at(i));
      weights.add(other.weights);
    }
  };

  static Index first_of(Index pair) { return pair >> 32U; }
  static Index second_of(Index pair) { return pair & 0xffff'ffff; }

  /// The lower of two basins' tops, from which the depths of their border are counted.
  [[nodiscard]] double lower_top(int which, Index pair) const {
    return std::min(tops_.at(which)[first_of(pair)], tops_.at(which)[second_of(pair)]);
  }

  /// The sums over the edges of some `points` that lead to another basin.
  [[nodiscard]] std::vector<BorderSums> border_sums(Range points,
                                                    std::span<const double> basins) const {
    struct Crossing {
      Index pair;
      double weight;
      std::array<double, 2> depths;
    };
    std::vector<Crossing> crossings;
    std::vector<double>
        factors;  // Three for each crossing: those of the levels, and of the valley.
    for (Index point = points.begin; point < points.end; ++point) {
      for (Index nth = 0; nth < graph_.degree(); ++nth) {
        const Index other = graph_.links(point)[nth].to;
        if (basins[point] == basins[other]) continue;
        const auto [low, high] =
            std::minmax({static_cast<Index>(basins[point]), static_cast<Index>(basins[other])});
        Crossing crossing{low << 32U | high, graph_.links(point)[nth].weight, {}};
        for (const int which : {0, 1}) {
          crossing.depths.at(which) =
              lower_top(which, crossing.pair) - (field(which)[point] + field(which)[other]) / 2;
          factors.push_back(-2 * std::clamp(crossing.depths.at(which), 0.0, 100.0));
        }
        const double depth =
            lower_top(1, crossing.pair) - std::min(field(1)[point], field(1)[other]);
        factors.push_back(-valley_power * std::min(depth, 100.0));
        crossings.push_back(crossing);
      }
    }
    LODEMILL_KERNEL(exponentiate<double>)(factors);
    std::unordered_map<Index, BorderSums> sums;
    BorderSums* last = nullptr;
    const double* factor = factors.data();
    for (const auto& [pair, weight, depths] : crossings) {
      if (last == nullptr || last->pair != pair) last = &sums[pair];
      last->add({pair,
                 {term(weight * factor[0], depths[0]), term(weight * factor[1], depths[1])},
                 {{to_fixed(scale_ * weight), to_fixed(scale_ * weight * factor[2])}}});
      factor += 3;
    }
    std::vector<BorderSums> result;
    result.reserve(sums.size());
    for (const auto& [pair, own] : sums) result.push_back(own);
    return result;
  }

  void add_borders(std::vector<Hill>& all_hills) const {
    const auto basins = graph_.field(threads_, [&](Index point) { return groups.of_point[point]; });
    constexpr Index chunk = 2048;
    std::vector<std::vector<BorderSums>> parts(ceil_div(graph_.size(), chunk));
    parallel_ranges(threads_, graph_.size(), chunk, [&](Range points) {
      parts[points.begin / chunk] = border_sums(points, basins);
    });
    std::vector<BorderSums> own;
    for (auto& part : parts) std::ranges::copy(std::exchange(part, {}), std::back_inserter(own));
    auto all = all_gather(graph_.ranks(), std::exchange(own, {})).take();
    std::ranges::sort(all, {}, &BorderSums::pair);
    for (auto next = all.begin(); next != all.end();) {
      BorderSums sums;
      for (const Index pair = next->pair; next != all.end() && next->pair == pair; ++next)
        sums.add(*next);
      if (sums.weights.terms[0] == 0) continue;
      const double unit = scale_ * log_density_.mean_weight;
      const auto level = [&](int which) {
        return level_of(sums.levels.at(which), lower_top(which, sums.pair),
                        log_density_.mean_weight);
      };
      all_hills[first_of(sums.pair)].borders[second_of(sums.pair)] =
          all_hills[second_of(sums.pair)].borders[first_of(sums.pair)] = {
              static_cast<double>(sums.weights.terms[0]) / unit,
              portable::log(static_cast<double>(sums.weights.terms[1]) / unit) +
                  valley_power * lower_top(1, sums.pair),
              {level(0), level(1)}};
    }
  }

  int threads_;
  const Graph& graph_;
  const LogDensity& log_density_;
  double scale_;  // The fixed-point scale of a sum of weights over all edges.
  std::array<std::vector<double>, 2> tops_;  // Each basin's highest value of each field.
};

}  // namespace lodemill::detail
