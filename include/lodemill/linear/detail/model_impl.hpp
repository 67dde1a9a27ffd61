#pragma once

#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const LinearModel& model) {
  if (model.planes().empty()) fail("the model has not been trained");
}

template <class Row>
double decision_value(const LinearModel& model, const Hyperplane& plane, const Row& row) {
  double sum = plane.bias;
  model.preprocessor().for_each_input(
      row, [&](Index input, double value) { sum += plane.weights[input] * value; });
  return sum;
}

template <class Row>
Label predicted_label(const LinearModel& model, const Row& row) {
  const auto planes = model.planes();
  double highest = decision_value(model, planes.front(), row);
  std::size_t best = planes.size() == 1 && highest > 0 ? 1 : 0;
  for (std::size_t i = 1; i < planes.size(); ++i) {
    if (const double value = decision_value(model, planes[i], row); value > highest)
      std::tie(highest, best) = std::pair{value, i};
  }
  return model.schema().classes.labels[best];
}

/// The file stores a mean for each input, of which only those of numeric features are used.
template <>
struct Codec<LinearModel> {
  static Json write(const LinearModel& model) {
    require_trained(model);
    require_room_for_json((model.planes().size() + 1) * model.inputs());
    const Preprocessor& preprocessor = model.preprocessor();
    std::vector<double> means(preprocessor.means().empty() ? 0 : model.inputs());
    for (Index feature = 0; feature < std::ssize(preprocessor.means()); ++feature)
      means[preprocessor.one_hot().first_input(feature)] = preprocessor.means()[feature];
    Json json = {
        {"schema", encode(model.schema())}, {"loss", name_of(model.loss())}, {"means", means}};
    for (const auto& [bias, weights] : model.planes())
      json["planes"].push_back({{"bias", bias}, {"weights", weights}});
    return json;
  }

  static LinearModel read(const Json& json) {
    auto schema = decode<Schema>(json.at("schema"));
    const OneHot one_hot{schema};
    std::vector<double> means = json.at("means");
    if (!means.empty() && std::ssize(means) != one_hot.inputs()) fail("each input needs a mean");
    for (Index feature = 0; !means.empty() && feature < schema.width; ++feature)
      means[feature] = means[one_hot.first_input(feature)];
    if (!means.empty()) means.resize(schema.width);
    std::vector<Hyperplane> planes;
    for (const auto& plane : json.at("planes"))
      planes.push_back({plane.at("bias"), plane.at("weights")});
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

LODEMILL_API std::vector<Label> LinearModel::predict(const Features& x) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  preprocessor_.require_fit(x);
  std::vector<Label> labels(x.rows());
  for (Index row = 0; row < x.rows(); ++row)
    labels[row] = detail::predicted_label(*this, detail::FeatureRow{x, row});
  return labels;
}

LODEMILL_API Label LinearModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  preprocessor_.require_fit(row.size());
  return detail::predicted_label(*this, row);
}

LODEMILL_API RowMatrix LinearModel::decision_values(const Features& x) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  preprocessor_.require_fit(x);
  RowMatrix values{x.rows(), std::ssize(planes_)};
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index i = 0; i < values.cols(); ++i)
      values.row(row)[i] = detail::decision_value(*this, planes_[i], detail::FeatureRow{x, row});
  }
  return values;
}

LODEMILL_API RowMatrix LinearModel::probabilities(const Features& x) const {
  const detail::MaskedTraps masked;
  if (loss_ != Loss::logistic)
    detail::fail(
        "only a model with the logistic loss has probabilities; this one has decision values");
  const RowMatrix values = decision_values(x);
  RowMatrix result{x.rows(), schema().classes.size()};
  for (Index row = 0; row < x.rows(); ++row) {
    const auto shares = result.row(row);
    double total = 0;
    for (Index i = 0; i < result.cols(); ++i) {
      const double value = values.cols() > 1 ? values(row, i)
                           : i == 1          ? values(row, 0)
                                             : -values(row, 0);
      total += shares[i] = 1 / (1 + std::exp(std::min(-value, 700.0)));
    }
    for (double& share : shares) share /= total;
  }
  return result;
}

}  // namespace lodemill
