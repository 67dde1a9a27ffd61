#pragma once

#include "lodemill/bp/detail/initial_weights.hpp"
#include "lodemill/bp/detail/layout.hpp"
#include "lodemill/bp/detail/learner.hpp"
#include "lodemill/training/detail/online_run.hpp"

namespace lodemill::detail {

/// The `network` with an output for each of the `classes`. A new one starts out improbable.
inline Network with_classes(const Network& network, const Classes& classes) {
  if (network.schema().classes == classes) return network;
  NetworkParts parts = network.parts();
  Schema schema = network.schema();
  const Layer old = parts.layers.back();
  Layer& last = parts.layers.back() = {old.inputs, classes.size(), old.activation};
  last.weights.resize(last.connections());
  const auto biases = std::span{old.weights}.last(old.outputs);
  std::fill_n(last.weights.end() - last.outputs, last.outputs, std::ranges::min(biases) - 2);
  for (Index i = 0; i < old.connections(); ++i)
    last.weights[i / old.outputs * last.outputs +
                 classes.index(schema.classes.labels[i % old.outputs])] = old.weights[i];
  schema.classes = classes;
  const Preprocessor& known = network.parts().preprocessor;
  parts.preprocessor =
      Preprocessor{std::move(schema), known.scaling(), known.means(), known.transforms()};
  parts.state = {};
  return Network{std::move(parts)};
}

/// One network that trains on draws from a replay memory.
class StreamNetwork {
 public:
  /// What lasts from one call of `train` to the next, beside the network.
  struct State {
    OptimizerState optimizer = {};
    Index steps = 0;         ///< The steps since the weights were drawn.
    double loss = 0;         ///< The mean loss of the latest steps.
    double rate_factor = 1;  ///< Multiplies the default rate; a divergence lowers it.
    /// The scaling of the features and then the targets, when the weights were drawn.
    Standardization first_scaling = {};

    void store(const PutArray& put) const {
      put(std::array{static_cast<double>(optimizer.steps), static_cast<double>(steps), loss,
                     rate_factor});
      for (const auto* values :
           {&optimizer.first, &optimizer.second, &first_scaling.offsets, &first_scaling.scales})
        put(*values);
    }

    static State restore(const GetArray& get) {
      const auto head = get();
      return {{0, static_cast<Index>(head.at(0)), get(), get()},
              static_cast<Index>(head.at(1)),
              head.at(2),
              head.at(3),
              {get(), get()}};
    }
  };

  /// Fits the scaling to a `sample` of the memory, and rewrites the weights to keep their function.
  /// An untrained `network` gets new weights. `alone` is a context of one process.
  StreamNetwork(const Context& alone, const BpOptions& options, const Dataset& sample, Index batch,
                Network& network, State& state, Report& report)
      : options_{options}, network_{network}, state_{state}, batch_{batch} {
    BpOptions own = options;
    own.epochs = 1;
    own.batch = batch;
    if (!network.layers().empty()) own.start = with_classes(network, sample.schema.classes);
    BpReport sample_report;
    const TrainingData& data =
        data_.emplace(alone, own, sample, TrainingData::Use::replay, sample_report);
    report.warnings = std::move(sample_report.warnings);
    if (!own.start) state = {.first_scaling = scaling()};
    if (own.start &&
        (data.rescales(*own.start) || own.start->connections() != network.connections()))
      state.optimizer = {};
    weights_ = own.start ? inherited_weights(*own.start, data.parts())
                         : random_weights(data, options.seed);
    rate_ = Hyperparameters{own, data.parts(), batch, data.widest_input(), 1, false}.rate;
  }

  [[nodiscard]] const TrainingData& data() const { return *data_; }

  /// The most by which a column's spread, or its offset in spreads, has changed since the weights
  /// were drawn, as a logarithm. The 5% of columns that changed most are ignored, since the scaling
  /// of a rare feature is noisy.
  [[nodiscard]] double drift() const {
    const Standardization now = scaling();
    const Standardization& then = state_.first_scaling;
    std::vector<double> changes;
    for (std::size_t i = 0; i < then.scales.size(); ++i)
      changes.push_back(
          std::max(std::abs(std::log(now.scales[i] / then.scales[i])),
                   std::log1p(std::abs(now.offsets[i] - then.offsets[i]) * then.scales[i]) / 2));
    return changes.empty() ? 0 : nth_smallest(changes, changes.size() - 1 - changes.size() / 20);
  }

  /// Takes `repeats` times the steps of a `stretch` on its `rows`, and updates the network.
  /// Collective.
  void train(const Context& context, const Grid& grid, const Stretch& stretch, Index repeats,
             Dataset rows, bool weighted, Report& report) {
    data_->use_rows(std::move(rows), weighted);
    for (int attempt = 1; !(options_.precision == Precision::float32
                                ? descend<float>(context, grid, stretch, repeats)
                                : descend<double>(context, grid, stretch, repeats));
         ++attempt) {
      if (options_.rate || attempt == 5)
        fail("training diverged; lower the `rate` from ", rate_ * state_.rate_factor);
      report.notes.push_back(
          concat("a rate of ", rate_ * state_.rate_factor, " diverged, and was lowered"));
      state_.rate_factor /= 4;
      state_.optimizer = {};
    }
  }

 private:
  [[nodiscard]] Standardization scaling() const {
    Standardization both = data_->parts().preprocessor.scaling();
    const Standardization& targets = data_->parts().targets;
    both.offsets.insert(both.offsets.end(), targets.offsets.begin(), targets.offsets.end());
    both.scales.insert(both.scales.end(), targets.scales.begin(), targets.scales.end());
    return both;
  }

  /// The L2 penalty. For real targets, the training loss serves as the estimate of their noise.
  [[nodiscard]] double default_penalty(Index rows) const {
    if (options_.optimizer != Optimizer::adam || options_.start) return 0;
    const double noise =
        2 * state_.loss / static_cast<double>(data_->parts().layers.back().outputs);
    return data_->prior_penalty(rows) * (data_->classifies() ? 1 : std::min(1.0, noise));
  }

  /// `step` counts those of the stretch, and may have a fraction.
  [[nodiscard]] double rate_at(const Stretch& stretch, double step) const {
    if (options_.schedule == Schedule::constant) return rate_ * state_.rate_factor;
    constexpr double floor = 0.2;
    const double peak = options_.rate    ? 1
                        : options_.start ? floor
                                         : peak_rate(state_.steps, 3000, floor);
    return rate_ * state_.rate_factor * peak * stretch.left(step);
  }

  /// Returns false, and changes nothing, if the steps diverge.
  template <class T>
  bool descend(const Context& context, const Grid& grid, const Stretch& stretch, Index repeats) {
    const TrainingData& data = *data_;
    const Shard<T> shard{data.parts().layers, grid.across_model()};
    const Samples<T> samples{grid, data, data.training, context.threads()};
    Descent<T> descent{shard, options_, shard.scatter(weights_), state_.optimizer};
    descent.penalty = options_.penalty.value_or(default_penalty(stretch.memory.seen));
    Learner<T> learner{grid,
                       shard,
                       descent,
                       samples,
                       output_of(data.parts()),
                       data.sparse(),
                       data.is_lazy(batch_),
                       batch_,
                       useful_threads(context, grid, options_, data, batch_)};
    double loss = 0;
    for (Index pass = 0; pass < repeats; ++pass) {
      loss = learner.run_epoch(options_.seed, stretch.done + pass, [&](Index step) {
        return rate_at(stretch, static_cast<double>(pass * learner.steps() + step) /
                                    static_cast<double>(repeats));
      });
    }
    auto weights = shard.gather(descent.weights);
    const auto bounded = [](double weight) { return std::abs(weight) < 1e30; };
    if (any_of(context.ranks(), !std::isfinite(loss) || !std::ranges::all_of(weights, bounded)))
      return false;
    state_.optimizer = descent.state(shard, 0);
    state_.steps += repeats * learner.steps();
    state_.loss = loss;
    NetworkParts parts = data.parts();
    parts.rows = stretch.memory.seen;
    parts.precision = options_.precision;
    if (options_.keep_state) parts.state = state_.optimizer;
    network_ = with_weights(std::move(parts), weights_ = std::move(weights));
    return true;
  }

  const BpOptions& options_;
  Network& network_;
  State& state_;
  std::optional<TrainingData> data_;
  std::vector<double> weights_;  // The network's, for the scaling of `data_`.
  Index batch_;
  double rate_ = 0;
};

}  // namespace lodemill::detail
