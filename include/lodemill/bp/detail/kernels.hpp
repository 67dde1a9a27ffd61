#pragma once

#include "lodemill/bp/layer.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"

namespace lodemill::detail {

/// A layer's weights in panels of `panel_width` outputs. Each panel ends with a row of biases.
template <class T>
struct Panels {
  const T* data;
  Index inputs;
  Index outputs;

  /// The weights from an input to the panel that starts at `output`.
  [[nodiscard]] const T* row(Index input, Index output) const {
    return data + output * (inputs + 1) + input * panel_width<T>;
  }
};

/// The last layer's activation and width, and the loss.
struct Output {
  Activation activation;
  NetworkLoss loss;
  Index width;
};

/// Adam's beta2: the decay rate of the mean squared gradient.
inline constexpr double second_decay = 0.999;

/// The coefficients of one optimiser step.
template <class T>
struct Step {
  T rate;
  T shrink;   ///< 1 - rate * weight decay.
  T epsilon;  ///< Added to Adam's denominator.
  T momentum;
  T penalty;  ///< The gradient gains this times the weight.
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/bp/detail/activations.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/bp/detail/weights.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
