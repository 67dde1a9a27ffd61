#pragma once

#include <utility>

#include "lodemill/io/read.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/policy/loader.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/policy/table.hpp"
#include "lodemill/training/scores.hpp"
#include "lodemill/training/trainer.hpp"
#include "lodemill/tree/detail/memory_limit.hpp"
#include "lodemill/tree/detail/training.hpp"
#include "lodemill/tree/graphviz.hpp"
#include "lodemill/tree/model.hpp"
#include "lodemill/tree/options.hpp"
#include "lodemill/tree/rules.hpp"

namespace lodemill {

/// Trains an exact decision tree: every threshold of every attribute competes at every node.
///
///     DecisionTree<TablePolicy<Distributed>> trainer{{.max_depth = 12}};
///     TreeModel model = trainer.fit(context, "train.csv");
///
/// It takes a `TablePolicy`, a `LoaderPolicy` and a `ParallelPolicy`, in any order. None of them,
/// nor the number of ranks or threads, changes a bit of the model. Beyond the rows themselves, it
/// needs about 8 bytes a value, divided among the ranks. See `detail::Trainer` for `fit` and
/// `train`.
template <class... Policies>
class DecisionTree : public detail::Trainer<DecisionTree<Policies...>, TreeOptions> {
  using Base = detail::Trainer<DecisionTree, TreeOptions>;
  using Set =
      detail::PolicySet<boost::mp11::mp_list<TablePolicy<>, LoaderPolicy<>, ParallelPolicy<>>,
                        Policies...>;
  using Table = typename Set::template Chosen<TablePolicy>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;
  using Parallel = typename Set::template Chosen<ParallelPolicy>;

  static_assert(TablePlacement<Table>,
                "TablePolicy takes Replicated, Distributed or a TablePlacement.");
  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(Layout<Parallel>, "ParallelPolicy takes Data, Node, Hybrid or a Layout.");

 public:
  DecisionTree() = default;
  explicit DecisionTree(TreeOptions options) : Base{std::move(options)} {}

 private:
  friend Base;

  [[nodiscard]] auto grow(const Context& context, Dataset data, const Observer& observer) const {
    const detail::TreePolicies policies{detail::make_mark_table<Table>, Table::divided,
                                        Parallel::shape};
    return detail::TreeTraining{context, this->options(), policies, std::move(data), observer}
        .run();
  }

  [[nodiscard]] auto run(const Context& context, Dataset data, const Observer& observer) const {
    return detail::within_memory_limit(context.ranks(), this->options(),
                                       [&] { return grow(context, std::move(data), observer); });
  }

  [[nodiscard]] auto run(const Context& context, const File& file, const Observer& observer) const {
    return detail::within_memory_limit(context.ranks(), this->options(), [&] {
      return this->read_and_run(
          [&] { return read<Loading>(context, file); },
          [&](Dataset data) { return grow(context, std::move(data), observer); });
    });
  }
};

}  // namespace lodemill
