#pragma once

#include <atomic>

#include "lodemill/linear/detail/workers.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/detail/epochs.hpp"

namespace lodemill::detail {

/// The greatest curvature of the logistic loss that a mini-batch of `batch` rows is expected to
/// see: a quarter of the top eigenvalue of the rows' second moments, plus the part that a batch's
/// own randomness adds (Gower and others, 2019).
inline double batch_curvature(const LinearProblem& problem, const RowWeights& row_weights,
                              Index batch) {
  const Batch& pilot = problem.pilot;
  std::vector<double> shares(pilot.rows());
  double total = 0;
  double norms = 0;
  for (Index i = 0; i < pilot.rows(); ++i) {
    const double weight = row_weights(pilot, i).weight;
    shares[i] =
        problem.pilot_weights[pilot.classes[i]] * weight / static_cast<double>(pilot.rows());
    total += shares[i];
    norms += shares[i] * weight * squared_norm(pilot[i]);
  }
  // The power method, from a random combination of the rows.
  std::vector<double> vector(problem.pilot_width);
  for (Index i = 0; i < pilot.rows(); ++i)
    add_scaled(pilot[i], shares[i] * (1 + Random{0, i}.normal() * 8), vector.data());
  double top = 0;
  for (int round = 0; round < 8; ++round) {
    const double length = std::sqrt(dot(vector, vector));
    std::vector<double> image(vector.size());
    for (Index i = 0; i < pilot.rows(); ++i)
      add_scaled(pilot[i], shares[i] * dot(pilot[i], vector.data()) / length, image.data());
    vector = std::move(image);
    top = std::sqrt(dot(vector, vector));
  }
  return (top + norms / total / static_cast<double>(batch)) / 4;
}

/// One collective run of SGD.
class SgdTraining {
 public:
  static constexpr bool parses_every_row = true;

  SgdTraining(const Context& context, const SgdOptions& options, RowSource& rows,
              const Observer& observer, StepWatcher watcher = {})
      : context_{context},
        options_{options},
        observer_{observer},
        problem_{rows, options.class_weights, options.standardize ? limits : ScaleLimits::none(),
                 options.seed},
        windows_{context, problem_, options.cache_mb << 20U, options.seed,
                 options.sync == Sync::bulk ? 1 : Team{context.threads()}.size()},
        workers_{context, options, problem_, windows_.width(), std::move(watcher)},
        checkpoints_{context.ranks(), "sgd", options, [this] { return digest_of_rows(); }},
        report_{{problem_.report()}} {
    report_.workers = workers_.count();
    report_.in_memory = windows_.in_memory();
    report_.load_seconds = watch_.lap();
  }

  Trained<LinearModel, SgdReport> run() && {
    Index epochs = options_.epochs.value_or(std::clamp<Index>(
        ceil_div(20'000 * workers_.step_rows(), problem_.total) * staleness_factor(), 5, 1000));
    const double rows = static_cast<double>(epochs) * static_cast<double>(problem_.total);
    RateSchedule schedule{
        .rate = 0, .decline = 0, .penalty = 1 / (options_.c * static_cast<double>(problem_.total))};
    schedule.rate = report_.rate =
        initial_rate(schedule.penalty * rows / static_cast<double>(workers_.step_rows()));
    schedule.decline = schedule.rate / rows;

    checkpoints_.resume(report_, [&](const GetArray& get) {
      const auto head = get();
      epochs = static_cast<Index>(head.at(0));
      report_.rate = head.at(1);
      schedule = {head.at(2), head.at(3), schedule.penalty};
      report_.losses = get();
      workers_.restore(get);
      return report_.epochs = std::ssize(report_.losses);
    });
    const auto state = [&](const PutArray& put) {
      put(std::array{static_cast<double>(epochs), report_.rate, schedule.rate, schedule.decline});
      put(report_.losses);
      workers_.store(put);
    };

    auto weights = planes_of(workers_.mean());
    const auto run_epoch = [&] {
      for (Index number = 0; number < windows_.count(); ++number) {
        const Window& window = windows_.window(report_.epochs, number);
        workers_.train(window, schedule);
        schedule.rate -= schedule.decline * static_cast<double>(window.rows);
      }
      weights = planes_of(workers_.mean());
      return loss_of(weights);
    };
    run_epochs(context_.ranks(), epochs, {run_epoch, state}, checkpoints_, observer_, report_);
    report_.most_lead = workers_.most_lead();
    if (!report_.stopped) require_progress(weights);
    std::ranges::copy(problem_.one_class_warning(weights), std::back_inserter(report_.warnings));
    return {problem_.model(options_.loss, weights), std::move(report_)};
  }

 private:
  /// One learning rate serves all features, so they must have similar scales.
  static constexpr ScaleLimits limits{.offset = 3, .smallest = 0.1, .largest = 2.5};

  /// A hash of the training data, which a checkpoint must match. Collective.
  [[nodiscard]] std::uint64_t digest_of_rows() const {
    std::atomic<std::uint64_t> total = 0;
    parallel_for(context_.threads(), problem_.source.parts(), [&](Index part, int /*thread*/) {
      std::uint64_t sum = 0;
      problem_.source.read_part(part, [&](Index row, std::span<const Pair> pairs) {
        for (const auto [feature, given] : pairs) {
          const auto [input, value] = problem_.preprocessor.one_hot()(feature, given);
          sum += digest_of(row, input, value);
        }
      });
      total += sum;
    });
    const Catalog& catalog = problem_.catalog;
    return digest(packed(encode(catalog.schema)),
                  digest(catalog.classes, all_reduce<Sum>(context_.ranks(), total.load())));
  }

  /// Stale gradients overshoot sooner, so they need this many times the steps, at a lower rate.
  [[nodiscard]] Index staleness_factor() const {
    return options_.sync == Sync::stale && workers_.count() > 1
               ? std::clamp<Index>(options_.staleness / 2, 1, 1000)
               : 1;
  }

  /// The initial learning rate. Over the run, weight decay divides a replica's scale by
  /// exp(`shrinkage` * rate / 2), so the rate is capped to keep that scale from underflowing.
  [[nodiscard]] double initial_rate(double shrinkage) const {
    if (options_.rate) {
      if (*options_.rate * shrinkage > 1000)
        fail("a `rate` of ", *options_.rate, " would diverge; lower it, or raise `c`");
      return *options_.rate;
    }
    double rate = 1 / batch_curvature(problem_, windows_.weights(), options_.batch);
    if (options_.loss == Loss::hinge) rate /= 2;
    rate /= static_cast<double>(staleness_factor());
    return std::min(rate, 200 / shrinkage);
  }

  [[nodiscard]] std::vector<std::vector<double>> planes_of(const std::vector<double>& all) const {
    if (!std::isfinite(dot(all, all))) diverged();
    std::vector<std::vector<double>> planes;
    for (auto start = all.begin(); start != all.end(); start += windows_.width())
      planes.emplace_back(start, start + windows_.width());
    return planes;
  }

  /// The mean loss of the pilot rows, with the row weights that the steps use.
  [[nodiscard]] double loss_of(std::span<const std::vector<double>> weights) const {
    double sum = 0;
    for (Index i = 0; i < problem_.pilot.rows(); ++i) {
      const Example example = windows_.weights()(problem_.pilot, i);
      for (Index plane = 0; plane < problem_.planes; ++plane) {
        const double margin = side_of(example.index, plane, problem_.planes) *
                              dot(example.row(), weights[plane].data());
        sum += problem_.pilot_weights[example.index] * example.weight *
               Replica::loss(options_.loss, margin);
      }
    }
    return sum / static_cast<double>(problem_.pilot.rows());
  }

  /// Both losses have bounded slopes, so a rate that is too high leaves finite but useless weights.
  void require_progress(std::vector<std::vector<double>> weights) {
    const auto& losses = report_.losses;
    if (losses[(losses.size() - 1) / 2] > 1.03 * losses.back()) {
      report_.warnings.emplace_back(
          "the loss was still falling; more `epochs` may give a better model");
    }
    for (auto& plane : weights) std::ranges::fill(plane, 0);
    if (report_.losses.back() > 1.5 * loss_of(weights)) diverged();
  }

  [[noreturn]] void diverged() const {
    fail("SGD diverged at a `rate` of ", report_.rate,
         ": the loss is higher than at the start; lower the rate");
  }

  Stopwatch watch_;
  const Context& context_;
  const SgdOptions& options_;
  const Observer& observer_;
  LinearProblem problem_;
  Windows windows_;
  Workers workers_;
  Checkpoints checkpoints_;
  SgdReport report_;
};

}  // namespace lodemill::detail
