#pragma once

#include "lodemill/training/machine.hpp"

namespace lodemill {

/// The sizes that determine the cost of training a network.
struct NetworkWork {
  std::vector<Index> widths = {};  ///< The number of inputs, then the width of each layer.
  Index rows = 0;
  Index batch = 128;                    ///< 0 means all rows.
  std::optional<double> nonzeros = {};  ///< Mean per row, if the inputs are sparse.
  Index value_bytes = 4;
  Index arrays = 3;  ///< Values per weight: 1, plus the optimiser's moments.
  int threads = 1;   ///< Per rank.

  [[nodiscard]] Index step_rows() const { return batch > 0 ? std::min(batch, rows) : rows; }
};

/// Predicts the epoch time and memory on one process grid, after Yasunaga's model: a step costs its
/// arithmetic, an all-reduce of activations over the model parts for each pair of layers, and an
/// all-reduce of gradients over the data parts.
LODEMILL_API ShapePlan plan_shape(const NetworkWork& work, const Machine& machine, Shape shape);

/// Plans every process grid of `ranks` ranks, in the order of `plan_shapes`. Not collective;
/// depends only on its arguments.
inline std::vector<ShapePlan> plan_network(const NetworkWork& work, const Machine& machine,
                                           int ranks) {
  return plan_shapes(ranks, machine, [&](Shape shape) { return plan_shape(work, machine, shape); });
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/bp/detail/planner_impl.hpp"
#endif
