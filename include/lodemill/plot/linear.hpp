#pragma once

#include "lodemill/linear/model.hpp"

namespace lodemill {

/// The feature indices of a model with exactly two numeric features; 1 and 2 if libsvm rows skip 0.
LODEMILL_API std::optional<std::array<Index, 2>> two_features(const LinearModel& model);

/// Up to `most` inputs, by decreasing largest absolute weight over the hyperplanes. The weights are
/// in the units of the data, so this is no order of importance.
LODEMILL_API std::vector<Index> heaviest_inputs(const LinearModel& model, Index most);

/// An SVG picture of the boundary of a model of two features, over some `rows`. The models of
/// `history`, such as an `SvmReport`'s, are drawn from light to dark. Any other model gets
/// `plot_weights(model, rows)`.
LODEMILL_API std::string plot(const LinearModel& model, const Dataset& rows,
                              std::span<const LinearModel> history = {});

/// An SVG chart of the 30 largest standardised weights: each weight times the standard deviation of
/// its input over `rows`, which does not depend on the input's unit. Two classes get bars, and more
/// a heat map. Throws if there are no rows, or if they lack one of the model's columns.
LODEMILL_API std::string plot_weights(const LinearModel& model, const Dataset& rows);

/// The same chart, given the standard deviation of each of the model's `inputs()`.
LODEMILL_API std::string plot_weights(const LinearModel& model, std::span<const double> deviations);

/// An SVG chart of up to 30 weights, in the units of the data and the order of the inputs: those of
/// all numeric features if they fit, and then the largest. A model does not store how much its
/// inputs vary, so use `plot_weights` to compare them. Throws if the model is untrained.
LODEMILL_API std::string plot(const LinearModel& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/linear_impl.hpp"
#endif
