#pragma once

#include "lodemill/cluster/dbscan_options.hpp"
#include "lodemill/cluster/detail/cataloguer.hpp"
#include "lodemill/cluster/detail/cell_linkage.hpp"
#include "lodemill/cluster/detail/cluster_rows.hpp"
#include "lodemill/cluster/detail/ghosts.hpp"
#include "lodemill/cluster/detail/representatives.hpp"
#include "lodemill/cluster/detail/tree_linkage.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// One collective run of DBSCAN.
///
/// A rank links its points together with ghosts. With `min_points` above 1 these reach twice the
/// radius, so that it knows which of its points' neighbours are core points without asking.
class DbscanTraining {
 public:
  DbscanTraining(const Context& context, const DbscanOptions& options, Dataset data)
      : context_{context},
        options_{options},
        rows_{context, std::move(data), true, max_cluster_columns},
        rule_{options.radius.value_or(0), options.min_points,
              Periods::of(options.periodic, rows_.schema.width)},
        metric_{Preprocessor{rows_.schema, Standardization::none(rows_.schema.width), rows_.means},
                rule_.radius, rule_.periods} {
    report_.rows = rows_.rows;
    note_dropped_rows(rows_.dropped, report_);
  }

  Trained<ClusterModel, DbscanReport> run(bool divided, const Observer& observer) && {
    report_.stopped = should_stop(context_.ranks(), observer, {"rows", 0, 0});
    RowGroups groups{context_.ranks(), report_.stopped
                                           ? Buffer<std::uint32_t>(rows_.x.rows(), RowGroups::none)
                                           : find_keys()};
    Stopwatch watch;
    groups.label_by_size(options_.min_size);
    report_.clusters = groups.labelled;
    report_.dropped_clusters = groups.dropped;
    report_.catalogue =
        Cataloguer{context_, groups, {rows_.x, rows_.weights, rule_.periods}, rows_.schema.width}
            .build(divided);
    std::vector<Label> labels(rows_.x.rows());
    for (Index row = 0; row < rows_.x.rows(); ++row) labels[row] = groups.label_of_row(row);
    report_.noise_rows = all_reduce<Sum>(context_.ranks(), std::ranges::count(labels, noise));
    report_.catalogue_seconds = watch.lap();
    auto model = represent(labels);
    report_.labels = rows_.filter.expand(std::move(labels), noise);
    report_.core.resize(report_.labels.size());
    if (!report_.stopped) observer({"labels", 1, 1});
    return {std::move(model), std::move(report_)};
  }

 private:
  /// The key of each row's group, for `RowGroups`.
  Buffer<std::uint32_t> find_keys() {
    Points points = metric_.points(rows_.x, {0, rows_.x.rows()}, rows_.first_row,
                                   context_.threads(), context_.size() > 1);
    const auto grid = choose_grid(points);
    const double reach = rule_.radius * (rule_.min_points > 1 ? 2 : 1) * (1 + 1e-9);
    const Domain domain{context_.ranks(), rule_.periods, reach, points};
    report_.redistributed = domain.redistributed;
    report_.ghosts = domain.ghost_count;
    Stopwatch watch;
    std::iota(points.rows.begin(), points.rows.end(), 0);
    Linkage linkage = link(grid, std::move(points));
    report_.search_seconds = watch.lap();
    auto keys = domain.join_groups(linkage, rows_.first_row);
    report_.core_rows = all_reduce<Sum>(context_.ranks(), std::ranges::count(linkage.core, 1));
    for (Index row = 0, kept = 0; kept < std::ssize(linkage.core); ++row)
      report_.core.push_back(rows_.filter.keeps(row) && linkage.core[kept++] != 0);
    return keys;
  }

  /// The grid of cells, or nothing if a kd-tree must serve. All ranks get the same, so that they
  /// round their distances alike. Collective.
  [[nodiscard]] std::optional<CellGrid> choose_grid(const Points& points) const {
    if (points.dimensions > 3) return {};
    std::vector<double> lows(points.dimensions, HUGE_VAL);
    std::vector<double> highs(points.dimensions, -HUGE_VAL);
    for (Index i = 0; i < points.dimensions; ++i) {
      Extent extent;
      for (Index point = 0; point < points.size() && rule_.periods[i] == 0; ++point)
        extent.include({points[point][i], points[point][i]});
      std::tie(lows[i], highs[i]) = std::pair{extent.low, extent.high};
    }
    all_reduce<Minimum>(context_.ranks(), lows);
    all_reduce<Maximum>(context_.ranks(), highs);
    return CellGrid::of(rule_, lows, highs);
  }

  [[nodiscard]] Linkage link(const std::optional<CellGrid>& grid, Points points) const {
    const int threads = context_.threads();
    if (!grid) return TreeLinkage{rule_, std::move(points), threads}.run();
    if (points.dimensions == 1)
      return CellLinkage<1>{*grid, rule_, std::move(points), threads}.run();
    if (points.dimensions == 2)
      return CellLinkage<2>{*grid, rule_, std::move(points), threads}.run();
    return CellLinkage<3>{*grid, rule_, std::move(points), threads}.run();
  }

  /// The model, with representatives of the largest groups. The reach of each is at least the
  /// radius. Collective.
  [[nodiscard]] ClusterModel represent(std::span<const Label> labels) const {
    constexpr Index budget = 1 << 13;
    struct LabelledPoints {
      const ClusterRows& rows;
      const Periods& periods;
      std::span<const Label> labels;

      [[nodiscard]] Index size() const { return std::ssize(labels); }
      [[nodiscard]] Label label(Index i) const { return labels[i]; }
      [[nodiscard]] double key(Index i) const {
        return Random{sampling_seed, rows.first_row + i}.uniform();
      }
      void append(Index i, std::vector<double>& values) const {
        for (Index j = 0; j < rows.schema.width; ++j)
          values.push_back(periods.wrap(j, rows.x(i, j) + 0.0));
      }
    };
    std::vector<Index> sizes(std::min(report_.clusters, budget));
    for (Index row = 0;
         row < report_.catalogue.size() && report_.catalogue.label(row) < std::ssize(sizes); ++row)
      sizes[report_.catalogue.label(row)] = report_.catalogue.sizes[row];
    all_reduce<Maximum>(context_.ranks(), sizes);
    auto chosen =
        choose_representatives(context_, metric_, LabelledPoints{rows_, rule_.periods, labels},
                               std::vector(sizes.size(), rule_.radius), budget);
    return {metric_, {}, std::move(chosen), std::move(sizes)};
  }

  const Context& context_;
  const DbscanOptions& options_;
  ClusterRows rows_;
  LinkageRule rule_;
  Metric metric_;
  DbscanReport report_;
};

LODEMILL_API Trained<ClusterModel, DbscanReport> train_method(const Context& context,
                                                              const DbscanOptions& options,
                                                              const Policies& policies,
                                                              const TrainingInput& input,
                                                              const Observer& observer) {
  return run_training(context, options, [&] {
    return run_on_rows(
        input, [&](const File& file) { return read_points(context, file, input); },
        [&](Dataset data) {
          return DbscanTraining{context, options, std::move(data)}.run(policies.table_divided,
                                                                       observer);
        });
  });
}

}  // namespace lodemill::detail
