#pragma once

#include <deque>
#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/training/detail/epochs.hpp"
#include "lodemill/training/detail/start_model.hpp"
#include "lodemill/training/detail/stratified_folds.hpp"
#include "lodemill/tree/detail/booster.hpp"

namespace lodemill::detail {

/// One collective run of gradient boosting.
///
/// Unless the options fix the number of rounds, a large data set holds out rows and stops early
/// when their loss no longer falls. For a small one, a cross-validation finds the number, and the
/// model is then trained on all rows.
class BoostingTraining {
 public:
  BoostingTraining(const Context& context, const BoostingOptions& options, const Policies& policies,
                   Dataset data, const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        checkpoints_{context.ranks(), "boost", options},
        data_{context, prepare(std::move(data)), options.class_weights, options.seed,
              options.start ? options.start->parts().binning : Binning{}},
        model_{starting_model()},
        grid_{context.ranks(), plan(policies)} {
    options_.min_leaf = min_leaf();
    data_.share(grid_);
    Responses& responses = data_.responses;
    const Index padded = Objective::padded(responses.rows);
    for (Index k = 0; k < std::ssize(responses.targets); ++k)
      responses.targets[k].resize(padded, model_.base[k]);
    if (responses.classifies()) responses.classes.of_row.resize(padded, 0);
    if (responses.weighted) responses.weights.resize(padded, 0);
    report_.rows = responses.total;
    report_.shape = grid_.shape();
  }

  Trained<Ensemble, BoostingReport> run() && {
    const BoostingRows rows{data_.bins(), context_.threads()};
    const bool open_ended = !options_.trees && !options_.validation;
    const bool trials = open_ended && report_.rows <= most_trial_rows;
    const double held_share = options_.validation.value_or(
        open_ended && !trials
            ? std::max(0.02, 0.1 * most_trial_rows / static_cast<double>(report_.rows))
            : 0);
    Booster booster{grid_, context_.threads(), data_, rows, options_, model_, hold_out(held_share)};
    first_loss_ = booster.losses[1];
    Index goal =
        trials ? -1 : options_.trees.value_or(options_.validation == 0 ? 100 : most_rounds);
    checkpoints_.resume(report_, [&](const GetArray& get) { return restore(get, booster, goal); });
    if (goal < 0) goal = run_trials(rows);
    const auto add_round = [&] {
      booster.add_round();
      if (held_share > 0)
        record(booster.losses[1]);
      else
        report_.best_epoch = report_.epochs + 1;
      return booster.losses[0];
    };
    const EpochSteps steps{.run = add_round,
                           .store = [&](const PutArray& put) { store(put, booster, goal); },
                           .converged = [&] { return held_share > 0 && out_of_patience(); }};
    run_epochs(context_.ranks(), goal, steps, checkpoints_, observer_, report_);
    booster.trees.resize(report_.best_epoch * model_.outputs());
    std::ranges::move(booster.trees, std::back_inserter(model_.trees));
    if (data_.responses.classifies() && !options_.start)
      report_.warnings = class_warnings(data_.schema, data_.responses.classes.counts);
    if (!report_.stopped &&
        std::ranges::all_of(model_.trees, [](const BinnedTree& tree) { return tree.size() == 1; }))
      report_.warnings.push_back(
          concat("the model is a constant, since no split helps",
                 report_.validation_rows > 0 ? " on held-out rows"
                                             : " that leaves `min_leaf` rows on each side",
                 model_.loss == BoostingLoss::squared
                     ? "; if some targets are outliers, try the absolute `loss`"
                     : ""));
    return {Ensemble{std::move(model_)}, std::move(report_)};
  }

 private:
  static constexpr Index most_rounds = 3000;
  static constexpr Index most_trial_rows = 100'000;

  [[nodiscard]] Index min_leaf() const {
    return options_.min_leaf.value_or(std::clamp<Index>(data_.responses.total / 10, 1, 10));
  }

  Dataset prepare(Dataset data) {
    data = unify_for_trees(context_.ranks(), std::move(data), report_);
    if (options_.start) {
      require_trained(*options_.start);
      if (!options_.start->loss()) fail("the model to `start` from is a forest, and not boosted");
      conform_to_start(context_.ranks(), data, options_.start->schema(), "ensemble", report_);
      data.schema = options_.start->schema();
    }
    checkpoints_.bind_data(data.schema, [&] { return digest_of(context_.ranks(), data); });
    return data;
  }

  /// The `start`, or else the best constant. Collective.
  [[nodiscard]] EnsembleParts starting_model() const {
    const Responses& responses = data_.responses;
    const auto wanted = options_.quantile ? BoostingLoss::quantile : options_.loss;
    if (options_.start) {
      EnsembleParts parts = options_.start->parts();
      if ((wanted && wanted != parts.loss) ||
          options_.quantile.value_or(parts.quantile) != parts.quantile)
        fail("the model to `start` from has another `loss`");
      parts.binning = data_.layout.binning;
      renumber_columns(parts.trees, data_.known_columns);
      return parts;
    }
    const Index classes = data_.schema.classes.size();
    const BoostingLoss loss = wanted.value_or(classes == 0   ? BoostingLoss::squared
                                              : classes == 2 ? BoostingLoss::logistic
                                                             : BoostingLoss::softmax);
    if ((loss >= BoostingLoss::logistic) != responses.classifies() ||
        (loss == BoostingLoss::logistic && classes > 2))
      fail("the ", name_of(loss), " `loss` does not suit ",
           classes > 0 ? concat(classes, " classes") : "real targets");
    EnsembleParts parts{
        data_.schema, loss, options_.quantile.value_or(0.5), {}, data_.layout.binning};
    if (responses.classifies()) parts.base = log_priors();
    if (loss == BoostingLoss::logistic) parts.base = {parts.base[1] - parts.base[0]};
    for (const auto& targets : responses.targets) {
      const double mean = responses.mean(context_.ranks(), [&](Index row) { return targets[row]; });
      parts.base.push_back(
          loss == BoostingLoss::squared ? mean : quantile_of(targets, mean, parts.quantile));
    }
    return parts;
  }

  [[nodiscard]] std::vector<double> log_priors() const {
    const Responses& responses = data_.responses;
    const double scale =
        fixed_point_scale(responses.total, responses.largest_weight(context_.ranks()));
    std::vector<Index> sums(data_.schema.classes.size());
    for (Index row = 0; row < responses.rows; ++row)
      sums[responses.classes.of_row[row]] += to_fixed(responses.weight(row) * scale);
    all_reduce<Sum>(context_.ranks(), sums);
    std::vector<double> logs;
    for (const Index sum : sums)
      logs.push_back(portable::log(std::max(static_cast<double>(sum) / scale, 1e-3) /
                                   static_cast<double>(responses.total)));
    return logs;
  }

  /// The weighted `quantile` of all ranks' `targets`. Two passes in single precision refine the
  /// `estimate`. The result is the target nearest to it, so that the rows with that target have no
  /// gradient. Collective.
  [[nodiscard]] double quantile_of(std::span<const double> targets, double estimate,
                                   double quantile) const {
    const Responses& responses = data_.responses;
    const double scale = 0x1p24 / responses.largest_weight(context_.ranks());
    const double unit =
        std::max(1e-100, largest_term(context_.ranks(), responses.rows,
                                      [&](Index row) { return targets[row] - estimate; }));
    Buffer<GroupedValue> values(responses.rows);
    for (int pass = 0; pass < 2; ++pass) {
      for (Index row = 0; row < responses.rows; ++row)
        values[row] = {0, static_cast<std::uint32_t>(responses.weight(row) * scale),
                       static_cast<float>((targets[row] - estimate) / unit)};
      estimate += unit * group_quantiles(context_.ranks(), values, 1, quantile)[0];
    }
    const auto distance = [&](double value) { return std::abs(value - estimate); };
    const auto own = targets.first(responses.rows);
    const std::array nearest{own.empty() ? HUGE_VAL : std::ranges::min(own, {}, distance)};
    const auto all = all_gather(context_.ranks(), nearest);
    return std::ranges::min(all.all(), {}, distance);
  }

  /// Dividing the rows costs a sum of histograms for each level; dividing the outputs makes each
  /// rank hold and score more rows.
  [[nodiscard]] Shape plan(const Policies& policies) const {
    const Machine machine;
    const auto outputs = static_cast<double>(model_.outputs());
    const double histogram = 16 * static_cast<double>(data_.layout.bins());
    const Index most_leaves = std::min(options_.max_leaves.value_or(data_.responses.total),
                                       data_.responses.total / min_leaf() + 1);
    const auto splits =
        static_cast<double>(std::min(Index{1} << (options_.max_depth - 1), most_leaves));
    const auto plans = plan_shapes(context_.size(), machine, [&](Shape shape) -> ShapePlan {
      const auto rows = static_cast<double>(ceil_div(data_.responses.total, shape.data));
      const double growing =
          rows * (data_.row_bytes() + 8) * 7e-10 + machine.seconds(0, 8 * splits * histogram);
      const double summing =
          options_.max_depth * 2 *
          machine.all_reduce_seconds(splits * histogram / (2 * options_.max_depth), shape.data);
      const auto trees = static_cast<double>(ceil_div(model_.outputs(), shape.model));
      return {shape, trees * (growing + summing) + outputs * rows * 1e-9,
              rows * (3 * data_.row_bytes() + 12 * outputs + 20) + splits * histogram};
    });
    const Shape shape = choose_shape(policies, options_.shape, plans);
    if (const auto own = std::ranges::find(plans, shape, &ShapePlan::shape); own != plans.end())
      require_memory(context_, own->bytes, "boosting to this `max_depth`");
    return shape;
  }

  /// Marks the rows whose stratified fold, of so many `folds`, is in `some`. Collective.
  [[nodiscard]] std::vector<std::uint8_t> rows_in(Index folds, auto some) const {
    const Responses& responses = data_.responses;
    const auto class_of = [&](Index row) {
      return responses.classifies() ? responses.classes.of_row[row] : 0;
    };
    const auto all = stratified_folds(grid_.across_data(), responses.rows,
                                      std::max<Index>(1, data_.schema.classes.size()), class_of,
                                      folds, options_.seed);
    std::vector<std::uint8_t> marks(Objective::padded(responses.rows));
    // A class's only rows are needed for training.
    for (Index row = 0; row < responses.rows; ++row)
      marks[row] = std::uint8_t{some(all[row]) && (!responses.classifies() ||
                                                   responses.classes.counts[class_of(row)] > 2)};
    return marks;
  }

  /// Marks a stratified `fraction` of the rows for validation. Empty for 0. Collective.
  std::vector<std::uint8_t> hold_out(double fraction) {
    if (fraction == 0) return {};
    // The fewer the folds, the more exactly each class gives its share.
    double folds = 1;
    while (folds < 1e6 && std::abs(std::round(folds * fraction) - folds * fraction) >
                              0.02 * folds * std::min(fraction, 1 - fraction))
      ++folds;
    auto held = rows_in(static_cast<Index>(folds),
                        [&](Index fold) { return fold < std::lround(folds * fraction); });
    report_.validation_rows =
        all_reduce<Sum>(grid_.across_data(), Index{std::ranges::count(held, 1)});
    if (report_.validation_rows == 0 || report_.validation_rows == report_.rows)
      fail("a `validation` share of ", fraction, " holds out ", report_.validation_rows, " of the ",
           report_.rows, " rows");
    return held;
  }

  /// The number of rounds with the least loss in up to five folds of a cross-validation.
  /// Collective.
  Index run_trials(const BoostingRows& rows) {
    if (report_.rows < 30) return 100;
    std::deque<Booster> trials;
    for (Index fold = 0; fold < std::clamp<Index>(10'000 / report_.rows, 1, 5); ++fold) {
      auto held = rows_in(5, [fold](Index own) { return own == fold; });
      report_.validation_rows +=
          all_reduce<Sum>(grid_.across_data(), Index{std::ranges::count(held, 1)});
      trials.emplace_back(grid_, context_.threads(), data_, rows, options_, model_,
                          std::move(held));
    }
    const auto mean_loss = [&] {
      double sum = 0;
      for (const Booster& trial : trials) sum += trial.losses[1];
      return sum / static_cast<double>(trials.size());
    };
    first_loss_ = mean_loss();
    for (Index round = 1; round <= most_rounds && !out_of_patience() && !report_.stopped; ++round) {
      for (Booster& trial : trials) trial.add_round();
      record(mean_loss());
      report_.stopped = should_stop(context_.ranks(), observer_,
                                    {"trial", round, 0, report_.validation_losses.back()});
    }
    return std::exchange(report_.best_epoch, 0);
  }

  /// Records a round's validation loss. An improvement of under 0.01% does not count.
  void record(double loss) {
    auto& losses = report_.validation_losses;
    const double best = report_.best_epoch == 0 ? first_loss_ : losses[report_.best_epoch - 1];
    losses.push_back(loss);
    if (loss < best * (1 - 1e-4)) report_.best_epoch = std::ssize(losses);
  }

  [[nodiscard]] bool out_of_patience() const {
    return std::ssize(report_.validation_losses) - report_.best_epoch >= options_.patience;
  }

  void store(const PutArray& put, const Booster& booster, Index goal) const {
    FlatTrees flat;
    for (const BinnedTree& tree : booster.trees) flat.add(tree);
    put(std::array{static_cast<double>(goal), static_cast<double>(report_.best_epoch),
                   static_cast<double>(report_.validation_rows)});
    put(report_.losses);
    put(report_.validation_losses);
    put(std::vector<double>(flat.words.begin(), flat.words.end()));
    put(flat.values);
  }

  Index restore(const GetArray& get, Booster& booster, Index& goal) {
    const auto head = get();
    goal = static_cast<Index>(head.at(0));
    report_.best_epoch = static_cast<Index>(head.at(1));
    report_.validation_rows = static_cast<Index>(head.at(2));
    report_.losses = get();
    report_.validation_losses = get();
    const auto words = get();
    booster.add(FlatTrees{{words.begin(), words.end()}, get()}.trees(1, data_.layout.columns()));
    return report_.epochs = std::ssize(report_.losses);
  }

  const Context& context_;
  BoostingOptions options_;
  const Observer& observer_;
  Checkpoints checkpoints_;
  BoostingReport report_;
  EnsembleRows data_;
  EnsembleParts model_;
  Grid grid_;
  double first_loss_ = 0;  // The validation loss before the first round.
};

LODEMILL_API Trained<Ensemble, BoostingReport> train_method(const Context& context,
                                                            const BoostingOptions& options,
                                                            const Policies& policies,
                                                            const TrainingInput& input,
                                                            const Observer& observer) {
  const auto read = [&](const File& file) {
    const Schema* const schema = options.start ? &options.start->schema() : nullptr;
    if (schema != nullptr) require_same_columns(file.options, *schema);
    Dataset data = input.read(context, file, input.loader, schema);
    data.schema.missing = file.options.missing;
    return data;
  };
  return run_training(context, options, [&] {
    return run_on_rows(input, read, [&](Dataset data) {
      return with_novelty(context, options.novelty, std::move(data), [&](Dataset rows) {
        return BoostingTraining{context, options, policies, std::move(rows), observer}.run();
      });
    });
  });
}

}  // namespace lodemill::detail
