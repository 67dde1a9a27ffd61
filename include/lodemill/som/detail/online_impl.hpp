#pragma once

#include "lodemill/som/detail/training_impl.hpp"
#include "lodemill/training/detail/exact_sum.hpp"
#include "lodemill/training/detail/online_run.hpp"

namespace lodemill::detail {

/// The SOM as a method of `OnlineRun`.
///
/// A call trains on one draw from the memory, from the codebook so far. Its radius starts above the
/// final one by as much as the map fits the draw worse than it fitted the last, so the map reorders
/// itself when the stream drifts.
class OnlineMap {
 public:
  using Model = SomModel;
  using Options = SomOptions;
  static constexpr std::string_view name = "online som";
  static constexpr bool needs_labels = false;

  OnlineMap(const Context& context, const SomOptions& options, const Policies& policies,
            SomModel& model)
      : context_{context}, options_{options}, policies_{policies}, model_{model} {}

  static Dataset prepare(Dataset data, bool weighted) {
    if (weighted) fail("a SOM takes no row `weights`");
    data.targets = {};
    data.schema.targets.clear();
    data.schema.missing.reset();
    return with_numbers_only(std::move(data), "a map");
  }
  static Schema first_schema(const Dataset& data) {
    if (data.schema.width == 0) fail("the rows have no features");
    return data.schema;
  }
  static void check(const Dataset& /*data*/, std::span<const Index> /*rows*/,
                    const Schema& /*schema*/) {}
  static bool refresh(const ReplayMemory& /*memory*/, Report& /*report*/) { return true; }
  static Index most_steps() { return 1'000'000'000; }

  double run(const Stretch& stretch, Report& report) {
    SomOptions options = options_;
    const bool known = model_.width() > 0;
    if (known) options.map = MapSize{model_.lattice().rows, model_.lattice().columns};
    if (!options.map) options.map = MapSize{20, 20};
    const Dataset rows = stretch.memory.draw(
        std::max<Index>(2048, 20 * options.map->rows * options.map->columns), stretch.done, 0);
    const MapHyperparameters whole{options, stretch.memory.seen, 1};
    const double misfit =
        known ? std::max(0.0, 1 - 1.1 * state.error / (error_on(rows) + 1e-300)) : 1;
    options.final_radius = whole.final_radius;
    options.radius = whole.final_radius + misfit * (whole.radius - whole.final_radius);
    options.rate = options.final_rate + misfit * (options.rate - options.final_rate);
    options.epochs = stretch.steps.size();
    if (known) options.codebook = model_.codebook();
    const Observer none;
    auto trained = SomTraining{context_, options, policies_, rows, none}.run();
    model_ = std::move(trained.model);
    report.warnings = std::move(trained.report.warnings);
    return state.error = error_on(rows);
  }

  void store(const PutArray& put) const { put(std::array{state.error}); }
  void restore(const GetArray& get) { state.error = get().at(0); }

  struct State {
    double error = 0;  ///< The quantisation error of the last draw, after training on it.
  };
  State state;

 private:
  /// The quantisation error of `rows`, with the same bits on any layout. Collective.
  [[nodiscard]] double error_on(const Dataset& rows) const {
    const auto matches = model_.match(rows.x, context_.threads());
    return exact_sum(context_.ranks(), rows.rows(),
                     [&](Index row) { return matches[row].distance; }) /
           static_cast<double>(all_reduce<Sum>(context_.ranks(), rows.rows()));
  }

  const Context& context_;
  const SomOptions& options_;
  const Policies& policies_;
  SomModel& model_;
};

LODEMILL_API std::unique_ptr<OnlineState<SomModel>> start_online(const Context& context,
                                                                 const SomOptions& options,
                                                                 const Policies& policies,
                                                                 const OnlineOptions& online) {
  return std::make_unique<OnlineRun<OnlineMap>>(context, options, policies, online);
}

}  // namespace lodemill::detail
