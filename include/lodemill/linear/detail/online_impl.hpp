#pragma once

#include "lodemill/linear/detail/sgd_rates.hpp"
#include "lodemill/linear/detail/workers.hpp"
#include "lodemill/training/detail/memory_rows.hpp"
#include "lodemill/training/detail/online_run.hpp"

namespace lodemill::detail {

/// SGD as a method of `OnlineRun`. The model's hyperplanes are in the data's units, so a new
/// scaling does not change them.
class OnlineSgd {
 public:
  using Model = LinearModel;
  using Options = SgdOptions;
  static constexpr std::string_view name = "online sgd";
  static constexpr bool needs_labels = true;

  OnlineSgd(const Context& context, const SgdOptions& options, const Policies& /*policies*/,
            LinearModel& model)
      : context_{context}, options_{options}, model_{model} {}

  static Dataset prepare(Dataset data, bool /*weighted*/) {
    if (!data.schema.targets.empty()) fail("a linear method takes no real targets");
    return data;
  }
  static Schema first_schema(const Dataset& data) { return supervised_schema(data.schema); }
  static void check(const Dataset& /*data*/, std::span<const Index> /*rows*/,
                    const Schema& /*schema*/) {}

  /// The preconditioner costs as much as thousands of steps, so it follows a new sample only once
  /// the rows have grown by a quarter, or by a quarter of the memory.
  bool refresh(const ReplayMemory& memory, Report& report) {
    const bool due = 4 * (memory.seen - state.rows) >= std::min(state.rows, memory.capacity()) ||
                     model_.schema().classes != memory.schema.classes;
    if (due) {
      auto records = memory.sample(online_sample_rows);
      if (has_two_classes(memory.unpack(records).y)) {
        state = {memory.seen, state.steps, true, std::move(records)};
        setup_.reset();
      }
    }
    if (state.sample.empty()) return false;
    if (!setup_ || setup_->problem.catalog.schema.classes != memory.schema.classes) {
      setup_ = std::make_unique<Setup>(context_, options_, memory.unpack(state.sample));
      report.warnings = setup_->problem.report().warnings;
    }
    return true;
  }

  [[nodiscard]] bool wants_novelty() const { return options_.novelty; }
  static std::vector<Transform> transforms() { return {}; }

  [[nodiscard]] Index most_steps() const {
    return std::max<Index>(
        1, sample_rows_for(1 << 16, setup_->problem.mean_nonzeros) / setup_->workers.step_rows());
  }

  double run(const Stretch& stretch, Report& /*report*/) {
    const LinearProblem& problem = setup_->problem;
    Workers& workers = setup_->workers;
    Dataset rows = stretch.draw(workers.step_rows());
    if (stretch.memory.weighted) rows = with_unit_mean_weights(context_.ranks(), std::move(rows));
    Batch batch;
    problem.append_rows(rows, batch);
    const auto start = column_weights();
    const double peak =
        setup_->rate * rate_unit(problem) * (options_.rate ? 1 : peak_rate(state.steps, 60, 0.02));
    workers.assign(start);
    state.steps += stretch.steps.size();
    workers.train(
        window_of(batch, stretch.steps.size()),
        {peak * stretch.left(0), peak / static_cast<double>(stretch.length * workers.step_rows()),
         1 / (options_.c * static_cast<double>(stretch.memory.seen))});
    const auto all = workers.mean();
    if (!all_finite(all)) fail("SGD diverged at a `rate` of ", setup_->rate, "; lower it");
    std::vector<std::vector<double>> planes;
    const Index scored = std::min<Index>(batch.rows(), 256);
    double loss = 0;
    for (Index plane = 0; plane < problem.planes; ++plane) {
      const auto& own = planes.emplace_back(all.begin() + plane * setup_->width,
                                            all.begin() + (plane + 1) * setup_->width);
      for (Index i = 0; i < scored; ++i)
        loss += Replica::loss(options_.loss, side_of(batch.classes[i], plane, problem.planes) *
                                                 dot(batch[i], own.data()));
    }
    model_ = problem.model(options_.loss, planes);
    return all_reduce<Sum>(context_.ranks(), loss) /
           static_cast<double>(all_reduce<Sum>(context_.ranks(), scored));
  }

  void store(const PutArray& put) const {
    put(std::array{static_cast<double>(state.rows), static_cast<double>(state.steps),
                   state.unchecked ? 1.0 : 0.0});
    put(state.sample);
  }

  void restore(const GetArray& get) {
    const auto head = get();
    state = {static_cast<Index>(head.at(0)), static_cast<Index>(head.at(1)), head.at(2) == 1};
    const auto records = get();
    state.sample.assign(records.begin(), records.end());
  }

  struct State {
    Index rows = 0;          ///< The number of rows seen when the sample was taken.
    Index steps = 0;         ///< The number of steps since the weights were 0.
    bool unchecked = false;  ///< Whether the model has not been tried on the sample.
    Buffer<double> sample = {};
  };
  State state;

 private:
  /// The preconditioner, the workers and the rate, from a sample that every rank has.
  struct Setup {
    Setup(const Context& context, const SgdOptions& options, Dataset sample)
        : batch{options.batch.value_or(least_default_batch)},
          rows{Context{{.threads = 1}}, std::move(sample)},
          problem{rows, options.class_weights, packing_for(options, batch), options.seed},
          width{OneHot{problem.catalog.schema}.inputs() + 1},
          workers{context, options, problem, width, batch, {}},
          rate{options.rate.value_or(
              default_rate(options, problem, weights, batch, workers.count()))} {}

    Index batch;
    MemoryRows rows;
    LinearProblem problem;
    RowWeights weights{problem};
    Index width;
    Workers workers;
    double rate;
  };

  /// The model's hyperplanes for the solver's columns. That of a new class starts out negative.
  /// If they fit the sample worse than zeros do, training starts again: weights from rows of a
  /// far smaller spread are too large to repair.
  [[nodiscard]] std::vector<double> column_weights() {
    const LinearProblem& problem = setup_->problem;
    std::vector<double> all;
    double gain = 0;
    for (Index plane = 0; plane < problem.planes; ++plane) {
      const auto known = model_.schema().classes.find(
          problem.catalog.schema.classes.labels[problem.planes == 1 ? 1 : plane]);
      std::vector<double> own(setup_->width);
      if (known) {
        const bool one = model_.planes().size() == 1;
        const auto& [bias, weights] = model_.planes()[one ? 0 : *known];
        const double sign = one && *known == 0 ? -1 : 1;
        own[0] = sign * bias;
        for (std::size_t i = 0; i < weights.size(); ++i) own[i + 1] = sign * weights[i];
      } else if (!model_.planes().empty()) {
        own[0] = -1;
      }
      problem.rescale(own, {}, problem.preprocessor.scaling());
      own = problem.column_weights(own);
      own.resize(setup_->width);
      all.insert(all.end(), own.begin(), own.end());
      if (state.unchecked)
        gain += problem.pilot_loss(own, plane, [&](double margin) {
          return Replica::loss(options_.loss, 0) - Replica::loss(options_.loss, margin);
        });
    }
    if (std::exchange(state.unchecked, false) && gain < 0) {
      std::ranges::fill(all, 0);
      state.steps = 0;
    }
    return all;
  }

  /// Row i of the draw goes to step i modulo `steps`, so that every step has rows of every rank.
  [[nodiscard]] Window window_of(const Batch& batch, Index steps) const {
    const Workers& workers = setup_->workers;
    Window window{steps * workers.step_rows(), {}, {0}};
    const Range own = share({0, window.rows}, context_.size(), context_.rank());
    for (Index step = 0; step < steps; ++step) {
      for (Index i = step + steps * ceil_div(std::max<Index>(0, own.begin - step), steps);
           i < own.end; i += steps)
        window.examples.push_back(setup_->weights(batch, i - own.begin));
      if (options_.sync == Sync::bulk) window.starts.push_back(std::ssize(window.examples));
    }
    for (int member = 1; options_.sync != Sync::bulk && member <= workers.own_count(); ++member)
      window.starts.push_back(own.size() * member / workers.own_count());
    return window;
  }

  const Context& context_;
  const SgdOptions& options_;
  LinearModel& model_;
  std::unique_ptr<Setup> setup_;
};

LODEMILL_API std::unique_ptr<OnlineState<LinearModel>> start_online(const Context& context,
                                                                    const SgdOptions& options,
                                                                    const Policies& policies,
                                                                    const OnlineOptions& online) {
  return std::make_unique<OnlineRun<OnlineSgd>>(context, options, policies, online);
}

}  // namespace lodemill::detail
