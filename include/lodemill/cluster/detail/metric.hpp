#pragma once

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/cluster/detail/periods.hpp"
#include "lodemill/data/preprocessor.hpp"

namespace lodemill::detail {

/// The space in which distances are measured.
struct Metric {
  Preprocessor preprocessor;  ///< Has offsets of 0, and scales of 1 unless it standardises.
  double unit = 1;  ///< About the largest standard deviation; it keeps distances in float range.
  Periods periods = {};  ///< In scaled units.

  [[nodiscard]] Index dimensions() const { return preprocessor.inputs(); }

  /// A point's coordinate, in the data's units.
  [[nodiscard]] double value(double coordinate, Index column) const {
    return coordinate / preprocessor.scaling().scales[column];
  }

  /// Some `rows` of `x`, wrapped into the periodic box and numbered from `first_number`.
  /// `with_room` reserves memory for a quarter more points.
  [[nodiscard]] Points points(const Features& x, Range rows, Index first_number, int threads = 1,
                              bool with_room = false) const {
    Points result{dimensions(), {}, Buffer<std::uint32_t>(rows.size())};
    result.values.reserve((rows.size() + (with_room ? rows.size() / 4 : 0)) * dimensions());
    result.values.resize(rows.size() * dimensions());
    parallel_ranges(threads, rows.size(), 2048, [&](Range some) {
      const std::span values(&result.values[some.begin * dimensions()], some.size() * dimensions());
      preprocessor.write(x, {rows.begin + some.begin, rows.begin + some.end}, values.data());
      for (Index i = 0; i < std::ssize(periods.lengths); ++i) {
        for (Index place = i; place < std::ssize(values); place += dimensions())
          values[place] = periods.wrap(i, values[place]);
      }
    });
    std::iota(result.rows.begin(), result.rows.end(), static_cast<std::uint32_t>(first_number));
    return result;
  }

  /// Builds a kd-tree of `points`, which may be in any order.
  [[nodiscard]] KdTree tree(const Points& points) const {
    return {points.select(KdOrder{points, 1}.take()), unit};
  }

  friend bool operator==(const Metric&, const Metric&) = default;
};

/// The sample of labelled training points that prediction searches.
struct Representatives {
  std::vector<double> values;  ///< Row-major, in the metric's space.
  std::vector<Label> labels;
  std::vector<double> reaches;  ///< Each cluster's greatest distance to a representative.

  /// A kd-tree of the representatives, whose row numbers index `labels`.
  [[nodiscard]] KdTree tree(const Metric& metric) const {
    Points points{
        metric.dimensions(), {values.begin(), values.end()}, Buffer<std::uint32_t>(labels.size())};
    std::iota(points.rows.begin(), points.rows.end(), 0);
    return metric.tree(points);
  }

  friend bool operator==(const Representatives&, const Representatives&) = default;
};

}  // namespace lodemill::detail
