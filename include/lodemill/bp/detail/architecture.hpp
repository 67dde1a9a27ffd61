#pragma once

#include "lodemill/bp/options.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/detail/memory.hpp"

namespace lodemill::detail {

/// The architecture for `options` and `schema`, without weights or scaling.
inline NetworkParts design_network(const Context& context, Schema schema,
                                   const BpOptions& options) {
  NetworkParts parts;
  const bool classifies = schema.targets.empty();
  if (classifies && schema.classes.size() == 0)
    fail("the rows have no labels or targets to train on");
  if (!classifies) schema.classes = {};
  schema.missing = schema.missing.value_or(Missing::error);
  const Activation usual = classifies                                   ? Activation::softmax
                           : options.loss == NetworkLoss::cross_entropy ? Activation::sigmoid
                                                                        : Activation::linear;
  const Activation output = options.output_activation.value_or(usual);
  const bool probabilistic =
      output == Activation::softmax || (classifies && output == Activation::sigmoid);
  parts.loss = options.loss.value_or(probabilistic ? NetworkLoss::cross_entropy
                                                   : NetworkLoss::squared_error);

  Index inputs = OneHot{schema}.inputs();
  if (inputs == 0) fail("the rows have no features");
  for (const Index width : options.hidden)
    parts.layers.push_back({std::exchange(inputs, width), width, options.activation});
  parts.layers.push_back(
      {inputs, classifies ? schema.classes.size() : std::ssize(schema.targets), output});
  const Index connections = connections_of(parts.layers);
  if (connections > max_connections)
    fail("the network would have ", connections, " weights, and the limit is ", max_connections,
         "; use narrower `hidden` layers");
  require_memory(context, 16 * static_cast<double>(connections), "the network");
  parts.preprocessor = Preprocessor{schema, Standardization::none(schema.width)};
  parts.targets = Standardization::none(std::ssize(schema.targets));
  return parts;
}

/// Throws unless the real targets of `rows` lie in the output activation's range.
inline void check_targets(const NetworkParts& parts, const Features& targets,
                          std::span<const Index> rows, int rank) {
  const Activation output = parts.layers.back().activation;
  if (output == Activation::linear) return;
  const double low = output == Activation::tanh ? -1 : 0;
  const double high = output == Activation::relu ? HUGE_VAL : 1;
  for (const Index row : rows) {
    double sum = 0;
    for (Index i = 0; i < targets.width(); ++i) {
      const double value = parts.targets(i, targets(row, i));
      sum += value;
      if (value >= low && value <= high) continue;
      fail("row ", row, " of rank ", rank, ", target ",
           quote(parts.preprocessor.schema().targets[i]), ": a ", name_of(output),
           " output cannot reach ", targets(row, i), "; a linear one can");
    }
    if (output == Activation::softmax && std::abs(sum - 1) > 1e-3)
      fail("row ", row, " of rank ", rank, ": the targets of a softmax must add up to 1, not ",
           sum);
  }
}

/// The batch size, epochs and learning rate, with defaults chosen from the data.
struct Hyperparameters {
  /// Every step costs an all-reduce, so beyond 512 the steps of an epoch grow only as the cube root
  /// of the rows.
  static Index default_batch(Index rows) {
    Index steps = 512;
    while (steps * steps * steps < 2048 * rows) ++steps;
    return std::max(std::clamp<Index>(rows / 16, 8, 128), rows / steps);
  }

  Index batch;
  Index epochs;
  double rate;

  /// Small data gets smaller batches and more epochs, for 1,000 to 3,000 steps; huge data gets
  /// fewer epochs. The rate falls with the fan-in, since a step changes a pre-activation in
  /// proportion to it, and with smaller batches, whose gradients are noisier. In continued
  /// training, the steps are scaled by `new_share` (see `TrainingData`), and the rate by its
  /// power 1.5.
  Hyperparameters(const BpOptions& options, const NetworkParts& network, Index rows,
                  double widest_input, double new_share, bool version_1)
      : batch{options.batch == full_batch
                  ? rows
                  : std::min(rows,
                             options.batch.value_or(version_1 ? std::clamp<Index>(rows / 16, 8, 128)
                                                              : default_batch(rows)))} {
    const Index steps = ceil_div(rows, batch);
    const Index usual_steps = ceil_div(rows, std::max<Index>(batch, 128));
    const Index wanted =
        version_1
            ? 3000
            : std::lround(new_share * static_cast<double>(std::clamp<Index>(rows, 1000, 3000)));
    epochs = options.epochs.value_or(std::min(std::clamp<Index>(wanted / steps, 30, 1000),
                                              std::max<Index>(3, 200'000 / usual_steps)));
    const double batch_fraction = std::min(1.0, static_cast<double>(batch) / 128);
    const double usual =
        options.optimizer == Optimizer::adam
            ? std::clamp(1.25 / widest_input, 0.0005, 0.01) * std::sqrt(batch_fraction)
            : (1 - options.momentum) * std::min(1.0, 128 / widest_input) *
                  std::min(0.3, 0.7 * batch_fraction);
    // The squared error of unbounded outputs has a much higher curvature than the other losses.
    const Activation output = network.layers.back().activation;
    const bool sharp = options.optimizer == Optimizer::sgd &&
                       (output == Activation::linear || output == Activation::relu);
    const double capped = std::min(new_share * std::sqrt(new_share) * usual / (sharp ? 10 : 1),
                                   0.1 / (options.weight_decay + 1e-9));
    const double digits = std::pow(10, 1 - std::floor(std::log10(capped)));
    rate = options.rate.value_or(std::round(capped * digits) / digits);
  }
};

}  // namespace lodemill::detail
