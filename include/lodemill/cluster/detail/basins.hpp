#pragma once

#include <unordered_map>
#include "lodemill/cluster/detail/components.hpp"
#include "lodemill/cluster/detail/hill_graph.hpp"
#include "lodemill/cluster/detail/log_density.hpp"
#include "lodemill/core/detail/fixed_point.hpp"

namespace lodemill::detail {

/// The basins of the density's modes, and their statistics, from fixed-point sums. A rank knows
/// only the basins of its own points and ghosts.
class Basins {
 public:
  /// Links each point to its nearest neighbour of higher density. Collective.
  Basins(int threads, const PointCloud& cloud, const Graph& graph, const LogDensity& log_density)
      : threads_{threads},
        cloud_{cloud},
        graph_{graph},
        log_density_{log_density},
        scale_{fixed_point_scale(cloud.total() * graph.degree(), 1)} {
    std::vector<Index> modes(graph.size(), std::numeric_limits<Index>::max());
    UnionFind sets = climb(modes);
    spread_lowest_keys(graph, cloud.homes(), sets, modes);
    number_basins(sets, modes);
    tops_ = {maxima(log_density.smooth), maxima(log_density.blended)};
  }

  /// Collective.
  [[nodiscard]] HillGraph hills() const {
    auto own = measure_basins();
    return {cloud_.homes(), keys_, std::move(own), measure_borders()};
  }

  std::vector<std::int32_t> of_point;  ///< Each point's and ghost's basin, among this rank's.

 private:
  /// Fixed-point sums of a weight, of that times a depth below some top, and of the weight squared.
  struct Sums {
    std::array<Index, 3> terms{};

    void add(const Sums& other) {
      std::ranges::transform(terms, other.terms, terms.begin(), std::plus{});
    }
  };

  static constexpr double max_depth = 256;

  /// The two estimates of `LogDensity`, as indices of `field`, `tops_` and `Levels`.
  static constexpr int smooth = 0;
  static constexpr int blended = 1;

  /// Gives each point that has no higher neighbour its own global number in `modes`.
  [[nodiscard]] UnionFind climb(std::span<Index> modes) const {
    const auto rows =
        graph_.field(threads_, [&](Index point) { return cloud_.points().rows[point]; });
    const auto height = [&](Index point) {
      return std::pair{log_density_.smooth[point], -rows[point]};
    };
    UnionFind sets{graph_.size_with_ghosts()};
    parallel_ranges(threads_, graph_.size(), 4096, [&](Range points) {
      for (Index point = points.begin; point < points.end; ++point) {
        const auto links = graph_.links(point);
        const auto higher =
            std::ranges::find_if(links, [&](Link link) { return height(link.to) > height(point); });
        if (higher != links.end())
          sets.join(point, higher->to);
        else
          modes[point] = graph_.own().begin + point;
      }
    });
    return sets;
  }

  void number_basins(UnionFind& sets, std::span<const Index> modes) {
    const auto keys = graph_.field(threads_, [&](Index point) { return modes[point]; });
    const auto first_in_set = [&](Index point) {
      return point < graph_.size() ? sets.root(point) : point;
    };
    for (Index point = 0; point < std::ssize(keys); ++point) {
      if (first_in_set(point) == point) keys_.push_back(static_cast<Index>(keys[point]));
    }
    sort_unique(keys_);
    of_point.resize(keys.size());
    for (Index point = 0; point < std::ssize(keys); ++point) {
      of_point[point] =
          first_in_set(point) < point
              ? of_point[first_in_set(point)]
              : static_cast<std::int32_t>(index_in(keys_, static_cast<Index>(keys[point])));
    }
  }

  /// Completes the `values` of the basins at home, by `add(value, part)` for each other rank's
  /// part. Collective.
  template <class T, class Add>
  void add_at_homes(std::vector<T>& values, Add add) const {
    struct Part {
      Index key;
      T value;
    };
    std::vector<Part> parts;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!graph_.own().contains(keys_[i])) parts.push_back({keys_[i], values[i]});
    }
    for (const auto& [key, value] : cloud_.homes().send(std::move(parts), &Part::key))
      std::invoke(add, values[index_in(keys_, key)], value);
  }

  [[nodiscard]] const std::vector<double>& field(int which) const {
    return which == smooth ? log_density_.smooth : log_density_.blended;
  }

  [[nodiscard]] Sums term(double weight, double depth) const {
    return {{to_fixed(scale_ * weight),
             to_fixed(scale_ * weight * std::clamp(depth / max_depth, -1.0, 1.0)),
             to_fixed(scale_ * weight * weight)}};
  }

  /// The level that the `sums` describe. If all weights rounded to 0, it lies far below the `top`.
  [[nodiscard]] Level level_of(const Sums& sums, double top, double unit = 1) const {
    const auto [weight, depth, squares] = sums.terms;
    if (weight == 0) return {top - 12};
    const auto total = static_cast<double>(weight);
    return {top - max_depth * static_cast<double>(depth) / total,
            portable::log(total / scale_ / unit) + 2 * top,
            squares > 0 ? std::max(1.0, total * total / scale_ / static_cast<double>(squares)) : 1};
  }

  [[nodiscard]] std::vector<double> maxima(const std::vector<double>& values) const {
    std::vector<double> highest(keys_.size(), -HUGE_VAL);
    const auto raise = [](double& top, double value) { top = std::max(top, value); };
    for (Index point = 0; point < graph_.size(); ++point)
      raise(highest[of_point[point]], values[point]);
    add_at_homes(highest, raise);
    return cloud_.homes().ask(keys_, [&](Index key) { return highest[index_in(keys_, key)]; });
  }

  /// The level of the field `which` in each basin at home. Each point is weighted by its density in
  /// the field `by`, to the `power`. Collective.
  [[nodiscard]] std::vector<Level> levels(int which, int by, double power) const {
    std::vector<Sums> sums(keys_.size());
    std::vector<double> weights(4096);
    for (Index first = 0; first < graph_.size(); first += std::ssize(weights)) {
      const Index count = std::min(std::ssize(weights), graph_.size() - first);
      const std::int32_t* const basins = &of_point[first];
      for (Index i = 0; i < count; ++i)
        weights[i] = std::max(-60.0, power * (field(by)[first + i] - tops_.at(by)[basins[i]]));
      LODEMILL_KERNEL(exponentiate<double>)(std::span{weights}.first(count));
      for (Index i = 0; i < count; ++i)
        sums[basins[i]].add(term(weights[i], tops_.at(which)[basins[i]] - field(which)[first + i]));
    }
    add_at_homes(sums, &Sums::add);
    std::vector<Level> result(keys_.size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = level_of(sums[i], tops_.at(which)[i]);
    return result;
  }

  [[nodiscard]] std::vector<Hill> measure_basins() const {
    std::vector<double> points(keys_.size());
    std::vector<GroupPart> parts(keys_.size());
    for (Index point = 0; point < graph_.size(); ++point) {
      ++points[of_point[point]];
      parts[of_point[point]].add(part_of(cloud_, point));
    }
    add_at_homes(points, [](double& sum, double more) { sum += more; });
    add_at_homes(parts, &GroupPart::add);
    const auto means = levels(blended, smooth, 0.5);
    const auto typical = levels(smooth, smooth, 1 / log_density_.dimension);
    const std::array peaks{levels(smooth, smooth, 2), levels(blended, blended, 2)};
    std::vector<Hill> result;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!graph_.own().contains(keys_[i])) continue;
      const Levels own{peaks[0][i], peaks[1][i]};
      result.push_back({points[i], points[i], means[i].mean, typical[i].mean, own, own,
                        parts[i].rows, parts[i].first_row});
    }
    return result;
  }

  /// Sums over the edges between two basins. `weights` has the terms of `Border::weight` and
  /// `Border::log_weighted`.
  struct BorderSums {
    std::array<Index, 2> keys = {};
    std::array<double, 2> lower_tops = {};
    std::array<Sums, 2> levels = {};
    Sums weights = {};

    void add(const BorderSums& other) {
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
  [[nodiscard]] std::vector<BorderSums> border_sums(Range points) const {
    struct Crossing {
      Index pair;
      double weight;
      std::array<double, 2> depths;
    };
    std::vector<Crossing> crossings;
    // Three for each crossing: one for each level, and one for `Border::log_weighted`.
    std::vector<double> factors;
    for (Index point = points.begin; point < points.end; ++point) {
      for (Index nth = 0; nth < graph_.degree(); ++nth) {
        const Index other = graph_.links(point)[nth].to;
        if (of_point[point] == of_point[other]) continue;
        const auto [low, high] = std::minmax({Index{of_point[point]}, Index{of_point[other]}});
        Crossing crossing{low << 32U | high, graph_.links(point)[nth].weight, {}};
        for (const int which : {smooth, blended}) {
          crossing.depths.at(which) =
              lower_top(which, crossing.pair) - (field(which)[point] + field(which)[other]) / 2;
          factors.push_back(-2 * std::clamp(crossing.depths.at(which), 0.0, 100.0));
        }
        const double depth = lower_top(blended, crossing.pair) -
                             std::min(field(blended)[point], field(blended)[other]);
        factors.push_back(-valley_power * std::min(depth, 100.0));
        crossings.push_back(crossing);
      }
    }
    LODEMILL_KERNEL(exponentiate<double>)(factors);
    std::unordered_map<Index, BorderSums> sums;
    auto last = sums.end();
    const double* factor = factors.data();
    for (const auto& [pair, weight, depths] : crossings) {
      if (last == sums.end() || last->first != pair) last = sums.try_emplace(pair).first;
      last->second.add({{},
                        {},
                        {term(weight * factor[0], depths[0]), term(weight * factor[1], depths[1])},
                        {{to_fixed(scale_ * weight), to_fixed(scale_ * weight * factor[2])}}});
      factor += 3;
    }
    std::vector<BorderSums> result;
    result.reserve(sums.size());
    for (const auto& [pair, own] : sums) {
      result.push_back({{keys_[first_of(pair)], keys_[second_of(pair)]},
                        {lower_top(smooth, pair), lower_top(blended, pair)},
                        own.levels,
                        own.weights});
    }
    return result;
  }

  [[nodiscard]] std::vector<Valley> measure_borders() const {
    constexpr Index chunk = 2048;
    std::vector<std::vector<BorderSums>> parts(ceil_div(graph_.size(), chunk));
    parallel_ranges(threads_, graph_.size(), chunk,
                    [&](Range points) { parts[points.begin / chunk] = border_sums(points); });
    std::vector<BorderSums> own;
    for (auto& part : parts) std::ranges::copy(std::exchange(part, {}), std::back_inserter(own));
    const auto combine = [&] {
      std::ranges::sort(own, {}, &BorderSums::keys);
      combine_runs(own, &BorderSums::keys, &BorderSums::add);
    };
    if (graph_.ranks().size() > 1) combine();
    own = cloud_.homes().send(std::move(own), [](const BorderSums& sums) {
      return HillGraph::home_key(sums.keys[0], sums.keys[1]);
    });
    combine();
    const double unit = scale_ * log_density_.mean_weight;
    std::vector<Valley> valleys;
    valleys.reserve(own.size());
    for (const BorderSums& sums : own) {
      if (sums.weights.terms[0] == 0) continue;
      const auto level = [&](int which) {
        return level_of(sums.levels.at(which), sums.lower_tops.at(which), log_density_.mean_weight);
      };
      const Border border{static_cast<double>(sums.weights.terms[0]) / unit,
                          portable::log(static_cast<double>(sums.weights.terms[1]) / unit) +
                              valley_power * sums.lower_tops[blended],
                          {level(smooth), level(blended)}};
      valleys.push_back({sums.keys[0], sums.keys[1], border});
    }
    return valleys;
  }

  int threads_;
  const PointCloud& cloud_;
  const Graph& graph_;
  const LogDensity& log_density_;
  double scale_;             // The fixed-point scale of a sum of weights over all edges.
  std::vector<Index> keys_;  // The basins' keys, in ascending order. See `HillGraph`.
  std::array<std::vector<double>, 2> tops_;  // Each basin's highest value of each field.
};

}  // namespace lodemill::detail
