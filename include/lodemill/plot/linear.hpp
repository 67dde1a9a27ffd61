#pragma once

#include "lodemill/linear/model.hpp"

namespace lodemill {

/// The feature indices of a model with exactly two numeric features; 1 and 2 if libsvm rows skip 0.
LODEMILL_API std::optional<std::array<Index, 2>> two_features(const LinearModel& model);

/// Up to `most` inputs, by decreasing largest absolute weight over the hyperplanes.
LODEMILL_API std::vector<Index> heaviest_inputs(const LinearModel& model, Index most);

/// An SVG picture of the boundary of a model of two features, over some `rows`. The models of
/// `history`, such as an `SvmReport`'s, are drawn from light to dark. Throws for other models.
LODEMILL_API std::string plot(const LinearModel& model, const Dataset& rows,
                              std::span<const LinearModel> history = {});

/// An SVG bar chart of a model's largest weights, each in the colour of its class.
LODEMILL_API std::string plot(const LinearModel& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/linear_impl.hpp"
#endif
