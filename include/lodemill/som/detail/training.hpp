#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/som/combine.hpp"
#include "lodemill/som/detail/batch.hpp"
#include "lodemill/som/detail/hyperparameters.hpp"
#include "lodemill/som/detail/online.hpp"
#include "lodemill/som/detail/start.hpp"
#include "lodemill/som/model.hpp"
#include "lodemill/training/detail/checkpoints.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// One collective run of a self-organising map.
class SomTraining {
 public:
  SomTraining(const Context& context, const SomOptions& options, ChooseShape choose_shape,
              Dataset data, const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        labelled_{RowFilter::labelled(data)},
        data_{numeric(context, unify(context.ranks(), std::move(data)), options)},
        rows_{all_reduce<Sum>(context.ranks(), data_.rows())},
        columns_{context, data_, options.standardize},
        axes_{principal_axes(columns_)},
        chosen_{options, rows_, axes_[0].stableNorm() / axes_[1].stableNorm()},
        grid_{context.ranks(), plan(choose_shape)},
        checkpoints_{context.ranks(), "som", options,
                     [&] { return digest_of(context.ranks(), data_); }} {
    static_cast<Report&>(report_) = {
        .rows = rows_, .ranks = context.size(), .threads = context.threads()};
    report_.shape = grid_.shape();
    report_.radius = chosen_.radius;
    report_.final_radius = chosen_.final_radius;
    chosen_.lattice.check(data_.schema.width);
    const auto width = static_cast<double>(data_.schema.width + 1);
    require_memory(
        context,
        width * (8 * static_cast<double>(ceil_div(rows_, grid_.shape().data)) +
                 static_cast<double>(chosen_.lattice.units()) * (8 + 12.0 / grid_.shape().model)),
        "the map with its rows");
  }

  Trained<SomModel, SomReport> run() && {
    if (auto warning = columns_.scale_warning(data_.schema);
        !warning.empty() && !options_.standardize)
      report_.warnings.push_back(std::move(warning));
    auto units = organise();
    SomModel model =
        annotate(SomModel{{data_.schema, chosen_.lattice, options_.neighbourhood, columns_.scales,
                           std::move(units), std::vector<Index>(chosen_.lattice.units())}});
    return {std::move(model), std::move(report_)};
  }

 private:
  [[nodiscard]] Shape plan(ChooseShape choose_shape) const {
    const bool online = options_.mode == SomMode::online;
    const Shape shape = choose_shape(context_.size(), options_.shape, [&](Shape other) {
      return online ? other.data : map_cost(chosen_.lattice, rows_, data_.schema.width, other);
    });
    if (online && shape.data > 1) {
      fail(
          "online training needs each row's update before the next row, so the rows cannot be "
          "divided ",
          shape.data, " ways; use the node `parallel` policy, or the batch `mode`");
    }
    return shape;
  }

  static Dataset numeric(const Context& context, Dataset data, const SomOptions& options) {
    data = with_numbers_only(std::move(data), "a map");
    Schema& schema = data.schema;
    schema.missing.reset();
    schema.targets.clear();
    if (schema.width == 0) fail("the rows have no features");
    if (options.map) Lattice{options.map->rows, options.map->columns}.check(schema.width);
    // A rank holds at least its share of the rows, and a sample of all, and sparse ones become
    // dense.
    const Index rows = all_reduce<Sum>(context.ranks(), data.rows());
    require_memory(context,
                   8 * static_cast<double>(schema.width) *
                       static_cast<double>(ceil_div(rows, context.size()) +
                                           2 * std::min<Index>(rows, 32) + 12),
                   "a map of so many features");
    return data;
  }

  /// Returns the vectors of all units.
  std::vector<double> organise() {
    MapState map{grid_,   chosen_.lattice, options_.assignment,
                 data_.x, columns_.scales, context_.threads()};
    if (options_.codebook.rows() > 0) {
      start_from_codebook(map, columns_, options_.codebook);
    } else if (options_.start == SomStart::samples) {
      start_from_samples(map, columns_, options_.seed);
    } else {
      start_from_components(map, columns_, axes_);
    }
    checkpoints_.resume(report_, [&](const GetArray& get) {
      map.scatter(get());
      report_.losses = get();
      return report_.epochs = std::ssize(report_.losses);
    });
    options_.mode == SomMode::batch ? run_batch(map) : run_online(map);
    report_.own_units = map.share.size();
    report_.unit_updates = map.updates;
    map.rows = Buffer<double>{};
    return map.gather();
  }

  void run_batch(MapState& map) {
    BatchEpochs epochs{map, columns_, options_.neighbourhood, data_.schema};
    run_epochs(map, [&](Index epoch) {
      return epochs.run(
          chosen_.cooled(chosen_.radius, chosen_.final_radius, epoch, chosen_.epochs));
    });
  }

  void run_online(MapState& map) {
    OnlineEpochs epochs{map, options_.neighbourhood};
    run_epochs(map, [&](Index epoch) {
      return epochs.run(OnlineEpochs::order(rows_, options_.seed, epoch), [&](Index step) {
        const auto cooled = [&](double first, double last) {
          return chosen_.cooled(first, last, epoch * rows_ + step, chosen_.epochs * rows_);
        };
        return OnlineEpochs::Step{cooled(chosen_.radius, chosen_.final_radius),
                                  cooled(options_.rate, options_.final_rate)};
      });
    });
  }

  void run_epochs(const MapState& map, const std::function<double(Index)>& run_epoch) {
    while (report_.epochs < chosen_.epochs && !report_.stopped) {
      Stopwatch watch;
      const double loss = all_reduce<Sum>(grid_.across_data(), run_epoch(report_.epochs)) /
                          static_cast<double>(rows_);
      report_.epoch_seconds += watch.lap();
      report_.losses.push_back(loss);
      const double fraction =
          static_cast<double>(++report_.epochs) / static_cast<double>(chosen_.epochs);
      const auto state = [&](const PutArray& put) {
        put(map.gather());
        put(report_.losses);
      };
      checkpoints_.after_epoch(fraction < 1 ? Stage::running : Stage::finished, report_, state);
      report_.stopped =
          should_stop(context_.ranks(), observer_, {"epoch", report_.epochs, fraction, loss}) &&
          fraction < 1;
      if (report_.stopped) checkpoints_.after_epoch(Stage::stopped, report_, state);
    }
  }

  /// Finds where the rows fall on the finished map.
  SomModel annotate(SomModel model) {
    const auto matches = model.match(data_.x, context_.threads());
    for (const Match& match : matches) report_.units.push_back(match.best);
    report_.units = labelled_.expand(std::move(report_.units), no_unit);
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
  RowFilter labelled_;
  Dataset data_;
  Index rows_;
  MapColumns columns_;
  PrincipalAxes axes_;
  MapHyperparameters chosen_;
  Grid grid_;
  Checkpoints checkpoints_;
  SomReport report_;
};

}  // namespace lodemill::detail
