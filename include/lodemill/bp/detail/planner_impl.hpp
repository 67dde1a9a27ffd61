#pragma once

#include "lodemill/bp/detail/division.hpp"
#include "lodemill/bp/planner.hpp"
#include "lodemill/kernels/detail/product.hpp"

namespace lodemill {
namespace detail {

/// One rank's arithmetic and communication in one training step.
struct StepWork {
  double rows = 0;
  double products = 0;  ///< The cost, in single-precision multiply-adds.
  double weights = 0;
  double neurons = 0;
  std::vector<double> exchanges = {};  ///< The length of each all-reduce over the model parts.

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

  /// The threads worth using: each needs tens of microseconds of work between barriers, and many
  /// multiply-adds per value that moves to another core.
  [[nodiscard]] int useful_threads(int threads) const {
    if (products < 64 * (rows * neurons + weights)) return 1;
    return static_cast<int>(
        std::clamp<double>(std::min(products / 2.5e6, rows / tile_rows), 1, threads));
  }
};

}  // namespace detail

LODEMILL_API ShapePlan plan_shape(const NetworkWork& work, const Machine& machine, Shape shape) {
  if (work.widths.size() < 2 || std::ranges::min(work.widths) < 1 || work.rows < 1 ||
      work.batch < 0 || work.threads < 1 || shape.data < 1 || shape.model < 1)
    detail::fail("a plan needs two or more widths, and at least one row, rank and thread");
  const detail::StepWork step{work, shape};
  const auto bytes = static_cast<double>(work.value_bytes);
  const auto arrays = static_cast<double>(work.arrays);
  // An update reads and writes each array, and activations pass through memory about six times.
  const double traffic = bytes * (2 * (arrays + (shape.data > 1 ? 2 : 0)) * step.weights +
                                  12 * step.rows * step.neurons);
  double seconds = machine.seconds(2 * step.products, traffic) / step.useful_threads(work.threads) +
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

}  // namespace lodemill
