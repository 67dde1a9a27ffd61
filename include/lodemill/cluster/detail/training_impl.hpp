#pragma once

#include "lodemill/cluster/detail/cataloguer.hpp"
#include "lodemill/cluster/detail/cluster_rows.hpp"
#include "lodemill/cluster/detail/density_fit.hpp"
#include "lodemill/cluster/detail/rounding.hpp"
#include "lodemill/cluster/detail/sketch.hpp"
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
        rows_{context, std::move(data), !options.threshold, max_dimensions},
        width_{rows_.schema.width},
        periods_{Periods::of(options.periodic, width_)},
        given_{rows_.x},
        summary_{summarise()} {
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
    const auto steps = rounding_steps(summary_, rows_.rows);
    rounded_ = !options_.threshold && std::ranges::max(steps) > 0;
    if (rounded_) {
      rows_.x = spread_over_steps(rows_.x, steps, context_.threads());
      summary_ = summarise();
    }
    const Metric metric = choose_metric();
    const Index max_copies =
        options_.threshold ? options_.neighbours.value_or(default_neighbours) + 1 : 1;
    PointCloud cloud{context_, rows_.x, rows_.first_row, metric, max_copies};
    report_.graph_seconds = watch.lap();

    Density density = fit_density(cloud.total());
    report_.stopped = should_stop(context_.ranks(), observer, {"density", report_.iterations, 0.2});
    watch.lap();

    if (!policies_.table_divided) cloud.replicate(context_.threads());
    Graph graph = build_graph(cloud, metric);
    cloud.keep_only_points();
    report_.search_seconds = graph.search_seconds();
    report_.searched_points = graph.searched();
    report_.neighbours = graph.degree();
    report_.graph_seconds += watch.lap();
    report_.stopped =
        report_.stopped || should_stop(context_.ranks(), observer, {"neighbours", 1, 0.85});

    const DensityEvaluator evaluator{*executor_, cloud, graph, metric, density};
    const Groups clusters = find_clusters(cloud, graph, evaluator);
    auto labels = cloud.labels_of_rows(clusters.of_point);
    const auto groups = RowGroups::of_labels(context_.ranks(), labels, std::ssize(clusters.sizes));
    report_.catalogue =
        Cataloguer{context_, groups, {given_, rows_.weights, periods_}, width_}.build(
            policies_.table_divided);
    report_.labels = rows_.filter.expand(std::move(labels), noise);
    report_.significances = clusters.significances;
    report_.dropped_clusters = clusters.dropped;
    report_.sizes = clusters.sizes;
    report_.noise_rows = rows_.rows - std::reduce(clusters.sizes.begin(), clusters.sizes.end());
    if (options_.sketch)
      report_.sketch = sketch_graph(cloud, graph, evaluator, clusters, *options_.sketch,
                                    options_.threshold, periods_);
    auto representatives = represent(cloud, graph, metric, clusters);
    std::vector sizes(clusters.sizes.begin(),
                      clusters.sizes.begin() + std::ssize(representatives.reaches));
    report_.label_seconds = watch.lap();
    report_.evaluate_seconds = evaluator.seconds();
    if (const Index points =
            all_reduce<Sum>(context_.ranks(), executor_->steps->undecided_points()))
      report_.notes.push_back(concat("the device's floats could not pick the neighbours of up to ",
                                     points, " points, so the CPU did"));
    if (!report_.stopped) observer({"labels", 1, 1});
    return {{metric, std::move(density), std::move(representatives), std::move(sizes)},
            std::move(report_)};
  }

 private:
  static constexpr Index default_neighbours = 12;

  /// Wraps the rows into the periodic box, and summarises them. Collective.
  DataSummary summarise() {
    if (periods_.any()) rows_.x = wrapped(rows_.x, periods_);
    return rows_.summary(context_, false);
  }

  Metric choose_metric() {
    Metric metric{Preprocessor{rows_.schema, summary_.scaling(options_.standardize), rows_.means},
                  0};
    const auto& scales = metric.preprocessor.scaling().scales;
    for (Index i = 0; i < width_; ++i) {
      if (const double deviation = summary_.columns[i].deviation; deviation > 0)
        metric.unit = std::max(metric.unit, std::max(deviation, 1e-40) * scales[i]);
    }
    if (metric.unit == 0) metric.unit = 1;
    for (Index i = 0; i < std::ssize(periods_.lengths); ++i)
      metric.periods.lengths.push_back(periods_[i] * scales[i]);
    if (auto warning = scale_warning(summary_.columns, rows_.schema);
        !warning.empty() && !options_.standardize) {
      report_.warnings.push_back(std::move(warning));
    }
    return metric;
  }

  /// The thinner the data, the more easily one wide gap disconnects it. So in an intrinsic
  /// dimension d below 2, a point gets 80 / d^3 neighbours.
  [[nodiscard]] Graph build_graph(const PointCloud& cloud, const Metric& metric) const {
    const auto with = [&](Index neighbours) {
      return Graph{*executor_, cloud, metric, neighbours, policies_};
    };
    if (report_.stopped) return with(0);
    if (options_.neighbours || options_.threshold)
      return with(options_.neighbours.value_or(default_neighbours));
    const double root = std::sqrt(static_cast<double>(cloud.total()));
    std::optional graph{with(std::clamp<Index>(std::llround(root), 4, default_neighbours))};
    if (cloud.total() < 100) return std::move(*graph);
    const bool is_line = varying(bounds_around(summary_.columns)).size() == 1;
    // Only the farther neighbours show that a strip is thin.
    const double d = is_line ? 1 : local_dimension(cloud, *graph, graph->degree() / 2);
    const auto wanted = static_cast<Index>(std::min(2 * root, 80 / (d * d * d)));
    if (5 * wanted <= 6 * graph->degree()) return std::move(*graph);
    graph.reset();
    return with(wanted);
  }

  /// Chooses the model's representatives. A cluster's reach is at least the greatest distance from
  /// one of its points to the nearest neighbour. Collective.
  [[nodiscard]] Representatives represent(const PointCloud& cloud, const Graph& graph,
                                          const Metric& metric, const Groups& clusters) const {
    constexpr Index budget = 1 << 17;
    struct LabelledPoints {
      const PointCloud& cloud;
      const Groups& clusters;

      [[nodiscard]] Index size() const { return cloud.size(); }
      [[nodiscard]] Label label(Index i) const { return clusters.of_point[i]; }
      [[nodiscard]] double key(Index i) const { return cloud.random_key(i); }
      void append(Index i, std::vector<double>& values) const {
        values.insert(values.end(), cloud.points()[i], cloud.points()[i + 1]);
      }
    };
    std::vector<double> reaches(std::min(std::ssize(clusters.sizes), budget));
    for (Index point = 0; point < cloud.size() && graph.degree() > 0; ++point) {
      if (const Index label = clusters.of_point[point];
          Range{0, std::ssize(reaches)}.contains(label))
        reaches[label] = std::max(reaches[label], graph.links(point).front().length * metric.unit);
    }
    all_reduce<Maximum>(context_.ranks(), reaches);
    return choose_representatives(context_, metric, LabelledPoints{cloud, clusters},
                                  std::move(reaches), budget);
  }

  /// The default level. It gives up to half as many grid points as there are values, since more
  /// would fit the noise, and at most 50,000, since more cost more than the search does.
  static int choose_level(Index dimensions, Index points) {
    if (dimensions == 1)
      return (static_cast<int>(std::bit_width(static_cast<std::uint64_t>(points))) - 1) / 3 + 2;
    return std::clamp(
        SparseGrid::finest_level(dimensions, std::min<Index>(dimensions * points / 2, 50'000)), 2,
        dimensions == 2 ? 10 : 9);
  }

  std::vector<Bounds> choose_bounds() {
    auto columns = summary_.columns;
    for (Index i = 0; i < width_; ++i) {
      if (periods_[i] > 0) std::tie(columns[i].low, columns[i].high) = std::pair{0.0, periods_[i]};
    }
    auto bounds = bounds_around(columns);
    if (options_.bounds.empty()) return bounds;
    for (Index i = 0; i < width_; ++i) {
      if (periods_[i] == 0) bounds[i] = options_.bounds[options_.bounds.size() == 1 ? 0 : i];
    }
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
    return {std::move(bounds), report_.level, std::move(coefficients), periods_.lengths};
  }

  /// A run that was stopped has its density, and no clusters.
  Groups find_clusters(const PointCloud& cloud, Graph& graph, const DensityEvaluator& evaluator) {
    const Index copies =
        options_.threshold ? 1 : all_reduce<Minimum>(context_.ranks(), fewest_copies(cloud));
    report_.min_size = options_.min_size.value_or(
        copies * std::clamp<Index>(graph.degree(), 1, default_neighbours));
    if (report_.stopped) return {std::vector(graph.size(), Groups::none), {}};
    if (options_.threshold) return by_threshold(cloud, graph, evaluator);
    // Rows that repeat a few points have no useful density, unless those points form a lattice.
    const Index repeated = count_repeated_points(cloud);
    if (repeated > 0 && repeated <= (rounded_ ? default_neighbours : 64))
      return by_components(cloud, graph, true);
    if (graph.degree() < 3) return by_components(cloud, graph, false);
    // Below level 5, a grid has under 16 hats along an axis, and sees no valley that matters.
    const LogDensity log_density{
        context_, cloud, graph, report_.level >= 5 ? evaluator.at_points() : std::vector<double>{}};
    Groups clusters = cluster_by_valleys(context_.threads(), cloud, graph, log_density,
                                         options_.significance, report_.min_size);
    return repeated > 0 && !rounded_ && clusters.sizes.size() < 2
               ? by_components(cloud, graph, true)
               : clusters;
  }

  /// By default, a cluster is dropped if it is small relative to both the data and the largest one.
  Groups by_threshold(const PointCloud& cloud, const Graph& graph,
                      const DensityEvaluator& evaluator) {
    Groups clusters = prune_by_threshold(cloud, graph, evaluator, options_.threshold.value_or(0),
                                         report_.min_size);
    if (options_.min_size || clusters.sizes.empty()) return clusters;
    report_.min_size =
        std::max(report_.min_size, std::min(rows_.rows / 1000, clusters.sizes.front() / 20));
    clusters.dropped += static_cast<Index>(
        std::erase_if(clusters.sizes, [&](Index size) { return size < report_.min_size; }));
    for (auto& label : clusters.of_point)
      label = label < std::ssize(clusters.sizes) ? label : Groups::none;
    return clusters;
  }

  static Index fewest_copies(const PointCloud& cloud) {
    return cloud.size() == 0 ? Index{Neighbour::none} : Index{std::ranges::min(cloud.copies())};
  }

  /// The number of points that occur at least 12 times, if they make up 98% of the rows, or else 0.
  /// Collective.
  [[nodiscard]] Index count_repeated_points(const PointCloud& cloud) const {
    std::array<Index, 2> totals{};  // The repeated points, and their rows.
    for (const Index copies : cloud.copies()) {
      if (copies >= default_neighbours) totals = {totals[0] + 1, totals[1] + copies};
    }
    all_reduce<Sum>(context_.ranks(), totals);
    return 50 * totals[1] >= 49 * rows_.rows ? totals[0] : 0;
  }

  /// Makes each point a cluster if the data is `discrete`, and otherwise each graph component.
  Groups by_components(const PointCloud& cloud, const Graph& graph, bool discrete) {
    if (discrete) report_.min_size = options_.min_size.value_or(default_neighbours);
    UnionFind sets{graph.size_with_ghosts()};
    for (Index point = 0; point < graph.size() && !discrete; ++point) {
      for (const Link link : graph.links(point)) sets.join(point, link.to);
    }
    Groups clusters =
        components(cloud, graph, sets, report_.min_size, [](Index /*point*/) { return true; });
    clusters.significances.assign(clusters.sizes.size(), HillMerger::max_significance);
    return clusters;
  }

  const Context& context_;
  const Policies& policies_;
  const ClusterOptions& options_;
  ClusterRows rows_;
  Index width_;
  Periods periods_;
  Features given_;  // The rows before they were wrapped or spread.
  DataSummary summary_;
  bool rounded_ = false;
  ClusterReport report_;
  std::unique_ptr<const Executor> executor_;  // Null until the grid is known.
};

LODEMILL_API Trained<ClusterModel, ClusterReport> train_method(const Context& context,
                                                               const ClusterOptions& options,
                                                               const Policies& policies,
                                                               const TrainingInput& input,
                                                               const Observer& observer) {
  const auto read = [&](const File& file) { return read_points(context, file, input); };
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
