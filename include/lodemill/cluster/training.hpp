#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "lodemill/cluster/density_fit.hpp"
#include "lodemill/cluster/representatives.hpp"
#include "lodemill/cluster/usable_rows.hpp"
#include "lodemill/cluster/valleys.hpp"
#include "lodemill/core/observer.hpp"
#include "lodemill/parallel/agreement.hpp"

namespace lodemill::detail {

/// One collective run of the clustering, or of its density estimate alone.
class ClusterTraining {
 public:
  ClusterTraining(const Context& context, const ClusterOptions& options, Dataset data)
      : context_{context},
        options_{options},
        rows_{context.ranks(), std::move(data)},
        width_{rows_.schema.width},
        extents_{column_extents(context.ranks(), rows_.x, rows_.first_row, rows_.rows)} {
    static_cast<Report&>(report_) = {
        .rows = rows_.rows, .ranks = context.size(), .threads = context.threads()};
    if (rows_.dropped > 0)
      report_.notes.push_back(concat(rows_.dropped, " row(s) with missing values were left out"));
    if (options.bounds.size() > 1 && std::ssize(options.bounds) != width_) {
      fail("there are ", width_, " columns, but `bounds` for ", options.bounds.size());
    }
    if (options.sketch &&
        !std::ranges::all_of(*options.sketch, [&](Index i) { return i >= 0 && i < width_; })) {
      fail("there are only ", width_, " features to sketch");
    }
    // A grid that cannot fit is refused before any other work.
    if (options.level) static_cast<void>(SparseGrid{width_, *options.level});
  }

  Trained<Density, DensityReport> estimate_density() && {
    auto density = fit_density(rows_.rows);
    return {std::move(density), std::move(static_cast<DensityReport&>(report_))};
  }

  Trained<ClusterModel, ClusterReport> cluster(PointTable table, const Observer& observer) && {
    Stopwatch watch;
    const Metric metric = choose_metric();
    const Index most_copies =
        options_.threshold ? options_.neighbours.value_or(usual_neighbours) + 1 : 1;
    const Cloud cloud{context_, rows_.x, rows_.first_row, metric, most_copies};
    report_.graph_seconds = watch.lap();

    Density density = fit_density(cloud.total());
    report_.stopped = should_stop(context_.ranks(), observer, {"density", report_.iterations, 0.2});
    watch.lap();

    const Graph graph{context_, cloud, report_.stopped ? 0 : choose_neighbours(cloud), table};
    report_.neighbours = graph.degree();
    report_.graph_seconds += watch.lap();
    report_.stopped =
        report_.stopped || should_stop(context_.ranks(), observer, {"neighbours", 1, 0.85});

    const DensityProbe probe{cloud, graph, metric, density, context_.threads()};
    const Groups clusters = find_clusters(cloud, graph, probe);
    report_.labels = rows_.with_dropped(cloud.labels_of_rows(clusters.of_point));
    report_.sizes = clusters.sizes;
    report_.noise_rows = rows_.rows - std::reduce(clusters.sizes.begin(), clusters.sizes.end());
    if (options_.sketch)
      report_.sketch =
          sketch_graph(cloud, graph, probe, clusters, *options_.sketch, options_.threshold);
    auto representatives =
        choose_representatives(cloud, graph, metric, clusters, context_.threads());
    report_.label_seconds = watch.lap();
    if (!report_.stopped) observer({"labels", 1, 1});
    return {{rows_.schema, std::move(density), metric, std::move(representatives), clusters.sizes,
             rows_.means},
            std::move(report_)};
  }

 private:
  static constexpr Index usual_neighbours = 12;

  [[nodiscard]] Index varying_columns() const {
    return std::ranges::count_if(extents_,
                                 [](const ColumnExtent& extent) { return extent.spread > 0; });
  }

  Metric choose_metric() {
    Metric metric{{}, {}, 0};
    for (const auto& extent : extents_) {
      const double spread = extent.spread > 0 ? std::max(extent.spread, 1e-40) : 0;
      metric.scales.push_back(options_.standardize && spread > 0 ? 1 / spread : 1);
      metric.origin.push_back(extent.middle * metric.scales.back());
      metric.unit = std::max(metric.unit, spread * metric.scales.back());
    }
    if (metric.unit == 0) metric.unit = 1;
    if (auto warning = scale_warning(extents_, rows_.schema);
        !warning.empty() && !options_.standardize) {
      report_.warnings.push_back(std::move(warning));
    }
    return metric;
  }

  /// A line breaks wherever one gap is wide, so it needs more neighbours than a plane does.
  [[nodiscard]] Index choose_neighbours(const Cloud& cloud) const {
    if (options_.neighbours || options_.threshold)
      return options_.neighbours.value_or(usual_neighbours);
    const Index root = std::llround(std::sqrt(static_cast<double>(cloud.total())));
    return varying_columns() == 1 ? std::clamp<Index>(root * 3 / 2, 4, 80)
                                  : std::clamp<Index>(root, 4, usual_neighbours);
  }

  /// Up to half as many grid points as there are values, since more would fit the noise.
  [[nodiscard]] int choose_level(Index points) const {
    if (varying_columns() <= 1) {
      return std::min(static_cast<int>(std::log2(static_cast<double>(points)) / 3) + 2,
                      SparseGrid::finest_level(width_, 100'000));
    }
    return std::clamp(
        SparseGrid::finest_level(width_, std::min<Index>(varying_columns() * points / 2, 100'000)),
        2, 10);
  }

  Density fit_density(Index points) {
    Stopwatch watch;
    auto bounds = options_.bounds.empty() ? bounds_around(extents_) : options_.bounds;
    bounds.resize(width_, bounds.front());
    const auto d = static_cast<double>(width_);
    report_.level = options_.level.value_or(choose_level(points));
    // A share 2/d of the squared norm of one of the finest hats.
    report_.lambda = options_.lambda.value_or(2 / d * std::pow(2.0 / 3, d) *
                                              std::pow(2.0, 1 - d - report_.level));
    const SparseGrid grid{width_, report_.level};
    auto solution = solve_density(grid, hat_means(context_, grid, bounds, rows_.x), report_.lambda,
                                  options_.tolerance, options_.max_iterations, context_.threads());
    report_.grid_points = grid.size();
    report_.iterations = solution.iterations;
    report_.residual = solution.residual;
    report_.converged = solution.residual <= options_.tolerance;
    if (!report_.converged) {
      report_.warnings.push_back(
          concat("the density did not converge in ", solution.iterations,
                 " iterations; raise `lambda`, `tolerance` or `max_iterations`"));
    }
    report_.density_seconds = watch.lap();
    return {std::move(bounds), report_.level, std::move(solution.coefficients)};
  }

  /// A run that was stopped has its density, and no clusters.
  Groups find_clusters(const Cloud& cloud, const Graph& graph, const DensityProbe& probe) {
    const double copies =
        options_.threshold ? 1
                           : static_cast<double>(rows_.rows) / static_cast<double>(cloud.total());
    const Index few =
        std::llround(copies * static_cast<double>(std::min(graph.degree(), usual_neighbours)));
    const bool only_heaps =
        !options_.threshold && cloud.total() <= usual_neighbours && copies >= usual_neighbours;
    report_.min_size = options_.min_size.value_or(
        only_heaps ? usual_neighbours : std::max({few, rows_.rows / 1000, Index{1}}));
    if (report_.stopped) return {std::vector(graph.size(), Groups::none), {}};
    if (options_.threshold)
      return prune_by_threshold(cloud, graph, probe, *options_.threshold, report_.min_size);
    if (only_heaps || graph.degree() < 3) {
      // There is no landscape: a few values that each come many times are a cluster each, and else
      // the few rows are one.
      Forest forest{graph.size_with_ghosts()};
      for (Index point = 0; point < graph.size() && !only_heaps; ++point) {
        for (const Index other : graph.neighbours(point)) forest.join(point, other);
      }
      return components(cloud, graph, forest, report_.min_size,
                        [](Index /*point*/) { return true; });
    }
    // Below level 5, a grid has under 16 hats along an axis, and sees no valley that matters.
    const Relief relief{context_, cloud, graph,
                        report_.level >= 5 ? probe.at_points() : std::vector<double>{}};
    return ValleyClustering{context_, cloud, graph, relief}.clusters(report_.min_size);
  }

  const Context& context_;
  const ClusterOptions& options_;
  UsableRows rows_;
  Index width_;
  std::vector<ColumnExtent> extents_;
  ClusterReport report_;
};

}  // namespace lodemill::detail
