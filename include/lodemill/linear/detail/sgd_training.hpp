#pragma once

#include <atomic>

#include "lodemill/linear/detail/sgd_rates.hpp"
#include "lodemill/linear/detail/workers.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/detail/epochs.hpp"

namespace lodemill::detail {

/// One collective run of SGD.
///
/// The rate falls linearly to 0 over a cycle of epochs. Unless their number is given, cycles of
/// doubling length follow each other until one hardly changes the model.
class SgdTraining {
 public:
  static constexpr bool parses_every_row = true;

  SgdTraining(const Context& context, const SgdOptions& options, RowSource& rows,
              const Observer& observer, StepWatcher watcher = {})
      : context_{context},
        options_{options},
        observer_{observer},
        checkpoints_{context.ranks(), "sgd", options},
        batch_{batch_for(options, checkpoints_.defaults() == 1 ? 0 : rows.catalog().kept())},
        problem_{rows, options.class_weights, packing_for(options, batch_), options.seed},
        windows_{context, problem_, options, batch_},
        workers_{context, options, problem_, windows_.width(), batch_, std::move(watcher)},
        report_{{problem_.report()}} {
    checkpoints_.bind_data(problem_.catalog.schema, [this] { return digest_of_rows(); });
    report_.batch = batch_;
    report_.workers = workers_.count();
    report_.in_memory = windows_.in_memory();
    report_.load_seconds = watch_.lap();
  }

  Trained<LinearModel, SgdReport> run() && {
    report_.rate = options_.rate.value_or(
        default_rate(options_, problem_, windows_.weights(), batch_, workers_.count()));
    if (options_.rate > options_.c * static_cast<double>(problem_.total))
      fail("a `rate` of ", report_.rate,
           " would diverge on the penalty alone; lower it, or raise `c`");
    const Index first = options_.epochs.value_or(
        std::clamp<Index>(ceil_div(1000 * workers_.step_rows(), problem_.total) *
                              staleness_factor(options_, workers_.count()),
                          1, 16));
    cycle_ = {0, first};
    goal_ = options_.epochs ? first : first * ((1 << max_cycles) - 1);
    checkpoints_.resume(report_, [&](const GetArray& get) { return restore(get); });

    const double momentum =
        default_momentum(options_, problem_, windows_.weights(), batch_, report_.rate);
    auto weights = planes_of(workers_.mean());
    const auto run_epoch = [&] {
      workers_.set_momentum(momentum);
      train_epoch();
      weights = planes_of(workers_.mean());
      const auto margins = margins_of(weights);
      const double loss = loss_of(margins);
      if (report_.epochs + 1 == cycle_.end && !options_.epochs) end_cycle(margins, loss);
      return loss;
    };
    const EpochSteps steps{.run = run_epoch,
                           .store = [&](const PutArray& put) { store(put); },
                           .converged = [&] { return report_.epochs >= goal_; }};
    run_epochs(context_.ranks(), goal_, steps, checkpoints_, observer_, report_);
    report_.most_lead = workers_.most_lead();
    if (!report_.stopped) require_progress();
    problem_.add_warnings(context_.ranks(), weights, report_);
    return {problem_.model(options_.loss, weights), std::move(report_)};
  }

 private:
  static constexpr int max_cycles = 6;

  void train_epoch() {
    const double rate = report_.rate * rate_unit(problem_);
    const auto rows = static_cast<double>(problem_.total);
    const double decline = rate / (static_cast<double>(cycle_.size()) * rows);
    RateSchedule schedule{decline * rows * static_cast<double>(cycle_.end - report_.epochs),
                          decline, 1 / (options_.c * rows)};
    for (Index number = 0; number < windows_.count(); ++number) {
      const Window& window = windows_.window(report_.epochs, number);
      workers_.train(window, schedule);
      schedule.rate -= schedule.decline * static_cast<double>(window.rows);
    }
  }

  /// Ends the run if the cycle gained little, and else starts the next. The gain is estimated to
  /// second order from the change of the pilot's margins, which is far less noisy than their loss.
  void end_cycle(std::vector<double> margins, double loss) {
    const double gain = last_margins_.empty() ? HUGE_VAL : pilot_mean([&](Index i) {
      return (Replica::slope(options_.loss, last_margins_[i]) -
              Replica::slope(options_.loss, margins[i])) *
             (margins[i] - last_margins_[i]) / 2;
    });
    if (gain <= 0.01 * loss + 1e-4 || cycle_.end == goal_) {
      goal_ = cycle_.end;
    } else {
      cycle_ = {cycle_.end, cycle_.end + 2 * cycle_.size()};
      last_margins_ = std::move(margins);
    }
  }

  /// A replica is stored as it is, and as weights of the inputs. Those stand in where the columns
  /// come out differently, as they may on another instruction set. Collective.
  void store(const PutArray& put) const {
    put(std::array{static_cast<double>(goal_), report_.rate, static_cast<double>(cycle_.begin),
                   static_cast<double>(cycle_.end)});
    put(report_.losses);
    put(last_margins_);
    workers_.store(put, [&](std::span<const double> weights) {
      put(weights);
      put(input_weights(weights));
    });
  }

  Index restore(const GetArray& get) {
    const auto head = get();
    goal_ = static_cast<Index>(head.at(0));
    report_.losses = get();
    if (checkpoints_.version() == 1) {
      cycle_ = {0, goal_};
      workers_.restore(get, [&] { return from_version_1(get()); });
    } else {
      report_.rate = head.at(1);
      cycle_ = {static_cast<Index>(head.at(2)), static_cast<Index>(head.at(3))};
      last_margins_ = get();
      workers_.restore(get, [&] {
        const auto weights = get();
        const auto of_inputs = get();
        return input_weights(weights) == of_inputs ? weights : column_weights(of_inputs);
      });
    }
    return report_.epochs = std::ssize(report_.losses);
  }

  /// Version 1 has the weights of the inputs in its own scaling, and last a factor on them all.
  [[nodiscard]] std::vector<double> from_version_1(std::vector<double> state) const {
    const double factor = state.at(state.size() - 1);
    state.pop_back();
    for (double& weight : state) weight *= factor;
    const auto scaling = options_.standardize ? version_1_scaling(problem_.sample, problem_.total)
                                              : Standardization{};
    return column_weights(map_planes(state, [&](std::vector<double> plane) {
      problem_.rescale(plane, scaling, problem_.preprocessor.scaling());
      return plane;
    }));
  }

  /// Joins `map(plane)` for the hyperplanes that follow each other in `weights`.
  [[nodiscard]] std::vector<double> map_planes(
      std::span<const double> weights,
      const std::function<std::vector<double>(std::vector<double>)>& map) const {
    std::vector<double> all;
    for (auto& plane : planes_of(weights)) {
      auto mapped = map(std::move(plane));
      mapped.resize(windows_.width());
      all.insert(all.end(), mapped.begin(), mapped.end());
    }
    return all;
  }

  [[nodiscard]] std::vector<double> input_weights(std::span<const double> weights) const {
    return map_planes(weights, [&](const auto& plane) { return problem_.input_weights(plane); });
  }

  [[nodiscard]] std::vector<double> column_weights(std::span<const double> weights) const {
    return map_planes(weights, [&](const auto& plane) { return problem_.column_weights(plane); });
  }

  /// A hash of the training data, which a checkpoint must match. Collective.
  [[nodiscard]] std::uint64_t digest_of_rows() const {
    const bool is_old = checkpoints_.defaults() == 1;
    std::atomic<std::uint64_t> total = 0;
    parallel_for(context_.threads(), problem_.source.parts(), [&](Index part, int /*thread*/) {
      std::uint64_t sum = 0;
      problem_.source.read_part(part, [&](RowTag row, std::span<const Pair> pairs) {
        if (!is_old) sum += digest_of(row.number, -1, (row.index + 1.0) * row.weight);
        for (const auto [feature, given] : pairs) {
          const auto [input, value] = problem_.preprocessor.one_hot()(feature, given);
          sum += digest_of(row.number, input, value);
        }
      });
      total += sum;
    });
    const std::uint64_t sum = all_reduce<Sum>(context_.ranks(), total.load());
    // Version 1 hashed the classes in one chain.
    return is_old ? digest(all_gather(context_.ranks(), problem_.catalog.classes).all(), sum) : sum;
  }

  [[nodiscard]] std::vector<std::vector<double>> planes_of(std::span<const double> all) const {
    if (!std::isfinite(dot(all, all))) diverged();
    std::vector<std::vector<double>> planes;
    for (Index plane = 0; plane < problem_.planes; ++plane) {
      const Range own = share({0, std::ssize(all)}, problem_.planes, plane);
      planes.emplace_back(all.begin() + own.begin, all.begin() + own.end);
    }
    return planes;
  }

  /// The margin of each pilot row for each hyperplane, row after row.
  [[nodiscard]] std::vector<double> margins_of(std::span<const std::vector<double>> weights) const {
    std::vector<double> margins;
    margins.reserve(problem_.pilot.rows() * problem_.planes);
    for (Index i = 0; i < problem_.pilot.rows(); ++i) {
      for (Index plane = 0; plane < problem_.planes; ++plane) {
        margins.push_back(side_of(problem_.pilot.classes[i], plane, problem_.planes) *
                          dot(problem_.pilot[i], weights[plane].data()));
      }
    }
    return margins;
  }

  /// The mean over the pilot rows of the sum of `term(i)` for their margins i, with the row weights
  /// that the steps use.
  template <class Term>
  [[nodiscard]] double pilot_mean(Term term) const {
    double sum = 0;
    for (Index i = 0; i < problem_.pilot.rows(); ++i) {
      const Example example = windows_.weights()(problem_.pilot, i);
      for (Index plane = 0; plane < problem_.planes; ++plane)
        sum += problem_.sample.weights[example.index] * example.weight *
               term(i * problem_.planes + plane);
    }
    return sum / static_cast<double>(problem_.pilot.rows());
  }

  [[nodiscard]] double loss_of(std::span<const double> margins) const {
    return pilot_mean([&](Index i) { return Replica::loss(options_.loss, margins[i]); });
  }

  /// Both losses have bounded slopes, so a rate that is too high leaves finite but useless weights.
  void require_progress() const {
    const double at_start =
        pilot_mean([&](Index /*i*/) { return Replica::loss(options_.loss, 0); });
    if (report_.losses.back() > 1.5 * at_start) diverged();
  }

  [[noreturn]] void diverged() const {
    fail("SGD diverged at a `rate` of ", report_.rate,
         ": the loss is higher than at the start; lower the rate");
  }

  Stopwatch watch_;
  const Context& context_;
  const SgdOptions& options_;
  const Observer& observer_;
  Checkpoints checkpoints_;
  Index batch_;
  LinearProblem problem_;
  Windows windows_;
  Workers workers_;
  SgdReport report_;
  Range cycle_;                       // The epochs of the current cycle.
  Index goal_ = 0;                    // The last epoch, as far as is known.
  std::vector<double> last_margins_;  // The pilot's margins after the last cycle.
};

}  // namespace lodemill::detail
