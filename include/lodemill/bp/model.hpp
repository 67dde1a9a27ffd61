#pragma once

#include <mutex>

#include "lodemill/bp/layer.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/data/supervised_model.hpp"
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
  Precision precision = Precision::float64;  ///< The type of the weights and arithmetic.
  /// The transform of each target, applied before the `targets` scaling. Empty if all are linear.
  std::vector<Transform> target_transforms = {};

  friend bool operator==(const NetworkParts&, const NetworkParts&) = default;
};

namespace detail {
using LayerPanels = std::tuple<std::vector<Buffer<float>>, std::vector<Buffer<double>>>;
}

/// A feed-forward network. A plain value: it needs no MPI, and threads may share one.
///
/// Rows and real targets are in the data's original units. Numeric features are one input each, and
/// categorical ones are one-hot encoded. A classifier has one output per class.
class Network : public SupervisedModel<Network> {
 public:
  static constexpr std::string_view kind = "network";

  /// Predicting does not allocate if no layer is wider than this.
  static constexpr Index stack_width = 2048;

  /// An untrained model. Predicting with it throws.
  Network() = default;

  /// Throws unless the parts fit each other, and all numbers are finite. Rounds the weights to the
  /// precision.
  LODEMILL_API explicit Network(NetworkParts parts);

  /// The label of each row. Throws on a missing value, unless the model was trained to impute it.
  LODEMILL_API void predict(const Features& x, ResultView labels, int threads = 1) const;
  using SupervisedModel::predict;

  /// The label of one row, such as a `std::array` or `x.row(i)`. See `stack_width`.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, the predicted targets, or a classifier's output activations.
  LODEMILL_API void outputs(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::outputs;

  /// Writes the `outputs` of one row to `results`. See `stack_width`.
  LODEMILL_API void outputs_one(RowView row, ResultView results) const;

  /// For each row, the probability of each class. Throws unless the output is a softmax or
  /// sigmoids.
  LODEMILL_API void probabilities(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::probabilities;

  /// The Jacobian of one row's `outputs` by its features, in the data's units, as a matrix of
  /// outputs x features. It is exact, and 0 for a categorical feature or a missing value.
  ///
  /// The first call of any derivative allocates a transposed copy of the weights. Later ones
  /// allocate nothing if the layers have up to about 2,000 neurons in all.
  LODEMILL_API void jacobian(RowView row, ResultView results) const;
  [[nodiscard]] RowMatrix jacobian(RowView row) const {
    RowMatrix results{schema().outputs(), schema().width};
    jacobian(row, results);
    return results;
  }

  /// For each row, a row with its `jacobian`, output after output.
  LODEMILL_API void jacobians(const Features& x, ResultView results, int threads = 1) const;
  [[nodiscard]] RowMatrix jacobians(const Features& x, int threads = 1) const {
    return detail::numbers_of(*this, &Network::jacobians, x, schema().outputs() * schema().width,
                              threads);
  }

  /// For each row, the Jacobian-vector product J v, where that row of `vectors` has a number for
  /// each feature. It costs about two predictions.
  LODEMILL_API void jvp(const Features& x, const Features& vectors, ResultView results,
                        int threads = 1) const;
  LODEMILL_API void jvp_one(RowView row, RowView vector, ResultView results) const;

  /// For each row, the vector-Jacobian product J^T w, where that row of `vectors` has a number for
  /// each output. It costs about two predictions.
  LODEMILL_API void vjp(const Features& x, const Features& vectors, ResultView results,
                        int threads = 1) const;
  LODEMILL_API void vjp_one(RowView row, RowView vector, ResultView results) const;

  [[nodiscard]] bool has_probabilities() const {
    return classifies() && (layers().back().activation == Activation::softmax ||
                            layers().back().activation == Activation::sigmoid);
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.preprocessor.schema(); }
  [[nodiscard]] std::span<const Layer> layers() const { return parts_.layers; }
  [[nodiscard]] bool classifies() const { return schema().classes.size() > 0; }

  /// The number of weights and biases.
  [[nodiscard]] Index connections() const { return connections_of(layers()); }

  /// Each layer's weights as the kernels take them. Empty unless `T` is the network's precision.
  template <Real T>
  [[nodiscard]] const std::vector<Buffer<T>>& panels() const {
    return std::get<std::vector<Buffer<T>>>(panels_);
  }

  /// The same for the transposed weights, without the biases.
  [[nodiscard]] LODEMILL_API const detail::LayerPanels& transposed_panels() const;

  friend bool operator==(const Network& a, const Network& b) {
    return a.parts_ == b.parts_ && a.training_region() == b.training_region();
  }

 private:
  NetworkParts parts_;
  struct Transposed {
    std::once_flag made;
    detail::LayerPanels panels;
  };
  detail::LayerPanels panels_;
  std::shared_ptr<Transposed> transposed_ = std::make_shared<Transposed>();
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/bp/detail/model_impl.hpp"
#endif
