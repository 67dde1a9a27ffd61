#pragma once

#include "lodemill/bp/layer.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

/// The optimiser's moment estimates: one value per weight, layer after layer.
struct OptimizerState {
  Index epochs = 0;
  Index steps = 0;
  std::vector<double> first = {};   ///< The velocity of SGD, or Adam's mean gradient.
  std::vector<double> second = {};  ///< Adam's mean squared gradient.

  [[nodiscard]] bool empty() const { return steps == 0; }

  void check(Index weights) const {
    const auto valid = [&](const std::vector<double>& values) {
      return values.empty() || (std::ssize(values) == weights && detail::all_finite(values));
    };
    constexpr Range counts{0, Index{1} << 60};
    if (!counts.contains(epochs) || !counts.contains(steps) || !valid(first) || !valid(second) ||
        std::ranges::any_of(second, [](double square) { return square < 0; })) {
      detail::fail("the optimiser's state does not fit the network");
    }
  }

  friend bool operator==(const OptimizerState&, const OptimizerState&) = default;
};

/// The contents of a `Network`.
struct NetworkParts {
  Preprocessor preprocessor = {};
  std::vector<Layer> layers = {};
  NetworkLoss loss = NetworkLoss::squared_error;
  Standardization targets = {};  ///< Maps real targets to the scale of the last layer.
  OptimizerState state = {};     ///< Empty unless trained with `keep_state`.
  Index rows = 0;  ///< The most rows that one run has trained it on, or 0 if that is not known.

  friend bool operator==(const NetworkParts&, const NetworkParts&) = default;
};

/// A feed-forward network. A plain value: it needs no MPI, and threads may share one.
///
/// Rows and real targets are in the data's original units. Numeric features are one input each, and
/// categorical ones are one-hot encoded. A classifier has one output per class.
class Network {
 public:
  static constexpr std::string_view kind = "network";

  /// Predicting one row does not allocate if no layer is wider than this.
  static constexpr Index stack_width = 2048;

  /// An untrained model. Predicting with it throws.
  Network() = default;

  /// Throws unless the parts fit each other, and all numbers are finite.
  LODEMILL_API explicit Network(NetworkParts parts);

  /// The label of each row. Throws on a missing value, unless the model was trained to impute it.
  [[nodiscard]] LODEMILL_API std::vector<Label> predict(const Features& x) const;

  /// The label of each row, with columns and categories matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(features_of(data, schema()));
  }

  /// The label of one row, such as a `std::array` or `x.row(i)`. See `stack_width`.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, the predicted targets, or a classifier's output activations.
  [[nodiscard]] LODEMILL_API RowMatrix outputs(const Features& x) const;

  [[nodiscard]] RowMatrix outputs(const Dataset& data) const {
    return outputs(features_of(data, schema()));
  }

  /// Writes the `outputs` of one row to `result`. See `stack_width`.
  LODEMILL_API void outputs_one(RowView row, std::span<double> result) const;

  /// For each row, the probability of each class. Throws unless the output is a softmax or
  /// sigmoids.
  [[nodiscard]] LODEMILL_API RowMatrix probabilities(const Features& x) const;

  [[nodiscard]] RowMatrix probabilities(const Dataset& data) const {
    return probabilities(features_of(data, schema()));
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.preprocessor.schema(); }
  [[nodiscard]] std::span<const Layer> layers() const { return parts_.layers; }
  [[nodiscard]] bool classifies() const { return schema().classes.size() > 0; }

  /// The number of weights and biases.
  [[nodiscard]] Index connections() const { return connections_of(layers()); }

  friend bool operator==(const Network&, const Network&) = default;

 private:
  NetworkParts parts_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/bp/detail/model_impl.hpp"
#endif
