#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <vector>

#include "lodemill/bp/detail/division.hpp"
#include "lodemill/kernels/detail/product.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/training/machine.hpp"

namespace lodemill {

/// A training run, as far as its cost goes.
struct NetworkWork {
  std::vector<Index> widths = {};  ///< The inputs, and the outputs of each layer.
  Index rows = 0;
  Index batch = 128;                    ///< Or 0 for all rows.
  std::optional<double> nonzeros = {};  ///< Of a row, if the inputs are sparse.
  Index value_bytes = 4;
  Index arrays = 3;  ///< With a value for each weight: 1, and what the optimiser keeps.
  int threads = 1;   ///< Of a rank.

  [[nodiscard]] Index step_rows() const { return batch > 0 ? std::min(batch, rows) : rows; }
};

/// What one shape of the grid would cost.
struct ShapePlan {
  Shape shape = {};
  double seconds = 0;  ///< An epoch. Infinite if the shape cannot make the updates.
  double bytes = 0;  ///< On the largest rank, beyond the caller's own data and the finished model.
};

namespace detail {

/// The most rows that pass through the network together.
inline constexpr Index chunk_rows = 1024;

/// What a rank does in one step.
struct StepWork {
  double rows = 0;
  double products = 0;  ///< Multiply-adds, as the floats that take as long.
  double weights = 0;
  double neurons = 0;
  std::vector<double> exchanges = {};  ///< The values of each sum over the model parts.

  StepWork(const NetworkWork& work, Shape shape)
      : rows{static_cast<double>(ceil_div(work.step_rows(), shape.data))} {
    bool first = true;
    for (const LayerShare& layer : divide_layers(work.widths, shape.model, 0)) {
      const auto outputs = static_cast<double>(ceil_div(layer.outputs.size(), 16) * 16);
      const auto depth = static_cast<double>(layer.depth());
      // A sparse value takes a load and a store for each multiply-add.
      const double terms = first && work.nonzeros
                               ? 4 * (*work.nonzeros + 1) / (layer.by_inputs ? shape.model : 1)
                               : depth;
      products +=
          (first ? 2 : 3) * rows * terms * outputs * static_cast<double>(work.value_bytes) / 4;
      weights += depth * outputs;
      neurons += outputs + (first && !work.nonzeros ? depth : 0);
      if (layer.by_inputs || !first)
        exchanges.push_back(
            rows * static_cast<double>((layer.by_inputs ? layer.outputs : layer.inputs).size()));
      first = false;
    }
  }

  /// A thread needs some tens of microseconds of work between two barriers to be a gain, and many
  /// multiply-adds for each value that crosses to another core.
  [[nodiscard]] int useful_threads(int threads) const {
    if (products < 64 * (rows * neurons + weights)) return 1;
    return static_cast<int>(
        std::clamp<double>(std::min(products / 2.5e6, rows / tile_rows), 1, threads));
  }
};

}  // namespace detail

/// The time and memory of one shape, after Yasunaga's model: a step is its arithmetic, a sum of
/// activations over the model parts for each pair of layers, and a sum of gradients over the data
/// parts.
inline ShapePlan plan_shape(const NetworkWork& work, const Machine& machine, Shape shape) {
  if (work.widths.size() < 2 || std::ranges::min(work.widths) < 1 || work.rows < 1 ||
      work.batch < 0 || work.threads < 1 || shape.data < 1 || shape.model < 1)
    detail::fail("a plan needs two or more widths, and at least one row, rank and thread");
  const detail::StepWork step{work, shape};
  const auto bytes = static_cast<double>(work.value_bytes);
  const auto arrays = static_cast<double>(work.arrays);
  // An update reads and writes each array, and activations pass through memory about six times.
  const double traffic = bytes * (2 * (arrays + (shape.data > 1 ? 2 : 0)) * step.weights +
                                  12 * step.rows * step.neurons);
  double seconds = (2 * step.products / machine.flops + traffic / machine.memory_rate) /
                       step.useful_threads(work.threads) +
                   machine.all_reduce_seconds(bytes * step.weights, shape.data);
  const double chunks = std::ceil(step.rows / detail::chunk_rows);
  for (const double values : step.exchanges)
    seconds += chunks * machine.all_reduce_seconds(bytes * values / chunks, shape.model);

  const auto inputs = static_cast<double>(work.widths.front());
  const double row_bytes = (work.nonzeros ? 2 * *work.nonzeros : inputs) * bytes /
                               (work.widths.size() % 2 == 0 ? shape.model : 1) +
                           bytes * static_cast<double>(work.widths.back()) + 16;
  const bool possible = work.batch != 1 || shape.data == 1;
  return {
      shape,
      possible ? seconds * static_cast<double>(ceil_div(work.rows, work.step_rows())) : HUGE_VAL,
      row_bytes * static_cast<double>(ceil_div(work.rows, shape.data)) +
          bytes * ((arrays + 1) * step.weights + 2 * step.neurons * step.rows / chunks)};
}

/// The plan of every shape of any number of ranks, the best first: the fastest that fits the
/// machine's memory, or else the smallest. Local, and a function of its arguments alone.
inline std::vector<ShapePlan> plan_network(const NetworkWork& work, const Machine& machine,
                                           int ranks) {
  machine.check();
  if (ranks < 1) detail::fail("a plan needs at least one rank");
  std::vector<ShapePlan> plans;
  for (int model = 1; model <= ranks; ++model) {
    if (ranks % model == 0) plans.push_back(plan_shape(work, machine, {ranks / model, model}));
  }
  std::ranges::stable_sort(plans, {}, [&](const ShapePlan& plan) {
    return std::tuple{std::isinf(plan.seconds), std::max(plan.bytes, machine.memory), plan.seconds};
  });
  return plans;
}

}  // namespace lodemill
