#pragma once

#include "lodemill/bp/detail/initial_weights.hpp"
#include "lodemill/bp/detail/layout.hpp"
#include "lodemill/bp/detail/learner.hpp"
#include "lodemill/bp/detail/scale_advice.hpp"
#include "lodemill/training/detail/epochs.hpp"

namespace lodemill::detail {

/// One collective run of back-propagation.
class BpTraining {
 public:
  BpTraining(const Context& context, const BpOptions& options, const Policies& policies,
             Dataset data, const Observer& observer)
      : context_{context},
        policies_{policies},
        observer_{observer},
        checkpoints_{context.ranks(), "bp", options},
        options_{checkpoints_.defaults() == 1 ? with_version_1_defaults(options) : options},
        data_{context, options_, std::move(data),
              checkpoints_.defaults() == 1 ? TrainingData::Use::version_1_run
                                           : TrainingData::Use::run,
              report_},
        chosen_{options_,
                data_.parts(),
                data_.training_rows,
                data_.widest_input(),
                data_.new_share,
                checkpoints_.defaults() == 1},
        grid_{context.ranks(), choose_layout(context, policies, options_, data_,
                                             data_.training_rows, chosen_.batch, report_.plans)} {
    checkpoints_.bind_data(data_.dataset().schema, [&] { return data_.digest(); });
    report_.shape = grid_.shape();
    report_.batch = chosen_.batch;
    report_.sparse = data_.sparse();
  }

  Trained<Network, BpReport> run() && {
    if (options_.validation.value_or(0) > 0 && report_.validation_rows == 0)
      fail("a `validation` share of ", options_.validation.value_or(0), " holds out none of the ",
           report_.rows, " rows");
    report_.penalty = options_.penalty ? *options_.penalty : default_penalty();
    Network network = train();
    advise_on_scales(context_, data_, network, report_);
    add_novelty(network);
    return {std::move(network), std::move(report_)};
  }

 private:
  static BpOptions with_version_1_defaults(BpOptions options) {
    if (options.hidden == BpOptions{}.hidden) options.hidden = {128};
    options.penalty = 0;
    return options;
  }

  /// A few new rows hardly change a `start` network, so it then keeps its training region.
  void add_novelty(Network& network) const {
    const auto& start = options_.start;
    if (!options_.novelty.value_or(!data_.classifies() || (start && start->has_novelty()))) return;
    network.set_novelty(start && start->has_novelty() && data_.new_share < 0.25
                            ? start->training_region()
                            : fit_novelty(context_, data_.dataset(), network.schema(),
                                          network.parts().preprocessor.transforms()));
  }

  /// The L2 penalty. For real targets it depends on their noise, which a trial run estimates; above
  /// 5,000 rows they get none. Collective.
  [[nodiscard]] double default_penalty() const {
    if (options_.epochs || options_.optimizer != Optimizer::adam || data_.new_share < 1) return 0;
    const double prior = data_.prior_penalty(data_.training_rows);
    if (data_.classifies()) return prior;
    return data_.training_rows > 5000 ? 0 : prior * unexplained_share();
  }

  /// The share of the targets' variance that a run without a penalty leaves on held-out rows.
  [[nodiscard]] double unexplained_share() const {
    BpOptions options = options_;
    options.validation = 0.2;
    options.patience = chosen_.epochs;
    options.checkpoint.clear();
    const Observer none;
    BpTraining trial{context_, options, policies_, data_.dataset(), none};
    trial.train();
    const auto& losses = trial.report_.validation_losses;
    return losses.empty() ? 0 : std::min(1.0, std::ranges::min(losses) / (trial.baseline_ + 1e-30));
  }

  Network train() {
    return options_.precision == Precision::float32 ? train<float>() : train<double>();
  }

  [[nodiscard]] std::span<const Layer> layers() const { return data_.parts().layers; }

  /// If training diverges and `rate` is unset, it restarts with a quarter of the learning rate.
  template <class T>
  Network train() {
    const Shard<T> shard{layers(), grid_.across_model()};
    const Samples<T> training{grid_, data_, data_.training, context_.threads()};
    const Samples<T> validation{grid_, data_, data_.validation, context_.threads()};
    report_.own_weights = shard.own_weights();
    for (int attempt = 1;; ++attempt, chosen_.rate /= 4) {
      report_.rate = chosen_.rate;
      Descent<T> descent{
          shard, options_,
          shard.scatter(options_.start ? inherited_weights(*options_.start, data_.parts())
                                       : random_weights(data_, options_.seed)),
          rescaled() ? OptimizerState{} : initial_state()};
      if (descend(shard, descent, training, validation)) {
        warn_of_a_poor_fit();
        return assemble(shard.gather(descent.weights),
                        options_.keep_state
                            ? descent.state(shard, initial_state().epochs + report_.best_epoch)
                            : OptimizerState{});
      }
      if (options_.rate || attempt == 5) {
        fail("training diverged in epoch ", report_.epochs, "; lower the `rate` from ",
             chosen_.rate, options_.standardize ? "" : ", or `standardize` the data");
      }
      report_.notes.push_back(
          concat("a rate of ", chosen_.rate, " diverged, so training began again"));
      report_.losses.clear();
      report_.validation_losses.clear();
      report_.epoch_seconds = 0;
      report_.epochs = report_.best_epoch = resumed_epochs_ = 0;
    }
  }

  /// Runs the epochs, and leaves the best weights in `descent`. Returns false on divergence.
  template <class T>
  bool descend(const Shard<T>& shard, Descent<T>& descent, const Samples<T>& training,
               const Samples<T>& validation) {
    const Output output = output_of(data_.parts());
    const bool lazy = data_.is_lazy(chosen_.batch) && checkpoints_.defaults() > 1;
    Learner<T> learner{
        grid_,    shard,         descent,
        training, output,        data_.sparse(),
        lazy,     chosen_.batch, useful_threads(context_, grid_, options_, data_, chosen_.batch)};
    report_.busy_threads = learner.threads();
    // A `start` network may be far off for any new row.
    const double first_loss = learner.loss_of(training, options_.start ? training.total() : 256);
    const double bound = 1e4 * (first_loss + baseline_ + 1);  // A higher loss is divergence.
    // If `start` saw only a small part of the rows' range, its rescaled weights are too large to
    // recover from.
    if (rescaled() && !options_.rate && data_.new_share == 1 && first_loss > baseline_ / 2) {
      descent = {shard, options_, shard.scatter(random_weights(data_, options_.seed)), {}};
      report_.notes.emplace_back(
          "the `start` network knows little of these rows, which outnumber its own, so training "
          "began from new weights");
    }
    const auto stable = [&](double loss) {
      return !any_of(context_.ranks(),
                     !(loss < bound) || !std::ranges::all_of(descent.weights, [](T weight) {
                       return std::isfinite(weight);
                     }));
    };
    std::optional<Descent<T>> best;
    checkpoints_.resume(report_,
                        [&](const GetArray& get) { return restore(get, shard, descent, best); });
    const auto run_epoch = [&] {
      descent.penalty = report_.penalty;
      return learner.run_epoch(options_.seed, initial_state().epochs + report_.epochs,
                               [&](Index step) { return rate_at(step, learner.steps()); });
    };
    const auto review = [&] {
      if (!stable(report_.losses.back())) return false;
      if (validation.total() == 0 || is_best(learner.loss_of(validation, validation.total())))
        report_.best_epoch = report_.epochs;
      if (validation.total() > 0 && report_.best_epoch == report_.epochs) best.emplace(descent);
      return true;
    };
    const EpochSteps steps{
        run_epoch, [&](const PutArray& put) { store(put, shard, descent, best); }, review,
        [&] {
          return options_.validation && report_.epochs - report_.best_epoch >= options_.patience;
        }};
    if (!run_epochs(context_.ranks(), chosen_.epochs, steps, checkpoints_, observer_, report_))
      return false;
    if (best) descent = std::move(*best);
    // Epoch losses precede the updates, so the last update is still unchecked.
    return stable(learner.loss_of(training, 256));
  }

  [[nodiscard]] const OptimizerState& initial_state() const {
    return options_.start ? options_.start->parts().state : data_.parts().state;
  }

  [[nodiscard]] bool rescaled() const { return options_.start && data_.rescales(*options_.start); }

  [[nodiscard]] double rate_at(Index step, Index steps) const {
    if (options_.schedule == Schedule::constant) return chosen_.rate;
    const double done = static_cast<double>(report_.epochs) +
                        static_cast<double>(step) / static_cast<double>(steps);
    return chosen_.rate * (1 - done / static_cast<double>(chosen_.epochs));
  }

  bool is_best(double loss) {
    auto& losses = report_.validation_losses;
    losses.push_back(loss);
    return losses.size() == 1 || loss < losses[report_.best_epoch - 1];
  }

  /// Collective.
  template <class T>
  void store(const PutArray& put, const Shard<T>& shard, const Descent<T>& descent,
             const std::optional<Descent<T>>& best) const {
    put(std::array{chosen_.rate, static_cast<double>(report_.best_epoch), report_.penalty});
    put(report_.losses);
    put(report_.validation_losses);
    descent.store(shard, put);
    if (best && report_.best_epoch < report_.epochs) best->store(shard, put);
  }

  template <class T>
  Index restore(const GetArray& get, const Shard<T>& shard, Descent<T>& descent,
                std::optional<Descent<T>>& best) {
    const auto head = get();
    report_.rate = chosen_.rate = head.at(0);
    report_.best_epoch = static_cast<Index>(head.at(1));
    if (checkpoints_.version() > 1) report_.penalty = head.at(2);
    report_.losses = get();
    report_.validation_losses = get();
    descent.restore(shard, get);
    if (!report_.validation_losses.empty() && report_.best_epoch > 0) best = descent;
    if (best && report_.best_epoch < std::ssize(report_.losses)) best->restore(shard, get);
    if (checkpoints_.version() == 1) {
      from_version_1(shard, descent);
      if (best) from_version_1(shard, *best);
    }
    return resumed_epochs_ = report_.epochs = std::ssize(report_.losses);
  }

  /// Rewrites the weights of a version-1 checkpoint for the current scaling. The optimiser's
  /// moments stay, and adapt within some hundred steps. Collective.
  template <class T>
  void from_version_1(const Shard<T>& shard, Descent<T>& descent) const {
    if (!options_.standardize) return;
    const auto& start = options_.start;
    const auto [features, targets] =
        start ? std::pair{start->parts().preprocessor.scaling(), start->parts().targets}
              : data_.version_1_scalings();
    auto weights = shard.gather(descent.weights);
    rescale_weights(weights, features, targets, data_.parts());
    descent.weights = shard.scatter(weights);
  }

  void warn_of_a_poor_fit() {
    if (report_.epochs > 2 && baseline_ > 1e-9 && report_.losses.back() > 0.98 * baseline_) {
      report_.warnings.push_back(
          concat("the network is no better than a constant; if the features say anything, try more "
                 "`epochs`, another `rate` than ",
                 chosen_.rate, ", or another `output_activation`"));
    }
  }

  Network assemble(std::vector<double> weights, OptimizerState state) {
    NetworkParts parts = data_.parts();
    report_.mcups = static_cast<double>(weights.size()) *
                    static_cast<double>(data_.training_rows * (report_.epochs - resumed_epochs_)) /
                    std::max(report_.epoch_seconds, 1e-9) / 1e6;
    parts.state = std::move(state);
    // The run of a version-1 checkpoint gives the model that it would have given then.
    parts.precision = checkpoints_.defaults() == 1 ? Precision::float64 : options_.precision;
    return with_weights(std::move(parts), std::move(weights));
  }

  const Context& context_;
  const Policies& policies_;
  const Observer& observer_;
  Checkpoints checkpoints_;
  BpOptions options_;
  BpReport report_;
  TrainingData data_;
  double baseline_ = data_.baseline_loss();
  Index resumed_epochs_ = 0;
  Hyperparameters chosen_;
  Grid grid_;
};

LODEMILL_API Trained<Network, BpReport> train_method(const Context& context,
                                                     const BpOptions& options,
                                                     const Policies& policies,
                                                     const TrainingInput& input,
                                                     const Observer& observer) {
  const auto read = [&](File file) {
    const Schema* schema = options.start ? &options.start->schema() : nullptr;
    // A network without names takes the file's features and targets by their position.
    if (schema != nullptr && schema->columns.empty() && !schema->sparse &&
        !file.options.target.empty())
      schema = nullptr;
    if (schema != nullptr) require_same_columns(file.options, *schema);
    if (!file.options.missing)
      file.options.missing =
          (schema != nullptr ? schema->missing : std::nullopt).value_or(Missing::error);
    Dataset data = input.read(context, file, input.loader, schema);
    data.schema.missing = file.options.missing;
    return data;
  };
  return run_training(context, options, [&] {
    return run_on_rows(input, read, [&](Dataset data) {
      return BpTraining{context, options, policies, std::move(data), observer}.run();
    });
  });
}

}  // namespace lodemill::detail
