#pragma once

#include "lodemill/bp/model.hpp"

namespace lodemill {

/// An SVG plot of the training loss, and of any validation loss, by epoch.
LODEMILL_API std::string plot_learning(std::span<const double> losses,
                                       std::span<const double> validation_losses = {});

/// An SVG picture of the first neurons of each layer, with positive weights in blue and negative
/// ones in orange.
LODEMILL_API std::string plot(const Network& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/bp_impl.hpp"
#endif
