#pragma once

#include "lodemill/cluster/detail/far_queries.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/io/detail/model_codec.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const ClusterModel& model) {
  if (model.representatives().labels.empty()) fail("the model has not been trained");
}

inline Label cluster_of(const Representatives& representatives, Neighbour nearest) {
  const Label label = nearest.row == Neighbour::none ? noise : representatives.labels[nearest.row];
  return label != noise && std::sqrt(nearest.squared_distance) <= representatives.reaches[label]
             ? label
             : noise;
}

/// Updates the `nearest` representative of each of the `queries` with those of their images.
inline void look_across_boundaries(const ClusterModel& model, const Points& queries, const KdTree& tree, std::span<Neighbour> nearest) {
  FarQueries far{model.metric()};
  for (std::uint32_t i = 0; i < queries.size(); ++i) far.add(queries[i], i, nearest[i].squared_distance, false);
  const auto more = FarQueries::answer(far.points, far.radii, 1, tree.unit(), 1, [&](const KdTree& images, std::span<Neighbour> found) {
    find_nearest(images, {0, images.leaves()}, tree, 0, found, 1);
  });
  for (std::size_t i = 0; i < more.size(); ++i)
    nearest[far.points.rows[i]] = std::min(nearest[far.points.rows[i]], more[i]);
}

template <>
struct Codec<ClusterModel> {
  static Json write(const ClusterModel& model) {
    require_trained(model);
    const auto& [values, labels, reaches] = model.representatives();
    const auto& [preprocessor, unit, periods] = model.metric();
    require_room_for_json(model.density().grid_points() + 2 * std::ssize(values));
    Json density = {{"level", model.density().level()},
                    {"coefficients", model.density().coefficients()}};
    for (const auto [low, high] : model.density().bounds())
      density["bounds"].push_back({low, high});
    if (model.density().periods().any()) density["periodic"] = model.density().periods().lengths;
    return {{"schema", encode(model.schema())},
            {"density", model.density().grid_points() > 0 ? std::move(density) : Json{}},
            {"periodic", periods.lengths},
            {"scales", preprocessor.scaling().scales},
            {"unit", unit},
            {"points", values},
            {"labels", labels},
            {"reaches", reaches},
            {"sizes", model.sizes()},
            {"means", preprocessor.means()}};
  }

  static ClusterModel read(const Json& json) {
    const std::vector<double> scales = json.at("scales");
    return {{Preprocessor{decode<Schema>(json.at("schema")),
                          {std::vector<double>(scales.size()), scales},
                          json.at("means")},
             json.at("unit"), {json.value("periodic", std::vector<double>{})}},
            read_density(json.at("density")),
            {json.at("points"), read_integers<Label>(json.at("labels")), json.at("reaches")},
            read_integers<Index>(json.at("sizes"))};
  }

 private:
  static Density read_density(const Json& json) {
    if (json.is_null()) return {};
    std::vector<Bounds> bounds;
    for (const auto& pair : json.at("bounds")) bounds.push_back({pair.at(0), pair.at(1)});
    return {std::move(bounds), read_integer<int>(json.at("level")), json.at("coefficients"), json.value("periodic", std::vector<double>{})};
  }
};

}  // namespace detail

LODEMILL_API ClusterModel::ClusterModel(detail::Metric metric, Density density,
                                        detail::Representatives representatives,
                                        std::vector<Index> sizes)
    : metric_{std::move(metric)},
      density_{std::move(density)},
      representatives_{std::move(representatives)},
      sizes_{std::move(sizes)} {
  const detail::MaskedTraps masked;
  const auto& [values, labels, reaches] = representatives_;
  const auto& scales = metric_.preprocessor.scaling().scales;
  const auto width = static_cast<std::size_t>(schema().width);
  const auto is_label = [&](Label label) { return label >= noise && label < std::ssize(sizes_); };
  const auto is_scale = [](double scale) { return scale > 1e-150 && scale < 1e150; };
  metric_.periods.check(schema().width);
  if ((density_.grid_points() > 0 && density_.bounds().size() != width) || width > detail::max_cluster_columns || scales.size() != width ||
      metric_.dimensions() != schema().width || labels.empty() ||
      values.size() != labels.size() * width || reaches.size() != sizes_.size() ||
      !std::ranges::all_of(labels, is_label) || !std::ranges::all_of(scales, is_scale) ||
      !is_scale(metric_.unit))
    detail::fail("the parts of the clustering do not fit each other");
  tree_ = representatives_.tree(metric_);
}

LODEMILL_API std::vector<Label> ClusterModel::predict(const Features& x) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  metric_.preprocessor.require_fit(x);
  std::vector<Label> labels(x.rows());
  constexpr Index batch = 1 << 16;
  for (Index first = 0; first < x.rows(); first += batch) {
    const auto queries =
        metric_.tree(metric_.points(x, {first, std::min(first + batch, x.rows())}, 0));
    std::vector<detail::Neighbour> nearest(queries.points().size());
    detail::find_nearest(queries, {0, queries.leaves()}, tree_, 0, nearest, 1);
    if (metric_.periods.any()) detail::look_across_boundaries(*this, queries.points(), tree_, nearest);
    for (std::size_t i = 0; i < nearest.size(); ++i)
      labels[first + queries.points().rows[i]] = detail::cluster_of(representatives_, nearest[i]);
  }
  return labels;
}

LODEMILL_API Label ClusterModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  metric_.preprocessor.require_fit(row.size());
  std::array<double, detail::max_cluster_columns> point;
  std::fill_n(point.begin(), schema().width, 0);
  metric_.preprocessor.for_each_input(row,
                                      [&](Index input, double value) { point.at(input) = metric_.periods.wrap(input, value); });
  const detail::Points& points = tree_.points();
  detail::Neighbour nearest;
  std::array<double, detail::max_cluster_columns> image;
  for (Index i = 0; i < points.size(); ++i) {
    for (Index j = 0; j < std::ssize(metric_.periods.lengths); ++j) image[j] = metric_.periods.nearest_image(j, points[i][j], point[j]);
    const double* const query = metric_.periods.any() ? image.data() : point.data();
    nearest = std::min(nearest, {detail::squared_distance(query, points[i], points.dimensions), points.rows[i]});
  }
  return detail::cluster_of(representatives_, nearest);
}

}  // namespace lodemill
