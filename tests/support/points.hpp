#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <lodemill/cluster.hpp>
#include <lodemill/cluster/detail/density_fit.hpp>
#include <lodemill/cluster/detail/graph.hpp>
#include <vector>

#include "support/support.hpp"

using Coordinate = std::function<double(Index row, Index column)>;

inline lm::Features rows_from(lm::Range rows, Index width, const Coordinate& coordinate) {
  std::vector<lm::Values> columns;
  for (Index column = 0; column < width; ++column) {
    std::vector<double> values;
    for (Index row = rows.begin; row < rows.end; ++row) values.push_back(coordinate(row, column));
    columns.emplace_back(std::move(values));
  }
  return lm::Features{std::move(columns)};
}

inline lm::detail::Metric plain_metric(Index width, const lm::detail::Periods& periods = {}) {
  return {lm::Preprocessor{{.width = width}, lm::Standardization::none(width)}, 1, periods};
}

inline std::vector<std::vector<Index>> brute_force_neighbours(
    const lm::Features& x, Index count, const lm::detail::Periods& periods = {}) {
  const auto points = plain_metric(x.width(), periods).points(x, {0, x.rows()}, 0);
  std::vector<double> image(x.width());
  std::vector<std::vector<Index>> all(x.rows());
  for (Index row = 0; row < x.rows(); ++row) {
    std::vector<std::pair<double, Index>> others;
    for (Index other = 0; other < x.rows(); ++other) {
      for (Index i = 0; i < x.width(); ++i)
        image[i] = periods.nearest_image(i, points[other][i], points[row][i]);
      if (other != row)
        others.emplace_back(lm::detail::squared_distance(image.data(), points[other], x.width()),
                            other);
    }
    std::ranges::sort(others);
    for (Index i = 0; i < std::min(count, std::ssize(others)); ++i)
      all[row].push_back(others[i].second);
  }
  return all;
}

/// Compares the graph with brute force, on awkward points and under both tables. Collective.
inline void check_neighbours(const lm::ClusterOptions& options) {
  const auto context = world(2);
  const auto draw = [](Index row, Index column) { return lm::Random{1, 100 * row + column}; };
  const std::vector<std::tuple<Index, Coordinate, std::vector<double>>> cases = {
      {3, [&](Index r, Index c) { return draw(r, c).uniform(-1, 2); }, {1, 0, 0.05}},
      {2, [&](Index r, Index c) { return draw(r, c).below(20); }, {20, 3}},
      {7, [&](Index r, Index c) { return draw(r, c).uniform(); }, {}},
      {3, [&](Index r, Index c) { return draw(r, c).below(9); }, {}},
      {1,
       [&](Index r, Index c) { return 1e9 * static_cast<double>(r % 2) + draw(r, c).normal(); },
       {}},
      {2,
       [&](Index r, Index c) {
         return r % 100 == 0 ? 1e40 * draw(r, c).normal() : 1e-20 * draw(r, c).normal();
       },
       {}}};
  for (const auto& [width, coordinate, periodic] : cases) {
    for (const Index rows : {3, 9, 700}) {
      const auto expected =
          brute_force_neighbours(rows_from({0, rows}, width, coordinate), 6, {periodic});
      const auto own = lm::share({0, rows}, context.size(), context.rank());
      const auto metric = plain_metric(width, {periodic});
      lm::detail::PointCloud cloud{context, rows_from(own, width, coordinate), own.begin, metric,
                                   rows};
      cloud.replicate(1);
      for (const bool divided : {false, true}) {
        using lm::detail::make_table;
        const lm::detail::Policies table{
            .table_divided = divided,
            .make_double_table =
                divided ? make_table<lm::Distributed, double> : make_table<lm::Replicated, double>};
        const lm::detail::Executor executor{context, {1, 1}, options, !divided};
        const lm::detail::Graph graph{executor, cloud, metric, 6, table};
        const auto row_of = graph.field(1, [&](Index point) { return cloud.points().rows[point]; });
        Index right = 0;
        for (Index point = 0; point < graph.size(); ++point) {
          right += Index{std::ranges::equal(
              graph.links(point), expected[cloud.points().rows[point]], {},
              [&](lm::detail::Link link) { return static_cast<Index>(row_of[link.to]); })};
        }
        CHECK(lm::all_reduce<lm::Sum>(context.ranks(), right) == rows);
      }
    }
  }
}
