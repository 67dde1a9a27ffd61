#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "lodemill/bp/options.hpp"
#include "lodemill/io/read_options.hpp"

namespace lodemill::detail {

/// The network that the options ask for on such data, with no weights and no scaling yet.
inline NetworkParts design_network(const Context& context, const Schema& schema,
                                   const BpOptions& options) {
  NetworkParts parts{.schema = schema};
  const bool classifies = schema.targets.empty();
  if (classifies && schema.classes.size() == 0)
    fail("the rows have no labels or targets to train on");
  if (!classifies) parts.schema.classes = {};
  parts.schema.missing = schema.missing.value_or(Missing::error);
  const Activation usual = classifies                                   ? Activation::softmax
                           : options.loss == NetworkLoss::cross_entropy ? Activation::sigmoid
                                                                        : Activation::linear;
  const Activation output = options.output_activation.value_or(usual);
  const bool probable =
      output == Activation::softmax || (classifies && output == Activation::sigmoid);
  parts.loss =
      options.loss.value_or(probable ? NetworkLoss::cross_entropy : NetworkLoss::squared_error);

  Index inputs = OneHot{schema}.inputs();
  if (inputs == 0) fail("the rows have no features");
  for (const Index width : options.hidden)
    parts.layers.push_back({std::exchange(inputs, width), width, options.activation});
  parts.layers.push_back(
      {inputs, classifies ? schema.classes.size() : std::ssize(schema.targets), output});
  Index connections = 0;
  for (const Layer& layer : parts.layers) connections += layer.connections();
  if (connections > max_connections)
    fail("the network would have ", connections, " weights, and the limit is ", max_connections,
         "; use narrower `hidden` layers");
  require_memory(context, 16 * static_cast<double>(connections), "the network");
  parts.features = Standardization::none(schema.width);
  parts.targets = Standardization::none(std::ssize(schema.targets));
  return parts;
}

/// Throws if reading options choose other columns than those of a network to train on from.
inline void require_same_columns(const ReadOptions& options, const Schema& schema) {
  if (!options.columns.empty() || !options.ignore.empty() || !options.categorical.empty() ||
      (options.label.given() && !schema.targets.empty()) ||
      !(options.target.empty() ||
        std::ranges::equal(options.target, schema.targets, {}, &ColumnName::name))) {
    fail(
        "the network to `start` from names its own columns; leave out the `columns`, `ignore`, "
        "`categorical`, `label` and `target` options");
  }
}

/// Throws unless the last layer can give the real targets of `rows`.
inline void check_targets(const NetworkParts& parts, const Features& targets,
                          std::span<const Index> rows, int rank) {
  const Activation output = parts.layers.back().activation;
  if (output == Activation::linear) return;
  const double low = output == Activation::tanh ? -1 : 0;
  const double high = output == Activation::relu ? HUGE_VAL : 1;
  for (const Index row : rows) {
    double sum = 0;
    for (Index i = 0; i < targets.width(); ++i) {
      sum += targets(row, i);
      if (targets(row, i) >= low && targets(row, i) <= high) continue;
      fail("row ", row, " of rank ", rank, ", target ", quote(parts.schema.targets[i]), ": a ",
           name_of(output), " output cannot reach ", targets(row, i), "; a linear one can");
    }
    if (output == Activation::softmax && std::abs(sum - 1) > 1e-3)
      fail("row ", row, " of rank ", rank, ": the targets of a softmax must add up to 1, not ",
           sum);
  }
}

/// How a run goes, with what the options leave open filled in.
struct Hyperparameters {
  Index batch;
  Index epochs;
  double rate;

  /// Small sets get smaller batches and more epochs, so that they too get some thousand steps, and
  /// huge ones get fewer. A step moves a neuron's sum in proportion to its inputs, so the rate
  /// falls with their number; and with the batch, whose noise it must average.
  Hyperparameters(const BpOptions& options, const NetworkParts& network, Index rows,
                  double widest_input)
      : batch{options.batch == full_batch
                  ? rows
                  : std::min(rows, options.batch.value_or(std::clamp<Index>(rows / 16, 8, 128)))} {
    const Index steps = ceil_div(rows, batch);
    const Index usual_steps = ceil_div(rows, std::max<Index>(batch, 128));
    epochs = options.epochs.value_or(std::min(std::clamp<Index>(3000 / steps, 30, 1000),
                                              std::max<Index>(3, 200'000 / usual_steps)));
    const double fullness = std::min(1.0, static_cast<double>(batch) / 128);
    const double usual = options.optimizer == Optimizer::adam
                             ? std::clamp(1.25 / widest_input, 0.0005, 0.01) * std::sqrt(fullness)
                             : (1 - options.momentum) * std::min(1.0, 128 / widest_input) *
                                   std::min(0.3, 0.7 * fullness);
    // A squared error of outputs without a bound curves far more sharply than the other losses.
    const Activation output = network.layers.back().activation;
    const bool sharp = options.optimizer == Optimizer::sgd &&
                       (output == Activation::linear || output == Activation::relu);
    const double gentle = std::min(usual / (sharp ? 10 : 1), 0.1 / (options.weight_decay + 1e-9));
    const double digits = std::pow(10, 1 - std::floor(std::log10(gentle)));
    rate = options.rate.value_or(std::round(gentle * digits) / digits);
  }
};

}  // namespace lodemill::detail
