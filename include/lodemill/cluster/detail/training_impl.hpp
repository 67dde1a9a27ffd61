#pragma once

#include "lodemill/cluster/detail/cluster_rows.hpp"
#include "lodemill/cluster/detail/density_fit.hpp"
#include "lodemill/cluster/detail/representatives.hpp"
#include "lodemill/cluster/detail/valleys.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// One collective run of the clustering, or of its density estimate alone.
class ClusterTraining {
 public:
  ClusterTraining(const Context& context, const ClusterOptions& options, const Policies& policies,
                  Dataset data)
      : context_{context},
        policies_{policies},
        options_{options},
        rows_{context, std::move(data)},
        width_{rows_.schema.width},
        summary_{context, rows_.x, width_, false} {
    report_.rows = rows_.rows;
    note_dropped_rows(rows_.dropped, report_);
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
    const Index max_copies =
        options_.threshold ? options_.neighbours.value_or(default_neighbours) + 1 : 1;
    PointCloud cloud{context_, rows_.x, rows_.first_row, metric, max_copies};
    report_.graph_seconds = watch.lap();

    Density density = fit_density(cloud.total());
    report_.stopped = should_stop(context_.ranks(), observer, {"density", report_.iterations, 0.2});
    watch.lap();

    if (!policies_.table_divided) cloud.replicate(context_.threads());
    const Graph graph = build_graph(cloud);
    report_.search_seconds = graph.search_seconds();
    report_.searched_points = graph.searched();
    report_.neighbours = graph.degree();
    report_.graph_seconds += watch.lap();
    report_.stopped =
        report_.stopped || should_stop(context_.ranks(), observer, {"neighbours", 1, 0.85});

    const DensityEvaluator evaluator{*executor_, cloud, graph, metric, density};
    const Groups clusters = find_clusters(cloud, graph, evaluator);
    report_.labels = rows_.filter.expand(cloud.labels_of_rows(clusters.of_point), noise);
    report_.sizes = clusters.sizes;
    report_.noise_rows = rows_.rows - std::reduce(clusters.sizes.begin(), clusters.sizes.end());
    if (options_.sketch)
      report_.sketch =
          sketch_graph(cloud, graph, evaluator, clusters, *options_.sketch, options_.threshold);
    auto representatives =
        choose_representatives(cloud, graph, metric, clusters, context_.threads());
    report_.label_seconds = watch.lap();
    report_.evaluate_seconds = evaluator.seconds();
    if (const Index points =
            all_reduce<Sum>(context_.ranks(), executor_->steps->undecided_points()))
      report_.notes.push_back(concat("the device's floats could not pick the neighbours of up to ",
                                     points, " points, so the CPU did"));
    if (!report_.stopped) observer({"labels", 1, 1});
    return {{metric, std::move(density), std::move(representatives), clusters.sizes},
            std::move(report_)};
  }

 private:
  static constexpr Index default_neighbours = 12;

  Metric choose_metric() {
    Metric metric{Preprocessor{rows_.schema, summary_.scaling(options_.standardize), rows_.means},
                  0};
    const auto& scales = metric.preprocessor.scaling().scales;
    for (Index i = 0; i < width_; ++i) {
      if (const double deviation = summary_.columns[i].deviation; deviation > 0)
        metric.unit = std::max(metric.unit, std::max(deviation, 1e-40) * scales[i]);
    }
    if (metric.unit == 0) metric.unit = 1;
    if (auto warning = scale_warning(summary_.columns, rows_.schema);
        !warning.empty() && !options_.standardize) {
      report_.warnings.push_back(std::move(warning));
    }
    return metric;
  }

  /// One wide gap disconnects a curve, so data of intrinsic dimension 1 gets more neighbours.
  [[nodiscard]] Graph build_graph(const PointCloud& cloud) const {
    if (report_.stopped) return {*executor_, cloud, 0, policies_};
    if (options_.neighbours || options_.threshold)
      return {*executor_, cloud, options_.neighbours.value_or(default_neighbours), policies_};
    const Index root = std::llround(std::sqrt(static_cast<double>(cloud.total())));
    Graph graph{*executor_, cloud, std::clamp<Index>(root, 4, default_neighbours), policies_};
    const bool is_line = varying(bounds_around(summary_.columns)).size() == 1;
    if (cloud.total() < (is_line ? 100 : 1000) ||
        local_dimension(cloud, graph) > (is_line ? 2 : 1.25))
      return graph;
    return {*executor_, cloud, std::min<Index>(root * 3 / 2, 80), policies_};
  }

  /// Up to half as many grid points as there are values, since more would fit the noise, and at
  /// most 50,000, since more cost more than the search does.
  static int choose_level(Index dimensions, Index points) {
    if (dimensions == 1)
      return (static_cast<int>(std::bit_width(static_cast<std::uint64_t>(points))) - 1) / 3 + 2;
    return std::clamp(
        SparseGrid::finest_level(dimensions, std::min<Index>(dimensions * points / 2, 50'000)), 2,
        10);
  }

  std::vector<Bounds> choose_bounds() {
    if (options_.bounds.empty()) return bounds_around(summary_.columns);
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
    // The default is 2/d times the squared L2 norm of one of the finest hats.
    report_.lambda = options_.lambda.value_or(2 / d * portable::pow(2.0 / 3, d) *
                                              std::pow(2.0, 1 - d - report_.level));
    const SparseGrid grid{dimensions, report_.level};
    executor_ = std::make_unique<Executor>(context_, grid, options_, !policies_.table_divided);
    Stopwatch step;
    auto means = hat_means(*executor_, grid, bounds, rows_.x);
    report_.hat_seconds = step.lap();
    auto coefficients = solve_density(*executor_, grid, std::move(means), options_, report_);
    report_.solve_seconds = step.lap();
    report_.grid_points = grid.size();
    if (!report_.converged) {
      report_.warnings.push_back(
          concat("the density did not converge in ", report_.iterations,
                 " iterations; raise `lambda`, `tolerance` or `max_iterations`"));
    }
    report_.density_seconds = watch.lap();
    return {std::move(bounds), report_.level, std::move(coefficients)};
  }

  /// A run that was stopped has its density, and no clusters.
  Groups find_clusters(const PointCloud& cloud, const Graph& graph,
                       const DensityEvaluator& evaluator) {
    const bool discrete = !options_.threshold && is_discrete(cloud);
    const Index copies = options_.threshold || discrete
                             ? 1
                             : all_reduce<Minimum>(context_.ranks(), fewest_copies(cloud));
    const Index smallest = discrete
                               ? default_neighbours
                               : copies * std::clamp<Index>(graph.degree(), 1, default_neighbours);
    report_.min_size = options_.min_size.value_or(smallest);
    if (report_.stopped) return {std::vector(graph.size(), Groups::none), {}};
    Groups clusters = options_.threshold               ? prune_by_threshold(cloud, graph, evaluator,
                                                                            *options_.threshold, report_.min_size)
                      : discrete || graph.degree() < 3 ? by_components(cloud, graph, discrete)
                                                       : by_valleys(cloud, graph, evaluator);
    if (!options_.min_size && !clusters.sizes.empty()) {
      // A cluster is dropped only if it is small relative to both the data and the largest cluster.
      report_.min_size =
          std::max(smallest, std::min(rows_.rows / 1000, clusters.sizes.front() / 20));
      std::erase_if(clusters.sizes, [&](Index size) { return size < report_.min_size; });
      for (auto& label : clusters.of_point)
        label = label < std::ssize(clusters.sizes) ? label : Groups::none;
    }
    return clusters;
  }

  static Index fewest_copies(const PointCloud& cloud) {
    return cloud.size() == 0 ? Index{Neighbour::none} : Index{std::ranges::min(cloud.copies())};
  }

  /// Whether at most 12 distinct points, each repeated at least 12 times, make up 98% of the rows.
  [[nodiscard]] bool is_discrete(const PointCloud& cloud) const {
    std::array<Index, 2> totals{};  // The repeated points, and their rows.
    for (const Index copies : cloud.copies()) {
      if (copies >= default_neighbours) totals = {totals[0] + 1, totals[1] + copies};
    }
    all_reduce<Sum>(context_.ranks(), totals);
    return totals[0] <= default_neighbours && 50 * totals[1] >= 49 * rows_.rows;
  }

  /// Makes each point a cluster if the data is `discrete`, and otherwise each graph component.
  [[nodiscard]] Groups by_components(const PointCloud& cloud, const Graph& graph,
                                     bool discrete) const {
    UnionFind sets{graph.size_with_ghosts()};
    for (Index point = 0; point < graph.size() && !discrete; ++point) {
      for (const Index other : graph.neighbours(point)) sets.join(point, other);
    }
    return components(cloud, graph, sets, report_.min_size, [](Index /*point*/) { return true; });
  }

  [[nodiscard]] Groups by_valleys(const PointCloud& cloud, const Graph& graph,
                                  const DensityEvaluator& evaluator) const {
    // Below level 5, a grid has under 16 hats along an axis, and sees no valley that matters.
    const LogDensity log_density{
        context_, cloud, graph, report_.level >= 5 ? evaluator.at_points() : std::vector<double>{}};
    return ValleyClustering{context_, cloud, graph, log_density}.clusters(report_.min_size);
  }

  const Context& context_;
  const Policies& policies_;
  const ClusterOptions& options_;
  ClusterRows rows_;
  Index width_;
  DataSummary summary_;
  ClusterReport report_;
  std::unique_ptr<const Executor> executor_;  // Null until the grid is known.
};

LODEMILL_API Trained<ClusterModel, ClusterReport> train_method(const Context& context,
                                                               const ClusterOptions& options,
                                                               const Policies& policies,
                                                               const TrainingInput& input,
                                                               const Observer& observer) {
  const auto read = [&](File file) {
    file.options.missing = file.options.missing.value_or(Missing::error);
    return read_unlabelled(context, file, input);
  };
  return run_training(context, options, [&] {
    return run_on_rows(input, read, [&](Dataset data) {
      return ClusterTraining{context, options, policies, std::move(data)}.cluster(observer);
    });
  });
}

LODEMILL_API Trained<Density, DensityReport> estimate_density(const Context& context,
                                                              const ClusterOptions& options,
                                                              const Policies& policies,
                                                              const Features& x) {
  return run_training(context, options, [&] {
    return ClusterTraining{context, options, policies, Dataset{x}}.estimate_density();
  });
}

}  // namespace lodemill::detail
