#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/data/supervised_model.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

/// The loss of a linear model at the margin m: max(0, 1 - m)^2, max(0, 1 - m), or log(1 + exp(-m)).
enum class Loss { squared_hinge, hinge, logistic };
constexpr auto names_of(Loss) { return std::array{"squared_hinge", "hinge", "logistic"}; }

/// The weights of a `LinearModel` for one class. The decision value of a row x is
/// `bias` + `weights` . x, in the units of the data.
struct Hyperplane {
  double bias = 0;
  std::vector<double> weights = {};  ///< One for each input.

  friend bool operator==(const Hyperplane&, const Hyperplane&) = default;
};

/// A linear classifier. A plain value: it needs no MPI, and threads may share one.
///
/// Its inputs are the numeric features and the one-hot encoded categorical ones. Two classes have
/// one hyperplane, whose positive side is the second class. More classes are one-vs-rest.
class LinearModel : public SupervisedModel<LinearModel, false> {
 public:
  static constexpr std::string_view kind = "linear";

  /// An untrained model. Predicting with it throws.
  LinearModel() = default;

  /// `means` is empty, or has the value to impute for each feature where it is missing.
  LODEMILL_API LinearModel(Schema schema, Loss loss, std::vector<Hyperplane> planes,
                           std::vector<double> means = {});

  static constexpr Index planes_for(Index classes) { return classes == 2 ? 1 : classes; }

  /// The label of each row. Throws on a missing number, unless the model was trained to impute it.
  LODEMILL_API void predict(const Features& x, ResultView labels, int threads = 1) const;
  using SupervisedModel::predict;

  /// The label of one row, such as a `std::array` or `x.row(i)`. Allocates nothing, up to 200
  /// classes.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, its decision value for each hyperplane.
  LODEMILL_API void decision_values(const Features& x, ResultView results, int threads = 1) const;

  [[nodiscard]] RowMatrix decision_values(const Features& x, int threads = 1) const {
    return detail::numbers_of(*this, &LinearModel::decision_values, x, std::ssize(planes_),
                              threads);
  }

  [[nodiscard]] RowMatrix decision_values(const Dataset& data, int threads = 1) const {
    return decision_values(features_of(data, schema()), threads);
  }

  /// For each row, the probability of each class. Throws unless the loss is logistic.
  LODEMILL_API void probabilities(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::probabilities;

  [[nodiscard]] const Preprocessor& preprocessor() const { return preprocessor_; }
  [[nodiscard]] const Schema& schema() const { return preprocessor_.schema(); }
  [[nodiscard]] bool has_probabilities() const { return loss_ == Loss::logistic; }
  [[nodiscard]] Loss loss() const { return loss_; }
  [[nodiscard]] std::span<const Hyperplane> planes() const { return planes_; }
  [[nodiscard]] Index inputs() const { return preprocessor_.inputs(); }

  /// The name of an input, such as "age" or "colour = red".
  [[nodiscard]] std::string input_name(Index input) const {
    return preprocessor_.one_hot().name(schema(), input);
  }

  friend bool operator==(const LinearModel&, const LinearModel&) = default;

 private:
  Preprocessor preprocessor_;  // Scales nothing: the hyperplanes are in the data's units.
  Loss loss_ = Loss::squared_hinge;
  std::vector<Hyperplane> planes_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/linear/detail/model_impl.hpp"
#endif
