#pragma once

#include "lodemill/linear/detail/curvature.hpp"
#include "lodemill/linear/sgd_options.hpp"

namespace lodemill::detail {

/// A given rate on features that are not standardised means plain SGD. No column's rate for a row
/// need exceed about C: at that rate the penalty alone makes its weight converge within epochs.
inline Packing packing_for(const SgdOptions& options) {
  const bool plain = options.rate && !options.standardize;
  return {.standardize = options.standardize,
          .rotate = !plain,
          .max_gain = plain ? 0 : options.c * static_cast<double>(options.batch)};
}

/// Stale gradients overshoot sooner, so they need this many times the steps, at a lower rate.
inline Index staleness_factor(const SgdOptions& options, Index workers) {
  return options.sync == Sync::stale && workers > 1
             ? std::clamp<Index>(options.staleness / 2, 1, 1000)
             : 1;
}

/// The factor on the `rate` that makes up for rows which the column scales have lengthened.
inline double rate_unit(const LinearProblem& problem) { return std::min(1.0, 1 / problem.growth); }

inline double default_rate(const SgdOptions& options, const LinearProblem& problem,
                           const RowWeights& weights, Index workers) {
  double rate = std::min(4.0, 1 / batch_curvature(problem, weights, options.batch));
  if (options.loss == Loss::hinge) rate /= 2;
  return rate / static_cast<double>(staleness_factor(options, workers)) / rate_unit(problem);
}

}  // namespace lodemill::detail
