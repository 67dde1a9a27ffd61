#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/cluster/density.hpp"
#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/options.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {
namespace detail {

/// The largest value that a point may have: squared distances must be finite.
inline constexpr double max_coordinate = 1e100;

/// Labelled training points, which stand for all.
struct Representatives {
  std::vector<double> values;  ///< Point after point, in the metric's space.
  std::vector<Label> labels;
  std::vector<double> reaches;  ///< For each cluster: no member is farther from one of these.

  friend bool operator==(const Representatives&, const Representatives&) = default;
};

/// A tree of points that are numbered in their given order.
inline KdTree numbered_tree(const Metric& metric, std::span<const double> values) {
  Points points{metric.dimensions(),
                {values.begin(), values.end()},
                Buffer<std::uint32_t>(values.size() / metric.dimensions())};
  std::iota(points.rows.begin(), points.rows.end(), 0);
  return metric.tree(points.select(KdOrder{points, 1}.take()));
}

}  // namespace detail

/// A clustering: the density, and a bounded number of labelled points. A plain value: it needs no
/// MPI, and threads may share one.
class ClusterModel {
 public:
  static constexpr std::string_view kind = "cluster";

  /// A model to assign to. Predicting with it throws.
  ClusterModel() = default;

  /// `means` is empty, or has what stands for each feature where it is missing.
  ClusterModel(Schema schema, Density density, detail::Metric metric,
               detail::Representatives representatives, std::vector<Index> sizes,
               std::vector<double> means)
      : schema_{std::move(schema)},
        density_{std::move(density)},
        metric_{std::move(metric)},
        representatives_{std::move(representatives)},
        sizes_{std::move(sizes)},
        means_{std::move(means)} {
    const detail::MaskedTraps masked;
    check();
    tree_ = detail::numbered_tree(metric_, representatives_.values);
  }

  /// For each row, the cluster of the nearest representative, or `noise` if that is noise or out of
  /// its cluster's reach.
  [[nodiscard]] std::vector<Label> predict(const Features& x) const {
    const detail::MaskedTraps masked;
    require_fit(x);
    std::vector<Label> labels(x.rows());
    std::vector<double> values;
    constexpr Index batch = 1 << 16;
    for (Index first = 0; first < x.rows(); first += batch) {
      values.clear();
      for (Index row = first; row < std::min(first + batch, x.rows()); ++row) {
        for (Index i = 0; i < schema_.width; ++i)
          values.push_back(metric_.coordinate(usable(x(row, i), i), i));
      }
      const auto queries = detail::numbered_tree(metric_, values);
      std::vector<detail::Neighbour> nearest(queries.points().size());
      detail::find_nearest(queries, {0, queries.leaves()}, tree_, 0, nearest, 1);
      for (std::size_t i = 0; i < nearest.size(); ++i)
        labels[first + queries.points().rows[i]] = label_of(nearest[i]);
    }
    return labels;
  }

  /// The same, with columns matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(conform_features(data, schema_));
  }

  /// The cluster of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  template <DenseRow Row>
  [[nodiscard]] Label predict_one(const Row& row) const {
    const detail::MaskedTraps masked;
    require_fit(Features{});
    detail::require_width(static_cast<Index>(row.size()), schema_);
    std::array<double, detail::max_dimensions> point{};
    for (Index i = 0; i < schema_.width; ++i)
      point[i] = metric_.coordinate(usable(detail::value_at(row, i), i), i);
    const detail::Points& points = tree_.points();
    detail::Neighbour nearest;
    for (Index i = 0; i < points.size(); ++i) {
      nearest = std::min(nearest, {detail::squared_distance(point.data(), points[i], schema_.width),
                                   points.rows[i]});
    }
    return label_of(nearest);
  }

  [[nodiscard]] const Density& density() const { return density_; }
  [[nodiscard]] const Schema& schema() const { return schema_; }

  /// The training rows of each cluster, falling.
  [[nodiscard]] std::span<const Index> sizes() const { return sizes_; }

  /// The representatives, in two features.
  [[nodiscard]] Sketch sketch(std::array<Index, 2> features) const {
    Sketch result{features};
    for (Index i = 0; i < std::ssize(representatives_.labels); ++i) {
      const auto value = [&](Index feature) {
        return representatives_.values[i * schema_.width + feature] / metric_.scales.at(feature);
      };
      result.dots.push_back({{value(features[0]), value(features[1])}, representatives_.labels[i]});
    }
    return result;
  }

  [[nodiscard]] Json to_json() const {
    require_fit(Features{});
    detail::require_room_for_json(density_.grid_points() + 2 * std::ssize(representatives_.values));
    return {{"schema", schema_.to_json()},
            {"density", density_.to_json()},
            {"scales", metric_.scales},
            {"unit", metric_.unit},
            {"points", representatives_.values},
            {"labels", representatives_.labels},
            {"reaches", representatives_.reaches},
            {"sizes", sizes_},
            {"means", means_}};
  }

  static ClusterModel from_json(const Json& json) {
    const auto whole_numbers = [&](const char* name) {
      std::vector<Index> numbers;
      for (const auto& number : json.at(name))
        numbers.push_back(detail::whole_number<Index>(number));
      return numbers;
    };
    return {Schema::from_json(json.at("schema")),
            Density::from_json(json.at("density")),
            {json.at("scales"), json.at("unit")},
            {json.at("points"), whole_numbers("labels"), json.at("reaches")},
            whole_numbers("sizes"),
            json.at("means")};
  }

  friend bool operator==(const ClusterModel& a, const ClusterModel& b) {
    return a.schema_ == b.schema_ && a.density_ == b.density_ && a.metric_ == b.metric_ &&
           a.representatives_ == b.representatives_ && a.sizes_ == b.sizes_ && a.means_ == b.means_;
  }

 private:
  void check() const {
    const auto& [values, labels, reaches] = representatives_;
    const auto width = static_cast<std::size_t>(schema_.width);
    const auto is_label = [&](Label label) { return label >= noise && label < std::ssize(sizes_); };
    const auto is_scale = [](double scale) { return scale > 1e-150 && scale < 1e150; };
    if (density_.bounds().size() != width || metric_.scales.size() != width ||
        (!means_.empty() && means_.size() != width) || labels.empty() ||
        values.size() != labels.size() * width || reaches.size() != sizes_.size() ||
        !std::ranges::all_of(labels, is_label) || !std::ranges::all_of(metric_.scales, is_scale) ||
        !is_scale(metric_.unit)) {
      detail::fail("the parts of the clustering do not fit each other");
    }
  }

  void require_fit(const Features& x) const {
    if (representatives_.labels.empty()) detail::fail("the model has not been trained");
    detail::require_width(x, schema_);
  }

  [[nodiscard]] double usable(double value, Index feature) const {
    if (std::abs(value) <= detail::max_coordinate) return value;
    if (std::isnan(value) && !means_.empty()) return means_[feature];
    detail::fail("column ", detail::quote(schema_.name(feature)), ": ",
                 std::isnan(value) ? detail::missing_value_refused : "the value is beyond 1e100");
  }

  [[nodiscard]] Label label_of(detail::Neighbour nearest) const {
    const Label label =
        nearest.row == detail::Neighbour::none ? noise : representatives_.labels[nearest.row];
    return label != noise && std::sqrt(nearest.squared_distance) <= representatives_.reaches[label]
               ? label
               : noise;
  }

  Schema schema_;
  Density density_;
  detail::Metric metric_;
  detail::Representatives representatives_;
  std::vector<Index> sizes_;
  std::vector<double> means_;
  detail::KdTree tree_;
};

}  // namespace lodemill
