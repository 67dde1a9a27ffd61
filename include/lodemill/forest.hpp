#pragma once

#include "lodemill/training/trainer.hpp"
#include "lodemill/tree/ensemble.hpp"
#include "lodemill/tree/forest_options.hpp"

namespace lodemill {

namespace detail {

struct ForestMethod : MethodTraits<ForestOptions, Ensemble, ForestReport> {
  static constexpr bool takes_targets = true;
};

LODEMILL_API Trained<Ensemble, ForestReport> train_method(const Context& context,
                                                          const ForestOptions& options,
                                                          const Policies& policies,
                                                          const TrainingInput& input,
                                                          const Observer& observer);

}  // namespace detail

/// Trains a random forest (Breiman, 2001) on binned features, for classes or real targets.
///
///     RandomForest<> trainer{{.trees = 200}};
///     Ensemble model = trainer.fit(context, x, y);
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`, whose model parts divide the trees. The model
/// is bit-identical for all policies and numbers of ranks and threads.
template <class... Policies>
class RandomForest : public Trainer<detail::ForestMethod, Policies...> {
 public:
  RandomForest() : RandomForest{ForestOptions{}} {}
  explicit RandomForest(ForestOptions options) : RandomForest::Trainer{std::move(options)} {}
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/forest_impl.hpp"
#endif
