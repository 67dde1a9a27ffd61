#pragma once

#include "lodemill/bp/detail/initial_weights.hpp"
#include "lodemill/bp/detail/layout.hpp"
#include "lodemill/bp/detail/learner.hpp"
#include "lodemill/bp/detail/model_impl.hpp"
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

/// Back-propagation as a method of `OnlineRun`.
class OnlineNetwork {
 public:
  using Model = Network;
  using Options = BpOptions;
  static constexpr std::string_view name = "online bp";
  static constexpr bool needs_labels = true;

  OnlineNetwork(const Context& context, const BpOptions& options, const Policies& policies,
                Network& model)
      : context_{context}, options_{options}, policies_{policies}, model_{model} {
    if (options.validation) fail("an online learner takes no `validation`");
  }

  static Dataset prepare(Dataset data, bool /*weighted*/) {
    if (!data.schema.targets.empty())
      std::tie(data.y, data.schema.classes) = std::pair{std::vector<Label>{}, Classes{}};
    return data;
  }

  [[nodiscard]] Schema first_schema(const Dataset& data) const {
    if (!options_.start) return supervised_schema(data.schema);
    Schema schema = model_.schema();
    if (data.schema.missing) schema.missing = data.schema.missing;
    return supervised_schema(std::move(schema));
  }

  void check(const Dataset& data, std::span<const Index> rows, const Schema& schema) const {
    const bool known = !model_.layers().empty();
    const NetworkParts parts = known ? NetworkParts{} : design_network(context_, schema, options_);
    const NetworkParts& own = known ? model_.parts() : parts;
    options_.input_scale.check("input_scale", schema.width);
    options_.target_scale.check("target_scale", std::ssize(schema.targets));
    require_in_domain(context_.rank(), data, schema,
                      known ? scales_of(own.preprocessor.transforms()) : options_.input_scale,
                      known ? scales_of(own.target_transforms) : options_.target_scale);
    if (!schema.targets.empty()) check_targets(own, data.targets, rows, context_.rank());
  }

  /// Fits the scaling to a sample, and rewrites the weights to keep their function.
  bool refresh(const ReplayMemory& memory, Report& report) {
    const Dataset sample = memory.unpack(memory.sample(online_sample_rows));
    BpOptions options = options_;
    options.epochs = 1;
    if (!model_.layers().empty()) options.start = with_classes(model_, memory.schema.classes);
    if (!options.start && !sample.y.empty() && !has_two_classes(sample.y)) return false;
    BpReport sample_report;
    const TrainingData& data =
        data_.emplace(alone_, options, sample, TrainingData::Use::replay, sample_report);
    report.warnings = std::move(sample_report.warnings);
    if (!options.start || data.rescales(*options.start) ||
        options.start->connections() != model_.connections())
      state.optimizer = {};
    weights_ = options.start ? inherited_weights(*options.start, data.parts())
                             : random_weights(data, options.seed);
    options.batch = options.batch.value_or(128) == full_batch
                        ? std::min(memory.seen, memory.capacity())
                        : options.batch.value_or(128);
    const Hyperparameters chosen{
        options, data.parts(), std::max<Index>(*options.batch, 2048), data.widest_input(),
        1,       false};
    std::tie(batch_, rate_) = std::pair{chosen.batch, chosen.rate};
    std::vector<ShapePlan> plans;
    if (!grid_)
      grid_.emplace(context_.ranks(),
                    choose_layout(context_, policies_, options_, data, batch_, batch_, plans));
    return true;
  }

  [[nodiscard]] bool wants_novelty() const {
    return options_.novelty.value_or(!data_->classifies() || model_.has_novelty());
  }
  [[nodiscard]] const std::vector<Transform>& transforms() const {
    return data_->parts().preprocessor.transforms();
  }

  [[nodiscard]] Index most_steps() const {
    return std::max<Index>(1, sample_rows_for(1 << 16, std::lround(data_->nonzeros())) / batch_);
  }

  double run(const Stretch& stretch, Report& report) {
    const Communicator& ranks = context_.ranks();
    Dataset rows = stretch.draw(batch_);
    if (stretch.memory.weighted) rows = with_unit_mean_weights(ranks, std::move(rows));
    const bool weighted = stretch.memory.weighted && has_weights(ranks, rows);
    data_->use_rows(std::move(rows), weighted);
    for (int attempt = 1;; ++attempt) {
      const auto loss = options_.precision == Precision::float32 ? descend<float>(stretch)
                                                                 : descend<double>(stretch);
      if (loss) return state.loss = *loss;
      if (options_.rate || attempt == 5)
        fail("training diverged; lower the `rate` from ", rate_ * state.caution);
      report.notes.push_back(
          concat("a rate of ", rate_ * state.caution, " diverged, and was lowered"));
      state = {.caution = state.caution / 4};
    }
  }

  void store(const PutArray& put) const {
    put(std::array{static_cast<double>(state.optimizer.steps), state.loss, state.caution});
    put(state.optimizer.first);
    put(state.optimizer.second);
  }

  void restore(const GetArray& get) {
    const auto head = get();
    state = {{0, static_cast<Index>(head.at(0)), get(), get()}, head.at(1), head.at(2)};
  }

  struct State {
    OptimizerState optimizer = {};
    double loss = 0;     ///< That of the last steps.
    double caution = 1;  ///< The factor on the default rate, which a divergence lowers.
  };
  State state;

 private:
  /// The training loss stands in for the noise of real targets.
  [[nodiscard]] double default_penalty(Index rows) const {
    if (options_.optimizer != Optimizer::adam || options_.start) return 0;
    const double noise = 2 * state.loss / static_cast<double>(data_->parts().layers.back().outputs);
    return data_->prior_penalty(rows) * (data_->classifies() ? 1 : std::min(1.0, noise));
  }

  [[nodiscard]] double rate_at(const Stretch& stretch, Index step) const {
    if (options_.schedule == Schedule::constant) return rate_ * state.caution;
    constexpr double floor = 0.2;
    const double peak = options_.rate ? 1 : options_.start ? floor : stretch.peak(3000, floor);
    return rate_ * state.caution * peak * stretch.left(step);
  }

  /// Returns the mean loss. If that is nothing, the steps diverged, and have changed nothing.
  template <class T>
  std::optional<double> descend(const Stretch& stretch) {
    const TrainingData& data = *data_;
    const std::span layers{data.parts().layers};
    const Shard<T> shard{layers, grid_->across_model()};
    const Samples<T> samples{*grid_, data, data.training, context_.threads()};
    Descent<T> descent{shard, options_, shard.scatter(weights_), state.optimizer};
    descent.penalty = options_.penalty.value_or(default_penalty(stretch.memory.seen));
    Learner<T> learner{*grid_,
                       shard,
                       descent,
                       samples,
                       {layers.back().activation, data.parts().loss, layers.back().outputs},
                       data.sparse(),
                       data.is_lazy(batch_),
                       batch_,
                       useful_threads(context_, *grid_, options_, data, batch_)};
    const double loss = learner.run_epoch(options_.seed, stretch.done,
                                          [&](Index step) { return rate_at(stretch, step); });
    auto weights = shard.gather(descent.weights);
    const auto bounded = [](double weight) { return std::abs(weight) < 1e15; };
    if (any_of(context_.ranks(), !std::isfinite(loss) || !std::ranges::all_of(weights, bounded)))
      return {};
    state.optimizer = descent.state(shard, 0);
    NetworkParts parts = data.parts();
    parts.rows = stretch.memory.seen;
    parts.precision = options_.precision;
    if (options_.keep_state) parts.state = state.optimizer;
    model_ = with_weights(std::move(parts), weights_ = std::move(weights));
    return loss;
  }

  const Context& context_;
  const BpOptions& options_;
  const Policies& policies_;
  Network& model_;
  Context alone_{{.threads = 1}};
  std::optional<TrainingData> data_;
  std::optional<Grid> grid_;
  std::vector<double> weights_;  // The model's, for the scaling of `data_`.
  Index batch_ = 1;
  double rate_ = 0;
};

LODEMILL_API std::unique_ptr<OnlineState<Network>> start_online(const Context& context,
                                                                const BpOptions& options,
                                                                const Policies& policies,
                                                                const OnlineOptions& online) {
  return std::make_unique<OnlineRun<OnlineNetwork>>(context, options, policies, online);
}

}  // namespace lodemill::detail
