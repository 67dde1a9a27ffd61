#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "lodemill/bp/learner.hpp"
#include "lodemill/parallel/agreement.hpp"
#include "lodemill/policy/parallel.hpp"

namespace lodemill::detail {

/// One collective run of back-propagation.
class BpTraining {
 public:
  BpTraining(const Context& context, const BpOptions& options, ChooseShape choose_shape,
             Dataset data, const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        data_{context, options, std::move(data), report_},
        regimen_{options, data_.training_rows, widest_input()},
        grid_{context.ranks(), plan(choose_shape)} {
    report_.ranks = context.size();
    report_.threads = context.threads();
    report_.shape = grid_.shape();
    report_.batch = regimen_.batch;
    report_.rate = regimen_.rate;
    report_.sparse = data_.sparse();
  }

  Trained<Network, BpReport> run() && {
    Network network = options_.precision == Precision::float32 ? train<float>() : train<double>();
    return {std::move(network), std::move(report_)};
  }

 private:
  [[nodiscard]] std::span<const Layer> layers() const { return data_.parts().layers; }

  [[nodiscard]] double widest_input() const {
    double widest = data_.nonzeros();
    for (const Layer& layer : layers().subspan(1))
      widest = std::max(widest, static_cast<double>(layer.inputs));
    return std::max(widest, 1.0);
  }

  [[nodiscard]] NetworkWork work(int threads) const {
    return {widths_of(layers()),
            data_.training_rows,
            regimen_.batch,
            data_.sparse() ? std::optional{data_.nonzeros()} : std::nullopt,
            options_.precision == Precision::float32 ? 4 : 8,
            1 + moment_count(options_),
            threads};
  }

  Shape plan(ChooseShape choose_shape) {
    const auto& plans = report_.plans =
        plan_network(work(all_reduce<Minimum>(context_.ranks(), context_.threads())),
                     options_.machine, context_.size());
    const Shape shape = choose_shape(context_.size(), options_.shape, [&](Shape other) {
      return static_cast<double>(std::ranges::find(plans, other, &ShapePlan::shape) -
                                 plans.begin());
    });
    if (options_.batch == 1 && shape.data > 1) {
      fail(
          "online updates need each row's update before the next row, so the rows cannot be "
          "divided ",
          shape.data, " ways; use the node `parallel` policy, or a larger `batch`");
    }
    return shape;
  }

  template <class T>
  Network train() {
    const Shard<T> shard{layers(), grid_.across_model()};
    const Samples<T> training{grid_, data_, data_.training, context_.threads()};
    const Samples<T> validation{grid_, data_, data_.validation, context_.threads()};
    const OptimizerState none;
    const OptimizerState& state = options_.start ? options_.start->parts().state : none;
    Descent<T> descent{shard, options_,
                       options_.start ? shard.scatter(weights_of(*options_.start))
                                      : shard.first_weights(options_.seed),
                       state};
    Learner<T> learner{grid_,
                       shard,
                       descent,
                       training,
                       {layers().back().activation, data_.parts().loss, layers().back().outputs},
                       data_.sparse(),
                       regimen_.batch,
                       StepWork{work(1), grid_.shape()}.useful_threads(context_.threads())};
    report_.busy_threads = learner.threads();
    report_.own_weights = shard.own_weights();

    const double first_loss = learner.loss_of(training, 256);
    std::optional<Descent<T>> best;
    do {
      Stopwatch watch;
      const double loss =
          learner.run_epoch(options_.seed, state.epochs + report_.epochs,
                            [&](Index step) { return rate_at(step, learner.steps()); });
      report_.epoch_seconds += watch.lap();
      record(loss, first_loss,
             std::ranges::all_of(descent.weights, [](T weight) { return std::isfinite(weight); }));
      if (validation.total() == 0 || is_best(learner.loss_of(validation)))
        report_.best_epoch = report_.epochs;
      if (validation.total() > 0 && report_.best_epoch == report_.epochs) best.emplace(descent);
    } while (goes_on());
    if (best) descent = std::move(*best);
    judge(learner.loss_of(training, 256), first_loss);

    return assemble(
        shard.gather(descent.weights),
        options_.keep_state ? descent.state(shard, state.epochs + report_.best_epoch) : none);
  }

  static std::vector<double> weights_of(const Network& network) {
    std::vector<double> weights;
    for (const Layer& layer : network.layers())
      weights.insert(weights.end(), layer.weights.begin(), layer.weights.end());
    return weights;
  }

  [[nodiscard]] double rate_at(Index step, Index steps) const {
    if (options_.schedule == Schedule::constant) return regimen_.rate;
    const double done = static_cast<double>(report_.epochs) +
                        static_cast<double>(step) / static_cast<double>(steps);
    return regimen_.rate * (1 - done / static_cast<double>(regimen_.epochs));
  }

  void require_bounded(double loss, double first_loss, bool finite_weights) const {
    if (finite_weights && loss < 1e4 * (first_loss + static_cast<double>(layers().back().outputs)))
      return;
    fail("training diverged in epoch ", report_.epochs, "; lower the `rate` from ", regimen_.rate,
         options_.standardize ? "" : ", or `standardize` the data");
  }

  void record(double loss, double first_loss, bool finite_weights) {
    ++report_.epochs;
    report_.losses.push_back(loss);
    // The first loss is that of a few rows, which may be far below the others'.
    require_bounded(loss,
                    report_.epochs == 1 && options_.start ? std::max(loss, first_loss) : first_loss,
                    finite_weights);
  }

  bool is_best(double loss) {
    auto& losses = report_.validation_losses;
    losses.push_back(loss);
    return losses.size() == 1 || loss < losses[report_.best_epoch - 1];
  }

  bool goes_on() {
    const double fraction =
        static_cast<double>(report_.epochs) / static_cast<double>(regimen_.epochs);
    const bool more =
        report_.epochs < regimen_.epochs && report_.epochs - report_.best_epoch < options_.patience;
    report_.stopped = should_stop(context_.ranks(), observer_,
                                  {"epoch", report_.epochs, fraction, report_.losses.back()}) &&
                      more;
    return more && !report_.stopped;
  }

  /// The last step has no later loss to show what it did.
  void judge(double last_loss, double first_loss) {
    require_bounded(last_loss, std::max(first_loss, report_.losses.front()), true);
    if (report_.epochs > 1 && report_.losses.back() > 1.1 * report_.losses.front())
      report_.warnings.push_back(
          concat("the loss rose during training; lower the `rate` from ", regimen_.rate));
  }

  Network assemble(std::span<const double> weights, OptimizerState state) {
    NetworkParts parts = data_.parts();
    report_.mcups = static_cast<double>(weights.size()) *
                    static_cast<double>(data_.training_rows * report_.epochs) /
                    report_.epoch_seconds / 1e6;
    for (Layer& layer : parts.layers) {
      layer.weights.assign(weights.begin(), weights.begin() + layer.connections());
      weights = weights.subspan(layer.connections());
    }
    parts.state = std::move(state);
    return Network{std::move(parts)};
  }

  const Context& context_;
  const BpOptions& options_;
  const Observer& observer_;
  BpReport report_;
  TrainingData data_;
  Regimen regimen_;
  Grid grid_;
};

}  // namespace lodemill::detail
