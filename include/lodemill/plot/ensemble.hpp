#pragma once

#include "lodemill/tree/ensemble.hpp"

namespace lodemill {

/// An SVG picture of the most important features, beside the learning curve if it is given the
/// losses of a `BoostingReport`.
LODEMILL_API std::string plot(const Ensemble& model, std::span<const double> losses = {},
                              std::span<const double> validation_losses = {});

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/ensemble_impl.hpp"
#endif
