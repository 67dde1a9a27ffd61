#pragma once

#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/io/detail/model_codec.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const ClusterModel& model) {
  if (model.representatives().labels.empty()) fail("the model has not been trained");
}

template <>
struct Codec<ClusterModel> {
  static Json write(const ClusterModel& model) {
    require_trained(model);
    const auto& [values, labels, reaches] = model.representatives();
    const auto& [preprocessor, unit, periods] = model.metric();
    require_room_for_json(8 * model.schema().width);
    Json density = {{"level", model.density().level()},
                    {"coefficients", array_of(model.density().coefficients())}};
    for (const auto [low, high] : model.density().bounds())
      density["bounds"].push_back({low, high});
    if (model.density().periods().any()) density["periodic"] = model.density().periods().lengths;
    return {{"schema", encode(model.schema())},
            {"density", model.density().grid_points() > 0 ? std::move(density) : Json{}},
            {"periodic", periods.lengths},
            {"scales", array_of(preprocessor.scaling().scales)},
            {"unit", unit},
            {"points", array_of(values, model.schema().width)},
            {"labels", array_of(labels)},
            {"reaches", array_of(reaches)},
            {"sizes", array_of(model.sizes())},
            {"means", array_of(preprocessor.means())}};
  }

  static ClusterModel read(const Json& json) {
    const std::vector<double> scales = read_reals(json.at("scales"));
    return {{Preprocessor{decode<Schema>(json.at("schema")),
                          {std::vector<double>(scales.size()), scales},
                          read_reals(json.at("means"))},
             json.at("unit"),
             {read_reals(json.value("periodic", Json::array()))}},
            read_density(json.at("density")),
            {read_reals(json.at("points")), read_integers<Label>(json.at("labels")),
             read_reals(json.at("reaches"))},
            read_integers<Index>(json.at("sizes"))};
  }

 private:
  static Density read_density(const Json& json) {
    if (json.is_null()) return {};
    std::vector<Bounds> bounds;
    for (const auto& pair : json.at("bounds")) {
      const auto ends = read_reals(pair);
      if (ends.size() != 2) fail("bounds come in pairs");
      bounds.push_back({ends[0], ends[1]});
    }
    return {std::move(bounds), read_integer<int>(json.at("level")),
            read_reals(json.at("coefficients")), read_reals(json.value("periodic", Json::array()))};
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
  if ((density_.grid_points() > 0 && density_.bounds().size() != width) ||
      width > detail::max_cluster_columns || scales.size() != width ||
      metric_.dimensions() != schema().width || labels.empty() ||
      values.size() != labels.size() * width || reaches.size() != sizes_.size() ||
      !std::ranges::all_of(labels, is_label) || !std::ranges::all_of(scales, is_scale) ||
      !is_scale(metric_.unit))
    detail::fail("the parts of the clustering do not fit each other");
  tree_ = representatives_.tree(metric_);
  for (const double reach : reaches) max_reach_ = std::max(max_reach_, reach);
}

LODEMILL_API Label ClusterModel::label_of(double* point) const {
  for (Index i = 0; i < std::ssize(metric_.periods.lengths); ++i)
    point[i] = metric_.periods.wrap(i, point[i]);
  detail::Neighbour nearest{max_reach_ * max_reach_ * (1 + 1e-9)};
  const auto search = [&] {
    LODEMILL_KERNEL(search_point)(tree_, point, 0, {0, tree_.leaves()}, nearest);
  };
  search();
  metric_.periods.for_each_image(point, nearest.squared_distance * (1 + 1e-9), search);
  const Label label =
      nearest.row == detail::Neighbour::none ? noise : representatives_.labels[nearest.row];
  return label != noise && std::sqrt(nearest.squared_distance) <= representatives_.reaches[label]
             ? label
             : noise;
}

LODEMILL_API void ClusterModel::predict(const Features& x, ResultView labels, int threads) const {
  detail::require_trained(*this);
  metric_.preprocessor.require_fit(x);
  labels.require_shape(x.rows(), 1);
  const auto each = [&](Range rows) {
    const detail::MaskedTraps masked;
    std::array<double, detail::max_cluster_columns> point;
    labels.write(rows, [&](Index i, Index /*column*/) {
      metric_.preprocessor.write(x, {rows.begin + i, rows.begin + i + 1}, point.data());
      return label_of(point.data());
    });
  };
  parallel_ranges(threads, x.rows(), 256, std::cref(each));
}

LODEMILL_API Label ClusterModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  metric_.preprocessor.require_fit(row.size());
  std::array<double, detail::max_cluster_columns> point;
  metric_.preprocessor.write(row, point.data());
  return label_of(point.data());
}

}  // namespace lodemill
