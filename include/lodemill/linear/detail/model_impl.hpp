#pragma once

#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/linear/detail/decisions.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const LinearModel& model) {
  if (model.planes().empty()) fail("the model has not been trained");
}

inline Label label_of(std::span<const Label> known, std::span<const double> values) {
  return known[values.size() == 1 ? Index{values[0] > 0}
                                  : std::ranges::max_element(values) - values.begin()];
}

/// The file stores a mean for each input, of which only those of numeric features are used.
template <>
struct Codec<LinearModel> {
  static Json write(const LinearModel& model) {
    require_trained(model);
    require_room_for_json(8 * model.planes().size() + 3 * model.schema().columns.size());
    const Preprocessor& preprocessor = model.preprocessor();
    std::vector<double> means(preprocessor.means().empty() ? 0 : model.inputs());
    for (Index feature = 0; feature < std::ssize(preprocessor.means()); ++feature)
      means[preprocessor.one_hot().first_input(feature)] = preprocessor.means()[feature];
    Json json = {{"schema", encode(model.schema())},
                 {"loss", name_of(model.loss())},
                 {"means", array_of(std::move(means))}};
    for (const auto& [bias, weights] : model.planes())
      json["planes"].push_back({{"bias", bias}, {"weights", array_of(weights)}});
    return json;
  }

  static LinearModel read(const Json& json) {
    auto schema = decode<Schema>(json.at("schema"));
    const OneHot one_hot{schema};
    std::vector<double> means = read_reals(json.at("means"));
    if (!means.empty() && std::ssize(means) != one_hot.inputs()) fail("each input needs a mean");
    for (Index feature = 0; !means.empty() && feature < schema.width; ++feature)
      means[feature] = means[one_hot.first_input(feature)];
    if (!means.empty()) means.resize(schema.width);
    std::vector<Hyperplane> planes;
    for (const auto& plane : json.at("planes"))
      planes.push_back({plane.at("bias"), read_reals(plane.at("weights"))});
    return {std::move(schema), named_value<Loss>(json.at("loss")), std::move(planes),
            std::move(means)};
  }
};

}  // namespace detail

LODEMILL_API LinearModel::LinearModel(Schema schema, Loss loss, std::vector<Hyperplane> planes,
                                      std::vector<double> means)
    : preprocessor_{std::move(schema), {}, std::move(means)},
      loss_{loss},
      planes_{std::move(planes)} {
  const Index classes = preprocessor_.schema().classes.size();
  if (classes < 2 || std::ssize(planes_) != planes_for(classes))
    detail::fail("two classes need one plane, and more need one each");
  for (const auto& [bias, weights] : planes_) {
    if (!std::isfinite(bias) || std::ssize(weights) != inputs() || !detail::all_finite(weights))
      detail::fail("a plane needs a finite weight for each of the ", inputs(), " inputs");
  }
}

LODEMILL_API void LinearModel::predict(const Features& x, ResultView labels, int threads) const {
  detail::require_trained(*this);
  labels.require_shape(x.rows(), 1);
  detail::for_each_decision(*this, x, threads, [&](Range rows, detail::Strided<double> values) {
    labels.write(rows, [values, known = std::span{schema().classes.labels}, size = planes_.size()](
                           Index i, Index /*column*/) {
      return detail::label_of(known, {values[i], size});
    });
  });
}

LODEMILL_API Label LinearModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  preprocessor_.require_fit(row.size());
  detail::RowWorkspace space;
  const std::span values{space.take<double>(std::ssize(planes_)), planes_.size()};
  detail::decide_one(*this, row, space, values.data());
  return detail::label_of(schema().classes.labels, values);
}

LODEMILL_API void LinearModel::decision_values(const Features& x, ResultView results,
                                               int threads) const {
  detail::require_trained(*this);
  results.require_shape(x.rows(), std::ssize(planes_));
  detail::for_each_decision(*this, x, threads, [&](Range rows, detail::Strided<double> values) {
    results.write(rows, [&](Index i, Index plane) { return values[i][plane]; });
  });
}

LODEMILL_API void LinearModel::probabilities(const Features& x, ResultView results,
                                             int threads) const {
  if (loss_ != Loss::logistic)
    detail::fail(
        "only a model with the logistic loss has probabilities; this one has decision values");
  const Index planes = std::ssize(planes_);
  results.require_shape(x.rows(), schema().classes.size());
  detail::for_each_decision(*this, x, threads, [&](Range rows, detail::Strided<double> values) {
    const std::span odds_against(values.data, rows.size() * planes);
    for (double& value : odds_against) value = std::clamp(-value, -700.0, 700.0);
    LODEMILL_KERNEL(exponentiate<double>)(odds_against);
    if (planes == 1)
      return results.write(rows, [&](Index i, Index column) {
        return (column == 0 ? *values[i] : 1) / (1 + *values[i]);
      });
    for (double& value : odds_against) value = 1 / (1 + value);
    double total = 1;
    results.write(rows, [&](Index i, Index column) {
      if (column == 0) total = std::accumulate(values[i], values[i + 1], 0.0);
      return values[i][column] / total;
    });
  });
}

}  // namespace lodemill
