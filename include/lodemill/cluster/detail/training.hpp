#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/density_fit.hpp"
#include "lodemill/cluster/detail/representatives.hpp"
#include "lodemill/cluster/detail/usable_rows.hpp"
#include "lodemill/cluster/detail/valleys.hpp"
#include "lodemill/core/observer.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

/// One collective run of the clustering, or of its density estimate alone.
class ClusterTraining {
 public:
  ClusterTraining(const Context& context, const ClusterOptions& options, PointTable table,
                  Dataset data)
      : context_{context},
        table_{table},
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
  }

  Trained<Density, DensityReport> estimate_density() && {
    auto density = fit_density(rows_.rows);
    return {std::move(density), std::move(static_cast<DensityReport&>(report_))};
  }

  Trained<ClusterModel, ClusterReport> cluster(const Observer& observer) && {
    Stopwatch watch;
    const Metric metric = choose_metric();
    const Index most_copies =
        options_.threshold ? options_.neighbours.value_or(usual_neighbours) + 1 : 1;
    PointCloud cloud{context_, rows_.x, rows_.first_row, metric, most_copies};
    report_.graph_seconds = watch.lap();

    Density density = fit_density(cloud.total());
    report_.stopped = should_stop(context_.ranks(), observer, {"density", report_.iterations, 0.2});
    watch.lap();

    if (!table_.divided) cloud.replicate(context_.threads());
    const Graph graph = build_graph(cloud);
    report_.search_seconds = graph.search_seconds();
    report_.searched_points = graph.searched();
    report_.neighbours = graph.degree();
    report_.graph_seconds += watch.lap();
    report_.stopped =
        report_.stopped || should_stop(context_.ranks(), observer, {"neighbours", 1, 0.85});

    const DensityProbe probe{*executor_, cloud, graph, metric, density};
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
    report_.evaluate_seconds = probe.seconds();
    if (const Index points =
            all_reduce<Sum>(context_.ranks(), executor_->steps->undecided_points()))
      report_.notes.push_back(concat("the device's floats could not pick the neighbours of up to ",
                                     points, " points, so the processor did"));
    if (!report_.stopped) observer({"labels", 1, 1});
    return {{rows_.schema, std::move(density), metric, std::move(representatives), clusters.sizes,
             rows_.means},
            std::move(report_)};
  }

 private:
  static constexpr Index usual_neighbours = 12;

  Metric choose_metric() {
    Metric metric{{}, 0};
    for (const auto& extent : extents_) {
      const double spread = extent.spread > 0 ? std::max(extent.spread, 1e-40) : 0;
      metric.scales.push_back(options_.standardize && spread > 0 ? 1 / spread : 1);
      metric.unit = std::max(metric.unit, spread * metric.scales.back());
    }
    if (const double widest = std::ranges::max(extents_, {}, &ColumnExtent::spread).spread;
        widest > 0 && widest < 1e-100) {
      fail("the values spread by less than 1e-100; give them in smaller units");
    }
    if (metric.unit == 0) metric.unit = 1;
    if (auto warning = scale_warning(extents_, rows_.schema);
        !warning.empty() && !options_.standardize) {
      report_.warnings.push_back(std::move(warning));
    }
    return metric;
  }

  /// A line breaks wherever one gap is wide, so data along lines needs more neighbours than a
  /// plane.
  [[nodiscard]] Graph build_graph(const PointCloud& cloud) const {
    if (report_.stopped) return {*executor_, cloud, 0, table_};
    if (options_.neighbours || options_.threshold)
      return {*executor_, cloud, options_.neighbours.value_or(usual_neighbours), table_};
    const Index root = std::llround(std::sqrt(static_cast<double>(cloud.total())));
    Graph graph{*executor_, cloud, std::clamp<Index>(root, 4, usual_neighbours), table_};
    const bool is_line = varying(bounds_around(extents_)).size() == 1;
    if (cloud.total() < (is_line ? 100 : 1000) ||
        local_dimension(cloud, graph) > (is_line ? 2 : 1.25))
      return graph;
    return {*executor_, cloud, std::min<Index>(root * 3 / 2, 80), table_};
  }

  /// Up to half as many grid points as there are values, since more would fit the noise, and at
  /// most 50,000, since more cost more than the search does.
  static int choose_level(Index dimensions, Index points) {
    if (dimensions == 1) return static_cast<int>(std::log2(static_cast<double>(points)) / 3) + 2;
    return std::clamp(
        SparseGrid::finest_level(dimensions, std::min<Index>(dimensions * points / 2, 50'000)), 2,
        10);
  }

  std::vector<Bounds> choose_bounds() {
    if (options_.bounds.empty()) return bounds_around(extents_);
    auto bounds = options_.bounds;
    bounds.resize(width_, options_.bounds.front());
    if (const Index outside = rows_outside(context_.ranks(), rows_.x, bounds); outside > 0) {
      report_.warnings.push_back(
          concat(outside, " row(s) are not within the `bounds`, and have no density"));
    }
    return bounds;
  }

  Density fit_density(Index points) {
    Stopwatch watch;
    auto bounds = choose_bounds();
    const Index dimensions = std::ssize(varying(bounds));
    const auto d = static_cast<double>(dimensions);
    report_.level = options_.level.value_or(choose_level(dimensions, points));
    // A share 2/d of the squared norm of one of the finest hats.
    report_.lambda = options_.lambda.value_or(2 / d * std::pow(2.0 / 3, d) *
                                              std::pow(2.0, 1 - d - report_.level));
    const SparseGrid grid{dimensions, report_.level};
    executor_ = std::make_unique<Executor>(context_, grid, options_, !table_.divided);
    Stopwatch step;
    auto means = hat_means(*executor_, grid, bounds, rows_.x);
    report_.hat_seconds = step.lap();
    auto solution = solve_density(*executor_, grid, std::move(means), report_.lambda,
                                  options_.tolerance, options_.max_iterations);
    report_.solve_seconds = step.lap();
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
  Groups find_clusters(const PointCloud& cloud, const Graph& graph, const DensityProbe& probe) {
    const bool heaps = !options_.threshold && is_a_few_heaps(cloud);
    const Index copies = options_.threshold || heaps
                             ? 1
                             : all_reduce<Minimum>(context_.ranks(), fewest_copies(cloud));
    const Index few =
        heaps ? usual_neighbours : copies * std::clamp<Index>(graph.degree(), 1, usual_neighbours);
    report_.min_size = options_.min_size.value_or(few);
    if (report_.stopped) return {std::vector(graph.size(), Groups::none), {}};
    Groups clusters = options_.threshold            ? prune_by_threshold(cloud, graph, probe,
                                                                         *options_.threshold, report_.min_size)
                      : heaps || graph.degree() < 3 ? without_landscape(cloud, graph, heaps)
                                                    : by_valleys(cloud, graph, probe);
    if (!options_.min_size && !clusters.sizes.empty()) {
      // Specks go only if they are small beside both the data and its largest cluster.
      report_.min_size = std::max(few, std::min(rows_.rows / 1000, clusters.sizes.front() / 20));
      std::erase_if(clusters.sizes, [&](Index size) { return size < report_.min_size; });
      for (auto& label : clusters.of_point)
        label = label < std::ssize(clusters.sizes) ? label : Groups::none;
    }
    return clusters;
  }

  static Index fewest_copies(const PointCloud& cloud) {
    return cloud.size() == 0 ? Index{Neighbour::none} : Index{std::ranges::min(cloud.copies())};
  }

  /// Whether a few values, each many times, make up nearly all rows.
  [[nodiscard]] bool is_a_few_heaps(const PointCloud& cloud) const {
    std::array<Index, 2> heaps_and_rows{};
    for (const Index copies : cloud.copies()) {
      if (copies >= usual_neighbours)
        heaps_and_rows = {heaps_and_rows[0] + 1, heaps_and_rows[1] + copies};
    }
    all_reduce<Sum>(context_.ranks(), heaps_and_rows);
    return heaps_and_rows[0] <= usual_neighbours && 50 * heaps_and_rows[1] >= 49 * rows_.rows;
  }

  /// Heaps are a cluster each, and otherwise the few rows are one.
  [[nodiscard]] Groups without_landscape(const PointCloud& cloud, const Graph& graph,
                                         bool heaps) const {
    UnionFind sets{graph.size_with_ghosts()};
    for (Index point = 0; point < graph.size() && !heaps; ++point) {
      for (const Index other : graph.neighbours(point)) sets.join(point, other);
    }
    return components(cloud, graph, sets, report_.min_size, [](Index /*point*/) { return true; });
  }

  [[nodiscard]] Groups by_valleys(const PointCloud& cloud, const Graph& graph,
                                  const DensityProbe& probe) const {
    // Below level 5, a grid has under 16 hats along an axis, and sees no valley that matters.
    const LogDensity log_density{context_, cloud, graph,
                                 report_.level >= 5 ? probe.at_points() : std::vector<double>{}};
    return ValleyClustering{context_, cloud, graph, log_density}.clusters(report_.min_size);
  }

  const Context& context_;
  PointTable table_;
  const ClusterOptions& options_;
  UsableRows rows_;
  Index width_;
  std::vector<ColumnExtent> extents_;
  ClusterReport report_;
  std::unique_ptr<const Executor> executor_;  // Once the grid is known.
};

}  // namespace lodemill::detail
