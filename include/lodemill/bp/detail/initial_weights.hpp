#pragma once

#include "lodemill/bp/detail/training_data.hpp"

namespace lodemill::detail {

/// The weights of all layers: He uniform for ReLU, GELU and SiLU, otherwise Glorot uniform.
///
/// The first hidden layer's biases are drawn like its weights, so that its neurons' hyperplanes
/// spread over the data and do not all cross its mean. A constant feature's weights are 0, since
/// training cannot fit them.
inline std::vector<double> random_weights(const TrainingData& data, std::uint64_t seed) {
  const NetworkParts& parts = data.parts();
  std::vector<double> weights;
  weights.reserve(connections_of(parts.layers));
  advise_huge_pages(weights.data(), weights.capacity() * sizeof(double));
  for (const Layer& layer : parts.layers) {
    const double limit =
        std::sqrt(6 / static_cast<double>(layer.inputs + (layer.activation == Activation::relu ||
                                                                  is_gated(layer.activation)
                                                              ? 0
                                                              : layer.outputs)));
    const bool has_biases = weights.empty() && parts.layers.size() > 1;
    for (Index i = 0; i < layer.connections(); ++i) {
      const bool drawn = has_biases || i < layer.inputs * layer.outputs;
      weights.push_back(drawn ? Random{seed, std::ssize(weights)}.uniform(-limit, limit) : 0);
    }
  }
  const Index outputs = parts.layers.front().outputs;
  for (Index feature = 0; feature < parts.preprocessor.schema().width; ++feature) {
    if (data.constant(feature))
      std::fill_n(&weights[parts.preprocessor.one_hot().first_input(feature) * outputs], outputs,
                  0);
  }
  return weights;
}

/// The network of these `parts` and the `weights` of all their layers.
inline Network with_weights(NetworkParts parts, std::vector<double> weights) {
  for (std::size_t i = parts.layers.size() - 1; i > 0; --i) {
    parts.layers[i].weights.assign(weights.end() - parts.layers[i].connections(), weights.end());
    weights.resize(weights.size() - parts.layers[i].weights.size());
  }
  if (2 * weights.size() < weights.capacity()) weights.shrink_to_fit();
  parts.layers.front().weights = std::move(weights);
  return Network{std::move(parts)};
}

/// The weights of all layers of `start`, rewritten for the scaling of `parts`.
inline std::vector<double> inherited_weights(const Network& start, const NetworkParts& parts) {
  std::vector<double> weights;
  for (const Layer& layer : start.layers())
    weights.insert(weights.end(), layer.weights.begin(), layer.weights.end());
  rescale_weights(weights, start.parts().preprocessor.scaling(), start.parts().targets, parts);
  return weights;
}

}  // namespace lodemill::detail
