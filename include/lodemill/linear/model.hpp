#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

enum class Loss { squared_hinge, hinge, logistic };

/// The decision value of a row x is `bias` + `weights` . x, in the units of the data.
struct Hyperplane {
  double bias = 0;
  std::vector<double> weights = {};  ///< One for each input.

  friend bool operator==(const Hyperplane&, const Hyperplane&) = default;
};

/// A linear classifier. A plain value: it needs no MPI, and threads may share one.
///
/// Its inputs are the numeric features, and one for each category of the others. Two classes have
/// one plane, whose positive side is the second class. More have a plane each, and the highest
/// wins.
class LinearModel {
 public:
  static constexpr std::string_view kind = "linear";

  /// A model to assign to. Predicting with it throws.
  LinearModel() = default;

  /// `means` is empty, or has what stands for each input where it is missing.
  LinearModel(Schema schema, Loss loss, std::vector<Hyperplane> planes,
              std::vector<double> means = {})
      : schema_{std::move(schema)},
        one_hot_{schema_},
        loss_{loss},
        planes_{std::move(planes)},
        means_{std::move(means)} {
    const auto sound = [&](const std::vector<double>& values) {
      return std::ssize(values) == inputs() &&
             std::ranges::all_of(values, [](double v) { return std::isfinite(v); });
    };
    const auto sound_plane = [&](const Hyperplane& plane) {
      return std::isfinite(plane.bias) && sound(plane.weights);
    };
    if (schema_.classes.size() < 2 || std::ssize(planes_) != planes_for(schema_.classes.size())) {
      detail::fail("two classes need one plane, and more need one each");
    }
    if (!std::ranges::all_of(planes_, sound_plane) || !(means_.empty() || sound(means_))) {
      detail::fail("a plane needs a finite weight for each of the ", inputs(), " inputs");
    }
  }

  static constexpr Index planes_for(Index classes) { return classes == 2 ? 1 : classes; }

  /// The label of each row. Throws on a missing number, unless the model was trained to fill it in.
  [[nodiscard]] std::vector<Label> predict(const Features& x) const {
    const detail::MaskedTraps masked;
    require_fit(x);
    std::vector<Label> labels(x.rows());
    for (Index row = 0; row < x.rows(); ++row) {
      labels[row] = label_of([&](auto visit) { detail::OneHot::for_each_value(x, row, visit); });
    }
    return labels;
  }

  /// The same, with columns and categories matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(features_of(data, schema_));
  }

  /// The label of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  template <DenseRow Row>
  [[nodiscard]] Label predict_one(const Row& row) const {
    const detail::MaskedTraps masked;
    const auto width = static_cast<Index>(row.size());
    require_trained();
    if (!schema_.sparse) detail::require_width(width, schema_);
    return label_of([&](auto visit) {
      for (Index feature = 0; feature < width; ++feature)
        visit(feature, detail::value_at(row, feature));
    });
  }

  /// For each row, its value on each plane.
  [[nodiscard]] RowMatrix decision_values(const Features& x) const {
    const detail::MaskedTraps masked;
    require_fit(x);
    RowMatrix values{x.rows(), std::ssize(planes_)};
    for (Index row = 0; row < x.rows(); ++row) {
      std::ranges::transform(planes_, values.row(row).begin(), [&](const Hyperplane& plane) {
        return decide(plane, [&](auto visit) { detail::OneHot::for_each_value(x, row, visit); });
      });
    }
    return values;
  }

  [[nodiscard]] RowMatrix decision_values(const Dataset& data) const {
    return decision_values(features_of(data, schema_));
  }

  /// For each row, the probability of each class. Throws unless the loss is logistic.
  [[nodiscard]] RowMatrix probabilities(const Features& x) const {
    const detail::MaskedTraps masked;
    if (loss_ != Loss::logistic)
      detail::fail(
          "only a model with the logistic loss has probabilities; this one has decision values");
    const RowMatrix values = decision_values(x);
    RowMatrix result{x.rows(), schema_.classes.size()};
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

  [[nodiscard]] RowMatrix probabilities(const Dataset& data) const {
    return probabilities(features_of(data, schema_));
  }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] Loss loss() const { return loss_; }
  [[nodiscard]] std::span<const Hyperplane> planes() const { return planes_; }
  [[nodiscard]] Index inputs() const { return one_hot_.inputs(); }

  /// Such as "age" or "colour = red".
  [[nodiscard]] std::string input_name(Index input) const { return one_hot_.name(schema_, input); }

  [[nodiscard]] Json to_json() const {
    require_trained();
    detail::require_room_for_json(planes_.size() * planes_.front().weights.size() + means_.size());
    Json json = {{"schema", schema_.to_json()}, {"loss", name_of(loss_)}, {"means", means_}};
    for (const auto& [bias, weights] : planes_)
      json["planes"].push_back({{"bias", bias}, {"weights", weights}});
    return json;
  }

  static LinearModel from_json(const Json& json) {
    std::vector<Hyperplane> planes;
    for (const auto& plane : json.at("planes"))
      planes.push_back({plane.at("bias"), plane.at("weights")});
    return {Schema::from_json(json.at("schema")),
            static_cast<Loss>(detail::place_of(json.at("loss"), loss_names)), std::move(planes),
            json.at("means")};
  }

  static std::string_view name_of(Loss loss) {
    return loss_names.at(static_cast<std::size_t>(loss));
  }

  friend bool operator==(const LinearModel&, const LinearModel&) = default;

 private:
  static constexpr std::array<std::string_view, 3> loss_names = {"squared_hinge", "hinge",
                                                                 "logistic"};

  void require_trained() const {
    if (planes_.empty()) detail::fail("the model has not been trained");
  }

  /// A model of sparse rows takes any width: absent features are 0, and unknown ones weigh nothing.
  void require_fit(const Features& x) const {
    require_trained();
    x.check();
    if (!schema_.sparse) detail::require_width(x, schema_);
  }

  /// `for_each_value(visit)` calls `visit(feature, value)` on a row.
  template <class ForEachValue>
  [[nodiscard]] double decide(const Hyperplane& plane, ForEachValue for_each_value) const {
    double sum = plane.bias;
    for_each_value([&](Index feature, double value) {
      if (feature >= schema_.width) return;
      const auto [input, amount] = one_hot_(feature, value);
      sum += plane.weights[input] * (std::isfinite(amount) ? amount : stand_in(input, amount));
    });
    return sum;
  }

  [[nodiscard]] double stand_in(Index input, double value) const {
    if (std::isnan(value) && !means_.empty()) return means_[input];
    detail::fail("column ", detail::quote(input_name(input)), ": ",
                 std::isnan(value) ? detail::missing_value_refused : "the value is not finite");
  }

  template <class ForEachValue>
  [[nodiscard]] Label label_of(ForEachValue for_each_value) const {
    double highest = decide(planes_.front(), for_each_value);
    std::size_t best = planes_.size() == 1 && highest > 0 ? 1 : 0;
    for (std::size_t i = 1; i < planes_.size(); ++i) {
      if (const double value = decide(planes_[i], for_each_value); value > highest)
        std::tie(highest, best) = std::pair{value, i};
    }
    return schema_.classes.labels[best];
  }

  Schema schema_;
  detail::OneHot one_hot_;
  Loss loss_ = Loss::squared_hinge;
  std::vector<Hyperplane> planes_;
  std::vector<double> means_;
};

}  // namespace lodemill
