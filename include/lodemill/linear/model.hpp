#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

enum class Loss { squared_hinge, hinge, logistic };
constexpr auto names_of(Loss) { return std::array{"squared_hinge", "hinge", "logistic"}; }

/// The decision value of a row x is `bias` + `weights` . x, in the units of the data.
struct Hyperplane {
  double bias = 0;
  std::vector<double> weights = {};  ///< One for each input.

  friend bool operator==(const Hyperplane&, const Hyperplane&) = default;
};

/// A linear classifier. A plain value: it needs no MPI, and threads may share one.
///
/// Its inputs are the numeric features and the one-hot encoded categorical ones. Two classes have
/// one hyperplane, whose positive side is the second class. More classes are one-vs-rest.
class LinearModel {
 public:
  static constexpr std::string_view kind = "linear";

  /// An untrained model. Predicting with it throws.
  LinearModel() = default;

  /// `means` is empty, or has the value to impute for each feature where it is missing.
  LODEMILL_API LinearModel(Schema schema, Loss loss, std::vector<Hyperplane> planes,
                           std::vector<double> means = {});

  static constexpr Index planes_for(Index classes) { return classes == 2 ? 1 : classes; }

  /// The label of each row. Throws on a missing number, unless the model was trained to impute it.
  [[nodiscard]] LODEMILL_API std::vector<Label> predict(const Features& x) const;

  /// The label of each row, with columns and categories matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(features_of(data, schema()));
  }

  /// The label of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, its decision value for each hyperplane.
  [[nodiscard]] LODEMILL_API RowMatrix decision_values(const Features& x) const;

  [[nodiscard]] RowMatrix decision_values(const Dataset& data) const {
    return decision_values(features_of(data, schema()));
  }

  /// For each row, the probability of each class. Throws unless the loss is logistic.
  [[nodiscard]] LODEMILL_API RowMatrix probabilities(const Features& x) const;

  [[nodiscard]] RowMatrix probabilities(const Dataset& data) const {
    return probabilities(features_of(data, schema()));
  }

  [[nodiscard]] const Preprocessor& preprocessor() const { return preprocessor_; }
  [[nodiscard]] const Schema& schema() const { return preprocessor_.schema(); }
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
