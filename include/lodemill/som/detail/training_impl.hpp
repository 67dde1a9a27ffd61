#pragma once

#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/som/combine.hpp"
#include "lodemill/som/detail/batch.hpp"
#include "lodemill/som/detail/hyperparameters.hpp"
#include "lodemill/som/detail/online.hpp"
#include "lodemill/som/detail/start.hpp"
#include "lodemill/som/model.hpp"
#include "lodemill/training/detail/epochs.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// One collective run of a self-organising map.
class SomTraining {
 public:
  SomTraining(const Context& context, const SomOptions& options, const Policies& policies,
              Dataset data, const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        data_{
            numeric(context, unify(context.ranks(), unweighted(std::move(data)), false), options)},
        rows_{all_reduce<Sum>(context.ranks(), data_.rows())},
        summary_{context, data_.x, data_.schema.width,
                 sample_by_number(context, data_.x, data_.schema.width), true},
        checkpoints_{context.ranks(), "som", options},
        standardizes_{options.standardize.value_or(checkpoints_.defaults() > 1 &&
                                                   summary_.has_mixed_units())},
        preprocessor_{fit_preprocessor()},
        axes_{principal_axes(summary_, preprocessor_)},
        chosen_{options, rows_, axes_[0].stableNorm() / axes_[1].stableNorm()},
        grid_{context.ranks(), plan(policies)} {
    checkpoints_.bind_data(data_.schema, [&] { return digest_of(context.ranks(), data_); });
    report_.rows = rows_;
    report_.shape = grid_.shape();
    report_.radius = chosen_.radius;
    report_.final_radius = chosen_.final_radius;
    chosen_.lattice.check(data_.schema.width);
    const auto width = static_cast<double>(data_.schema.width + 1);
    require_memory(
        context,
        width *
            ((data_.x.single() ? 4 : 8) * static_cast<double>(ceil_div(rows_, grid_.shape().data)) +
             static_cast<double>(chosen_.lattice.units()) * (8 + 12.0 / grid_.shape().model)),
        "the map with its rows");
  }

  Trained<SomModel, SomReport> run() && {
    if (standardizes_ && !options_.standardize)
      report_.notes.emplace_back(
          "the columns are in different units, so each was standardised; to keep them as they are, "
          "turn `standardize` off");
    SomModel model = annotate(SomModel{{preprocessor_, chosen_.lattice, options_.neighbourhood,
                                        train(), std::vector<Index>(chosen_.lattice.units())}});
    return {std::move(model), std::move(report_)};
  }

 private:
  static Dataset unweighted(Dataset data) {
    if (data.weights.size() > 0) fail("a SOM takes no row `weights`");
    return data;
  }

  [[nodiscard]] Shape plan(const Policies& policies) const {
    const bool online = options_.mode == SomMode::online;
    const auto plans = plan_shapes(context_.size(), options_.machine, [&](Shape shape) {
      if (online && shape.data > 1) return ShapePlan{shape, HUGE_VAL};
      return plan_map(options_.machine, chosen_.lattice, rows_, data_.schema.width, shape);
    });
    const Shape shape = choose_shape(policies, options_.shape, plans);
    if (online) require_undivided_rows(shape, "the batch `mode`");
    return shape;
  }

  [[nodiscard]] Preprocessor fit_preprocessor() const {
    for (Index i = 0; i < data_.schema.width; ++i) {
      if (summary_.columns[i].low > summary_.columns[i].high)
        fail("column ", quote(data_.schema.name(i)),
             " has no value; leave it out with the `ignore` option");
    }
    return Preprocessor::keeping_missing(data_.schema, summary_.scaling(standardizes_));
  }

  /// Rescales the units of a version-1 checkpoint, whose scaling standardised columns that vary
  /// only by rounding. Collective.
  [[nodiscard]] std::vector<double> from_version_1(std::vector<double> units) const {
    const Index width = data_.schema.width;
    const auto old =
        DataSummary{context_, data_.x, width, sample_by_number(context_, data_.x, width),
                    true,     true}
            .scaling(standardizes_)
            .scales;
    for (Index i = 0; i < std::ssize(units); ++i)
      units[i] *= preprocessor_.scaling().scales[i % width] / old[i % width];
    return units;
  }

  static Dataset numeric(const Context& context, Dataset data, const SomOptions& options) {
    data = with_numbers_only(std::move(data), "a map");
    Schema& schema = data.schema;
    schema.missing.reset();
    schema.targets.clear();
    if (schema.width == 0) fail("the rows have no features");
    if (options.map) Lattice{options.map->rows, options.map->columns}.check(schema.width);
    // A rank holds at least its share of the rows and a sample of all rows, both dense.
    const Index rows = all_reduce<Sum>(context.ranks(), data.rows());
    require_memory(context,
                   (data.x.single() ? 4 : 8) * static_cast<double>(schema.width) *
                       static_cast<double>(ceil_div(rows, context.size()) +
                                           4 * std::min<Index>(rows, 32) + 24),
                   "a map of so many features");
    usable_rows(context, data, schema);
    return data;
  }

  /// Trains the map, and returns the vectors of all units.
  std::vector<double> train() {
    MapState map{grid_,   chosen_.lattice, options_.assignment,
                 data_.x, preprocessor_,   context_.threads()};
    const auto means = scaled_means(summary_, preprocessor_);
    if (options_.codebook.rows() > 0) {
      start_from_codebook(map, preprocessor_, options_.codebook);
    } else if (options_.start == SomStart::samples) {
      start_from_samples(map, means, options_.seed);
    } else {
      start_from_components(map, means, axes_);
    }
    checkpoints_.resume(report_, [&](const GetArray& get) {
      map.scatter(checkpoints_.version() == 1 ? from_version_1(get()) : get());
      report_.losses = get();
      return report_.epochs = std::ssize(report_.losses);
    });
    options_.mode == SomMode::batch ? run_batch(map) : run_online(map);
    report_.own_units = map.share.size();
    report_.unit_updates = map.updates;
    map.free_rows();
    return map.gather();
  }

  void run_batch(MapState& map) {
    BatchEpochs epochs{map, summary_, preprocessor_, options_.neighbourhood};
    run_all(map, [&](Index epoch) {
      return epochs.run(
          chosen_.decayed(chosen_.radius, chosen_.final_radius, epoch, chosen_.epochs));
    });
  }

  void run_online(MapState& map) {
    OnlineEpochs epochs{map, options_.neighbourhood};
    run_all(map, [&](Index epoch) {
      return epochs.run(OnlineEpochs::order(rows_, options_.seed, epoch), [&](Index step) {
        const auto decayed = [&](double first, double last) {
          return chosen_.decayed(first, last, epoch * rows_ + step, chosen_.epochs * rows_);
        };
        return OnlineEpochs::Step{decayed(chosen_.radius, chosen_.final_radius),
                                  decayed(options_.rate, options_.final_rate)};
      });
    });
  }

  /// `run_epoch(epoch)` returns the sum of the held rows' distances from their winners.
  void run_all(const MapState& map, const std::function<double(Index)>& run_epoch) {
    const auto run = [&] {
      return all_reduce<Sum>(grid_.across_data(), run_epoch(report_.epochs)) /
             static_cast<double>(rows_);
    };
    const auto store = [&](const PutArray& put) {
      put(map.gather());
      put(report_.losses);
    };
    run_epochs(context_.ranks(), chosen_.epochs, {run, store}, checkpoints_, observer_, report_);
  }

  /// Adds the hit counts and unit labels to the trained map, and its errors to the report.
  SomModel annotate(SomModel model) {
    const auto matches = model.match(data_.x, context_.threads());
    for (const Match& match : matches) report_.units.push_back(match.best);
    MapTally own{chosen_.lattice};
    own.add(matches, data_.y);
    MapTally all = combine(context_, std::move(own));
    report_.quantisation_error = all.quantisation_error();
    report_.topographic_error = all.topographic_error();
    if (all.rows < rows_)
      report_.notes.push_back(concat(rows_ - all.rows, " row(s) have no value, and so no unit"));
    SomParts parts = std::move(model).take();
    if (!all.votes.empty()) parts.labels = all.unit_labels();
    parts.hits = std::move(all.hits);
    return SomModel{std::move(parts)};
  }

  const Context& context_;
  const SomOptions& options_;
  const Observer& observer_;
  Dataset data_;
  Index rows_;
  DataSummary summary_;
  Checkpoints checkpoints_;
  bool standardizes_;
  Preprocessor preprocessor_;
  PrincipalAxes axes_;
  MapHyperparameters chosen_;
  Grid grid_;
  SomReport report_;
};

LODEMILL_API Trained<SomModel, SomReport> train_method(const Context& context,
                                                       const SomOptions& options,
                                                       const Policies& policies,
                                                       const TrainingInput& input,
                                                       const Observer& observer) {
  return run_training(context, options, [&] {
    return run_on_rows(
        input, [&](const File& file) { return read_unlabelled(context, file, input); },
        [&](Dataset data) {
          return SomTraining{context, options, policies, std::move(data), observer}.run();
        });
  });
}

}  // namespace lodemill::detail
