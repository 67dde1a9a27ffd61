#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// The most rows in one forward or backward pass.
inline constexpr Index chunk_rows = 1024;

/// The weights of one layer that a model part holds.
struct LayerShare {
  Range inputs;
  Range outputs;
  bool by_inputs;  ///< Whether the inputs are divided among the parts, or else the outputs.

  /// The rows of the weight matrix: one per input, and one of biases. In a layer divided by inputs,
  /// only the first part's biases are used.
  [[nodiscard]] Index depth() const { return inputs.size() + 1; }
};

/// Divides the layers among `parts`: the last by its inputs, the one before by its outputs, and so
/// on alternately. So activations inside such a pair are never sent, and all parts have the output.
inline std::vector<LayerShare> divide_layers(std::span<const Index> widths, int parts, int part) {
  std::vector<LayerShare> shares;
  for (Index layer = 0; layer + 1 < std::ssize(widths); ++layer) {
    LayerShare own{
        {0, widths[layer]}, {0, widths[layer + 1]}, (std::ssize(widths) - layer) % 2 == 0};
    Range& divided = own.by_inputs ? own.inputs : own.outputs;
    divided = share(divided, parts, part);
    shares.push_back(own);
  }
  return shares;
}

}  // namespace lodemill::detail
