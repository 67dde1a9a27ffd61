#pragma once

#include "lodemill/cluster/detail/nearest.hpp"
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

template <>
struct Codec<ClusterModel> {
  static Json write(const ClusterModel& model) {
    require_trained(model);
    const auto& [values, labels, reaches] = model.representatives();
    const auto& [preprocessor, unit] = model.metric();
    require_room_for_json(model.density().grid_points() + 2 * std::ssize(values));
    Json density = {{"level", model.density().level()},
                    {"coefficients", model.density().coefficients()}};
    for (const auto [low, high] : model.density().bounds())
      density["bounds"].push_back({low, high});
    return {{"schema", encode(model.schema())},
            {"density", std::move(density)},
            {"scales", preprocessor.scaling().scales},
            {"unit", unit},
            {"points", values},
            {"labels", labels},
            {"reaches", reaches},
            {"sizes", model.sizes()},
            {"means", preprocessor.means()}};
  }

  static ClusterModel read(const Json& json) {
    const Json& density = json.at("density");
    std::vector<Bounds> bounds;
    for (const auto& pair : density.at("bounds")) bounds.push_back({pair.at(0), pair.at(1)});
    const std::vector<double> scales = json.at("scales");
    return {{Preprocessor{decode<Schema>(json.at("schema")),
                          {std::vector<double>(scales.size()), scales},
                          json.at("means")},
             json.at("unit")},
            {std::move(bounds), read_integer<int>(density.at("level")), density.at("coefficients")},
            {json.at("points"), read_integers<Label>(json.at("labels")), json.at("reaches")},
            read_integers<Index>(json.at("sizes"))};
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
  if (density_.bounds().size() != width || scales.size() != width ||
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
    for (std::size_t i = 0; i < nearest.size(); ++i)
      labels[first + queries.points().rows[i]] = detail::cluster_of(representatives_, nearest[i]);
  }
  return labels;
}

LODEMILL_API Label ClusterModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  metric_.preprocessor.require_fit(row.size());
  std::array<double, detail::max_dimensions> point{};
  metric_.preprocessor.for_each_input(row,
                                      [&](Index input, double value) { point.at(input) = value; });
  const detail::Points& points = tree_.points();
  detail::Neighbour nearest;
  for (Index i = 0; i < points.size(); ++i)
    nearest = std::min(
        nearest,
        {detail::squared_distance(point.data(), points[i], points.dimensions), points.rows[i]});
  return detail::cluster_of(representatives_, nearest);
}

}  // namespace lodemill
