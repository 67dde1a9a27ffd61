#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "lodemill/cluster/density.hpp"
#include "lodemill/cluster/detail/steps.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"

namespace lodemill {

/// The label of a point that is in no cluster.
inline constexpr Label noise = -1;

/// What is not set is chosen from the data, and the report says how.
struct ClusterOptions {
  /// The density, on the unit cube, that points and the midpoints of edges must exceed. Without it,
  /// clusters are found by their valleys, each at its own density.
  std::optional<double> threshold = {};
  std::optional<int> level = {};         ///< Of the sparse grid.
  std::optional<double> lambda = {};     ///< The higher, the smoother the density.
  std::optional<Index> neighbours = {};  ///< Of each point in the graph.
  std::optional<Index> min_size = {};    ///< The fewest rows in a cluster.
  double tolerance = 1e-3;               ///< Of the solver's residual, relatively.
  Index max_iterations = 2000;           ///< Of the solver.
  /// What maps to the unit cube: one for all columns, or one each.
  std::vector<Bounds> bounds = {};
  bool standardize = false;  ///< Measure distances in each column's own spread.
  std::optional<std::array<Index, 2>> sketch = {};  ///< Two features in which to sketch the graph.
  /// The points that a rank takes over from another at a time, or 0 for none. Not under
  /// `Distributed`.
  std::optional<Index> packet_size = {};
  ClusterDevice device = {};  ///< Ranks may have different ones.

  void check() const {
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
    if (!std::ranges::all_of(bounds, &Bounds::sound))
      detail::fail("each of the `bounds` must rise, and be finite");
  }

  [[nodiscard]] Json to_json() const {
    using detail::or_null;
    Json box = Json::array();
    for (const auto [low, high] : bounds) box.push_back({low, high});
    return {{"threshold", or_null(threshold)},    {"level", or_null(level)},
            {"lambda", or_null(lambda)},          {"neighbours", or_null(neighbours)},
            {"min_size", or_null(min_size)},      {"tolerance", tolerance},
            {"max_iterations", max_iterations},   {"bounds", box},
            {"standardize", standardize},         {"sketch", or_null(sketch)},
            {"packet_size", or_null(packet_size)}};
  }
};

/// Some points and the edges that they kept, in two features, for a picture.
struct Sketch {
  struct Dot {
    std::array<double, 2> place;
    Label label;
  };

  std::array<Index, 2> features = {};
  std::vector<Dot> dots = {};
  std::vector<std::array<double, 4>> edges = {};  ///< The places of both ends.
};

struct DensityReport : Report {
  int level = 0;
  double lambda = 0;
  Index grid_points = 0;
  Index iterations = 0;
  double residual = 0;
  bool converged = false;
  double density_seconds = 0;
  double hat_seconds = 0;    ///< Of that, the right-hand side,
  double solve_seconds = 0;  ///< and the products with the matrix.
};

struct ClusterReport : DensityReport {
  /// Of this rank's rows, in their order: from 0 by falling size, or `noise`.
  std::vector<Label> labels = {};
  std::vector<Index> sizes = {};  ///< The rows of each cluster.
  Index noise_rows = 0;
  Index neighbours = 0;
  Index min_size = 0;
  Sketch sketch = {};         ///< If the options ask for one.
  Index searched_points = 0;  ///< Those of any rank whose neighbours this one found.
  double graph_seconds = 0;
  double search_seconds = 0;  ///< Of that.
  double label_seconds = 0;
  double evaluate_seconds = 0;  ///< Of that, the density at points and midpoints.
};

}  // namespace lodemill
