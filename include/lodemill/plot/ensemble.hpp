#pragma once

#include "lodemill/tree/ensemble.hpp"

namespace lodemill {

/// An SVG picture of the most important features, beside the learning curve if it is given the
/// losses of a `BoostingReport`. The curve marks the report's `best_epoch`, which the model
/// keeps; without one, the least validation loss, or else the last round.
LODEMILL_API std::string plot(const Ensemble& model, std::span<const double> losses = {},
                              std::span<const double> validation_losses = {},
                              std::optional<Index> best_epoch = {});

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/ensemble_impl.hpp"
#endif
