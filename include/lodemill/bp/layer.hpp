#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

inline constexpr Index max_neurons = Index{1} << 20;
inline constexpr Index max_layers = 1000;
inline constexpr Index max_connections = Index{1} << 32;

enum class Activation { sigmoid, tanh, relu, linear, softmax };

inline constexpr std::array<std::string_view, 5> activation_names = {"sigmoid", "tanh", "relu",
                                                                     "linear", "softmax"};

inline std::string_view name_of(Activation activation) {
  return activation_names.at(static_cast<std::size_t>(activation));
}

/// A fully connected layer.
struct Layer {
  Index inputs = 0;
  Index outputs = 0;
  Activation activation = Activation::linear;
  std::vector<double> weights = {};  ///< A row of `outputs` for each input, and then the biases.

  [[nodiscard]] Index connections() const { return (inputs + 1) * outputs; }
  [[nodiscard]] double weight(Index input, Index output) const {
    return weights[input * outputs + output];
  }
  [[nodiscard]] double bias(Index output) const { return weight(inputs, output); }

  /// Adds `value` times the weights of one input to `sums`.
  void add(Index input, double value, double* sums) const {
    if (value == 0) return;
    const double* const row = weights.data() + input * outputs;
    for (Index i = 0; i < outputs; ++i) sums[i] += value * row[i];
  }

  /// Turns the weighted sums of the inputs into the outputs.
  void finish(double* sums) const {
    add(inputs, 1, sums);
    const std::span values(sums, outputs);
    const auto apply = [&](auto function) { std::ranges::transform(values, sums, function); };
    if (activation == Activation::sigmoid) apply([](double z) { return 1 / (1 + std::exp(-z)); });
    if (activation == Activation::tanh) apply([](double z) { return std::tanh(z); });
    if (activation == Activation::relu) apply([](double z) { return std::max(z, 0.0); });
    if (activation != Activation::softmax) return;
    double total = 0;
    const double highest = std::ranges::max(values);
    for (double& value : values) total += value = std::exp(value - highest);
    apply([&](double share) { return share / total; });
  }

  [[nodiscard]] Json to_json() const {
    return {{"inputs", inputs},
            {"outputs", outputs},
            {"activation", name_of(activation)},
            {"weights", weights}};
  }

  static Layer from_json(const Json& json) {
    return {detail::whole_number<Index>(json.at("inputs")),
            detail::whole_number<Index>(json.at("outputs")),
            static_cast<Activation>(detail::place_of(json.at("activation"), activation_names)),
            json.at("weights")};
  }

  friend bool operator==(const Layer&, const Layer&) = default;
};

}  // namespace lodemill
