#pragma once

#include "lodemill/linear/detail/curvature.hpp"
#include "lodemill/linear/sgd_options.hpp"

namespace lodemill::detail {

inline constexpr Index least_default_batch = 32;

/// The mini-batch size. Under `bulk`, every step is an all-reduce, so by default an epoch has at
/// most 2,048 of them. The loss is convex and preconditioned, and a larger batch only makes a step
/// less noisy.
inline Index batch_for(const SgdOptions& options, Index rows) {
  return options.batch.value_or(
      std::max(least_default_batch, options.sync == Sync::bulk ? ceil_div(rows, 2048) : 0));
}

/// A given rate on features that are not standardised means plain SGD. No column's rate for a row
/// need exceed about C: at that rate the penalty alone makes its weight converge within epochs.
inline Packing packing_for(const SgdOptions& options, Index batch) {
  const bool plain = options.rate && !options.standardize;
  return {.standardize = options.standardize,
          .rotate = !plain,
          .max_gain = plain ? 0 : options.c * static_cast<double>(batch)};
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
                           const RowWeights& weights, Index batch, Index workers) {
  double rate = std::min(4.0, 1 / batch_curvature(problem, weights, batch));
  if (options.loss == Loss::hinge) rate /= 2;
  return rate / static_cast<double>(staleness_factor(options, workers)) / rate_unit(problem);
}

/// The curvature limits the `rate` of a large default batch. Momentum makes up for its fewer steps,
/// so that a row moves the weights as far as in a batch of 32.
inline double default_momentum(const SgdOptions& options, const LinearProblem& problem,
                               const RowWeights& weights, Index batch, double rate) {
  if (options.batch || options.rate || batch == least_default_batch) return 0;
  const double wanted = default_rate(options, problem, weights, least_default_batch, 1) *
                        static_cast<double>(batch) / least_default_batch;
  return std::clamp(1 - rate / wanted, 0.0, 0.9);
}

}  // namespace lodemill::detail
