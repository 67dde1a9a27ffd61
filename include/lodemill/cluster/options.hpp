#pragma once

#include "lodemill/cluster/catalogue.hpp"
#include "lodemill/cluster/density.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"

namespace lodemill {

/// The label of a point that is in no cluster.
inline constexpr Label noise = -1;

namespace detail {
class ClusterSteps;
}

/// Runs a clustering's kernels, as an `opencl::Device` does. If it is empty, the CPU runs them.
using ClusterDevice =
    std::function<std::unique_ptr<detail::ClusterSteps>(const detail::SparseGrid&, int threads)>;

/// The indices of the two features onto which a `Sketch` is projected.
using FeaturePair = std::array<Index, 2>;

/// The options of `SparseGridClustering`. Unset ones are chosen from the data, and reported.
struct ClusterOptions {
  LODEMILL_FIELD(std::optional<double>, threshold,
                 "The density on the unit cube that points and the midpoints of edges must exceed; "
                 "by default each cluster is found at its own density") = {};
  LODEMILL_FIELD(double, significance,
                 "How far a valley must stand out from sampling noise to part two clusters; a "
                 "lower one splits more") = 3;
  LODEMILL_FIELD(
      std::optional<int>, level,
      "The level of the sparse grid; by default up to 10, with at most 50,000 grid points") = {};
  LODEMILL_FIELD(std::optional<double>, lambda,
                 "The regularisation strength of the density: higher is smoother; by default "
                 "chosen from the `level`") = {};
  LODEMILL_FIELD(std::optional<Index>, neighbours,
                 "The k of the k-nearest-neighbour graph; by default 12, fewer for "
                 "under 144 points, and up to 80 for data along lines") = {};
  LODEMILL_FIELD(std::optional<Index>, min_size,
                 "The minimum number of rows in a cluster; by default 12, or with a `threshold` "
                 "max(12, min(0.1% of the rows, 5% of the largest cluster))") = {};
  LODEMILL_FIELD(double, tolerance,
                 "The relative residual at which conjugate gradients stop") = 1e-3;
  LODEMILL_FIELD(Index, max_iterations, "The iteration limit of conjugate gradients") = 2000;
  LODEMILL_FIELD(std::vector<Bounds>, bounds,
                 "The values that map to 0 and 1 of the unit cube, for all columns or for each; by "
                 "default just around the data") = {};
  LODEMILL_FIELD(std::vector<double>, periodic,
                 "The length of a periodic box, for all columns or for each, with 0 for an open "
                 "one; by default none") = {};
  LODEMILL_FIELD(bool, standardize, "Scale each column to unit variance for distances") = false;
  LODEMILL_FIELD(
      std::optional<FeaturePair>, sketch,
      "Two features onto which the report projects a sample of the graph, for a plot") = {};
  LODEMILL_FIELD(std::optional<Index>, packet_size,
                 "The points that a rank takes over from a slower one at a time under a replicated "
                 "table, or 0 for none; by default 2,048, or 4,096 a thread",
                 Role::layout) = {};
  LODEMILL_FIELD(ClusterDevice, device, "The device for this rank's kernels; by default the CPU",
                 Role::own) = {};

  void check() const {
    detail::check_periodic(periodic);
    if (!(significance >= 0 && significance <= 50))
      detail::fail("`significance` must be from 0 to 50");
    if (!std::isfinite(threshold.value_or(0))) detail::fail("`threshold` must be finite");
    if (!Range{1, detail::max_level + 1}.contains(level.value_or(1)))
      detail::fail("`level` must be from 1 to ", detail::max_level);
    if (!(lambda.value_or(0) >= 0 && lambda.value_or(0) < 1e30))
      detail::fail("`lambda` must be from 0 to 1e30");
    const Index fewest = threshold ? 1 : 3;
    if (!Range{fewest, 1001}.contains(neighbours.value_or(fewest)))
      detail::fail("`neighbours` must be from ", fewest, " to 1000");
    if (min_size.value_or(1) < 1) detail::fail("`min_size` must be at least 1");
    if (!(tolerance > 0 && tolerance < 1)) detail::fail("`tolerance` must be between 0 and 1");
    if (max_iterations < 1) detail::fail("`max_iterations` must be at least 1");
    if (!Range{0, Index{1} << 40}.contains(packet_size.value_or(0)))
      detail::fail("`packet_size` must be from 0 to 1e12");
    if (!std::ranges::all_of(bounds, &Bounds::is_valid))
      detail::fail("each of the `bounds` must rise, and be finite");
  }
};

/// A sample of the points and their kept edges, projected onto two features for a plot.
struct Sketch {
  struct Dot {
    std::array<double, 2> place;
    Label label;
  };

  std::array<Index, 2> features = {};
  std::vector<Dot> dots = {};
  std::vector<std::array<double, 4>> edges = {};  ///< The coordinates of both ends.
};

/// The report of a sparse-grid density estimate: its grid, and the convergence of its solver.
struct DensityReport : Report {
  using Base = Report;
  LODEMILL_FIELD(int, level, "The level of the sparse grid") = 0;
  LODEMILL_FIELD(double, lambda, "The regularisation strength of the density") = 0;
  LODEMILL_FIELD(Index, grid_points, "The number of sparse grid points") = 0;
  LODEMILL_FIELD(Index, iterations, "The number of conjugate gradient iterations") = 0;
  LODEMILL_FIELD(double, residual, "The relative residual that conjugate gradients reached") = 0;
  LODEMILL_FIELD(bool, converged, "Whether the residual is within the tolerance") = false;
  LODEMILL_FIELD(double, density_seconds, "The time to estimate the density") = 0;
  LODEMILL_FIELD(double, hat_seconds, "The density's time in the right-hand side") = 0;
  LODEMILL_FIELD(double, solve_seconds, "The density's time in conjugate gradients") = 0;
};

/// The report of `SparseGridClustering`, with the labels of this rank's rows and the catalogue.
struct ClusterReport : DensityReport {
  using Base = DensityReport;
  /// The cluster of each of this rank's rows: from 0 for the largest, or `noise`.
  std::vector<Label> labels = {};
  LODEMILL_FIELD(std::vector<Index>, sizes, "The number of rows in each cluster") = {};
  LODEMILL_FIELD(
      std::vector<double>, significances,
      "That of the weakest valley around each cluster, up to 99; none with a `threshold`") = {};
  Catalogue catalogue = {};
  LODEMILL_FIELD(Index, dropped_clusters, "The number of clusters below `min_size`") = 0;
  LODEMILL_FIELD(Index, noise_rows, "The number of rows in no cluster") = 0;
  LODEMILL_FIELD(Index, neighbours, "The k of the k-nearest-neighbour graph") = 0;
  LODEMILL_FIELD(Index, min_size, "The minimum cluster size that was applied, in rows") = 0;
  Sketch sketch = {};  ///< Empty unless the options ask for one.
  LODEMILL_FIELD(Index, searched_points,
                 "The number of points, of any rank, whose neighbours this rank found") = 0;
  LODEMILL_FIELD(double, graph_seconds, "The time to build the neighbour graph") = 0;
  LODEMILL_FIELD(double, search_seconds, "The graph's time in the neighbour search") = 0;
  LODEMILL_FIELD(double, label_seconds, "The time to find the clusters in the graph") = 0;
  LODEMILL_FIELD(double, evaluate_seconds,
                 "The part of `label_seconds` that evaluates the density at points and midpoints") =
      0;
};

}  // namespace lodemill
