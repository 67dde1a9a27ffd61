#pragma once

#include "lodemill/training/trainer.hpp"
#include "lodemill/tree/model.hpp"
#include "lodemill/tree/options.hpp"
#include "lodemill/tree/text.hpp"

namespace lodemill {

namespace detail {

struct TreeMethod : MethodTraits<TreeOptions, TreeModel, TreeReport> {
  using TableValue = bool;
  static constexpr bool takes_targets = true;
};

LODEMILL_API Trained<TreeModel, TreeReport> train_method(const Context& context,
                                                         const TreeOptions& options,
                                                         const Policies& policies,
                                                         const TrainingInput& input,
                                                         const Observer& observer);

}  // namespace detail

/// Trains an exact decision tree, for classes or real targets: each node takes the best of all
/// thresholds of all features.
///
///     DecisionTree<TablePolicy<Distributed>> trainer{{.max_depth = 12}};
///     TreeModel model = trainer.fit(context, "train.csv");  // or fit(context, x, y)
///
/// It takes a `TablePolicy`, a `LoaderPolicy` and a `ParallelPolicy`, in any order. The model is
/// bit-identical for all policies and numbers of ranks and threads. Besides the data, training
/// needs about 8 bytes per value, divided among the ranks.
template <class... Policies>
class DecisionTree : public Trainer<detail::TreeMethod, Policies...> {
 public:
  DecisionTree() : DecisionTree{TreeOptions{}} {}
  explicit DecisionTree(TreeOptions options) : DecisionTree::Trainer{std::move(options)} {}
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/training_impl.hpp"
#endif
