#pragma once

#include "lodemill/bp/detail/descent.hpp"
#include "lodemill/bp/detail/planner_impl.hpp"
#include "lodemill/bp/detail/training_data.hpp"
#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// The work of training on a number of `rows` like those of `data`.
inline NetworkWork work_of(const TrainingData& data, const BpOptions& options, Index rows,
                           Index batch, int threads) {
  return {widths_of(data.parts().layers),
          rows,
          batch,
          data.sparse() ? std::optional{data.nonzeros()} : std::nullopt,
          options.precision == Precision::float32 ? 4 : 8,
          1 + moment_count(options),
          threads};
}

/// Chooses the shape of the process grid, and leaves the plans of all shapes in `plans`. Throws if
/// the chosen one does not fit the memory. Collective.
inline Shape choose_layout(const Context& context, const Policies& policies,
                           const BpOptions& options, const TrainingData& data, Index rows,
                           Index batch, std::vector<ShapePlan>& plans) {
  const int threads = all_reduce<Minimum>(context.ranks(), context.threads());
  plans =
      plan_network(work_of(data, options, rows, batch, threads), options.machine, context.size());
  const Shape shape = choose_shape(policies, options.shape, plans);
  if (options.batch == 1) require_undivided_rows(shape, "a larger `batch`");
  if (const auto own = std::ranges::find(plans, shape, &ShapePlan::shape); own != plans.end()) {
    const auto weights = static_cast<double>(connections_of(data.parts().layers));
    require_memory(context, own->bytes + 16 * weights, "the network with its rows");
  }
  return shape;
}

/// The threads that are worth using in a step on this grid.
inline int useful_threads(const Context& context, const Grid& grid, const BpOptions& options,
                          const TrainingData& data, Index batch) {
  return StepWork{work_of(data, options, batch, batch, 1), grid.shape()}.useful_threads(
      context.threads());
}

}  // namespace lodemill::detail
