#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

inline constexpr Index max_neurons = Index{1} << 20;
inline constexpr Index max_layers = 1000;
inline constexpr Index max_connections = Index{1} << 32;

/// The activation function of a layer. GELU is z Phi(z), with the normal distribution function Phi,
/// and SiLU is z sigmoid(z).
enum class Activation { sigmoid, tanh, relu, linear, softmax, gelu, silu };

constexpr auto names_of(Activation) {
  return std::array{"sigmoid", "tanh", "relu", "linear", "softmax", "gelu", "silu"};
}

/// Whether the activation is z times a gate, whose derivative its output does not give.
constexpr bool is_gated(Activation activation) { return activation >= Activation::gelu; }

/// A network's loss: half the sum of the squared errors, or the cross-entropy of a softmax or of
/// sigmoids.
enum class NetworkLoss { squared_error, cross_entropy };

constexpr auto names_of(NetworkLoss) { return std::array{"squared_error", "cross_entropy"}; }

/// The floating-point type in which a network trains and predicts.
enum class Precision { float32, float64 };

constexpr auto names_of(Precision) { return std::array{"float32", "float64"}; }

/// A fully connected layer.
struct Layer {
  Index inputs = 0;
  Index outputs = 0;
  Activation activation = Activation::linear;
  std::vector<double> weights = {};  ///< Row-major, (inputs + 1) x outputs; the biases are last.

  [[nodiscard]] Index connections() const { return (inputs + 1) * outputs; }
  [[nodiscard]] double weight(Index input, Index output) const {
    return weights[input * outputs + output];
  }
  [[nodiscard]] double bias(Index output) const { return weight(inputs, output); }

  friend bool operator==(const Layer&, const Layer&) = default;
};

/// The number of weights and biases in `layers`.
inline Index connections_of(std::span<const Layer> layers) {
  return std::transform_reduce(layers.begin(), layers.end(), Index{0}, std::plus{},
                               std::mem_fn(&Layer::connections));
}

}  // namespace lodemill
