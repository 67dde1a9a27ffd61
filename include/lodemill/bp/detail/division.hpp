#pragma once

#include <span>
#include <vector>

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// The weights of one layer that a model part holds.
struct LayerShare {
  Range inputs;
  Range outputs;
  bool by_inputs;  ///< Otherwise it is the outputs that are divided.

  /// The rows of its matrix: the inputs, and the biases. Of a layer that is divided by inputs, only
  /// the first part's biases count.
  [[nodiscard]] Index depth() const { return inputs.size() + 1; }
};

/// Divides the layers between `widths` among `parts`. The last is divided by its inputs, the one
/// before by its outputs, and so on in turn. So the values between those two never travel, and each
/// part sees all outputs.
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
