#pragma once

#include "lodemill/training/trainer.hpp"
#include "lodemill/tree/boosting_options.hpp"
#include "lodemill/tree/ensemble.hpp"

namespace lodemill {

namespace detail {

struct BoostingMethod : MethodTraits<BoostingOptions, Ensemble, BoostingReport> {
  static constexpr bool takes_targets = true;
};

LODEMILL_API Trained<Ensemble, BoostingReport> train_method(const Context& context,
                                                            const BoostingOptions& options,
                                                            const Policies& policies,
                                                            const TrainingInput& input,
                                                            const Observer& observer);

}  // namespace detail

/// Trains gradient-boosted trees (Friedman, 2001) on binned features, for classes or real targets.
///
///     GradientBoosting<> trainer{{.trees = 500, .max_depth = 6, .rate = 0.1}};
///     Ensemble model = trainer.fit(context, x, y);
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`, whose model parts divide the classes or
/// targets. The model is bit-identical for all policies and numbers of ranks and threads.
template <class... Policies>
class GradientBoosting : public Trainer<detail::BoostingMethod, Policies...> {
 public:
  GradientBoosting() : GradientBoosting{BoostingOptions{}} {}
  explicit GradientBoosting(BoostingOptions options)
      : GradientBoosting::Trainer{std::move(options)} {}
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/boosting_impl.hpp"
#endif
