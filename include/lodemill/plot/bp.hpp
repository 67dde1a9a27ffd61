#pragma once

#include "lodemill/bp/model.hpp"

namespace lodemill {

/// An SVG plot of the training loss, and of any validation loss, by epoch. The axis is logarithmic
/// if all losses are positive. It marks the report's `best_epoch`, which the model keeps; without
/// one, the least validation loss, or else the last epoch.
LODEMILL_API std::string plot_learning(std::span<const double> losses,
                                       std::span<const double> validation_losses = {},
                                       std::optional<Index> best_epoch = {});

/// An SVG picture of the first 16 neurons of each layer, with positive weights in blue and negative
/// ones in orange. Throws if the model is untrained.
LODEMILL_API std::string plot(const Network& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/bp_impl.hpp"
#endif
