#pragma once

#include "lodemill/io/detail/settings.hpp"
#include "lodemill/kernels/detail/dispatch.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/training/detail/fit_novelty.hpp"
#include "lodemill/training/machine.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill::detail {

/// Fills in a report's common fields. `watch` was started with the run.
inline void describe(const Context& context, Report& report, Stopwatch watch) {
  report.ranks = context.size();
  report.threads = context.threads();
  report.instructions = context.instructions();
  report.fit_seconds = watch.lap() - report.read_seconds;
}

/// What every method's entry point does around `run()`, which returns the model and its report:
/// checks the options, on this rank and across all, and fills in the report's common fields.
/// Collective.
template <class Options, class Run>
auto run_training(const Context& context, const Options& options, Run run) {
  const MaskedTraps masked;
  const InstructionScope scope{context.instructions()};
  return context.collectively([&] {
    Stopwatch watch;
    options.check();
    require_same(context.ranks(), settings_of(options));
    auto trained = run();
    describe(context, trained.report, watch);
    return trained;
  });
}

/// For a method that holds all rows in memory: `run(rows)`, where `read(file)` gives those of a
/// file. The reader's notes and warnings go first in the report. Collective.
template <class Read, class Run>
auto run_on_rows(const TrainingInput& input, Read read, Run run) {
  Stopwatch watch;
  Dataset data = input.file != nullptr ? read(*input.file) : input.rows();
  Report reading;
  if (input.file != nullptr)
    reading = {.read_seconds = watch.lap(),
               .notes = std::exchange(data.notes, {}),
               .warnings = std::exchange(data.warnings, {})};
  auto trained = run(std::move(data));
  Report& report = trained.report;
  report.read_seconds = reading.read_seconds;
  report.notes.insert(report.notes.begin(), reading.notes.begin(), reading.notes.end());
  report.warnings.insert(report.warnings.begin(), reading.warnings.begin(), reading.warnings.end());
  return trained;
}

/// Returns `train(data)`, whose model gets a measure of novelty if that is `wanted`. Collective.
template <class Train>
auto with_novelty(const Context& context, bool wanted, Dataset data, Train train) {
  Dataset rows = wanted ? data : Dataset{};
  auto trained = train(std::move(data));
  if (wanted)
    trained.model.set_novelty(fit_novelty(context, std::move(rows), trained.model.schema()));
  return trained;
}

/// This rank's rows of a file for an unsupervised method. Labels are read only if `label` is set.
inline Dataset read_unlabelled(const Context& context, File file, const TrainingInput& input) {
  file.options.labelled = file.options.label.given();
  return input.read(context, file, input.loader, nullptr);
}

/// Shows `progress` to this rank's observer, and returns whether any rank's said stop. Collective.
[[nodiscard]] inline bool should_stop(const Communicator& ranks, const Observer& observer,
                                      const Progress& progress) {
  return any_of(ranks, observer(progress) == Verdict::stop);
}

/// The shape that the `ParallelPolicy` chooses, given the `plans` of all, with the best first.
inline Shape choose_shape(const Policies& policies, Shape wanted,
                          std::span<const ShapePlan> plans) {
  const Shape best = plans.front().shape;
  return policies.choose_shape(best.data * best.model, wanted, [&](Shape shape) {
    return static_cast<double>(std::ranges::find(plans, shape, &ShapePlan::shape) - plans.begin());
  });
}

/// Throws if online training is to divide the rows. `cure` is a second remedy for the message.
inline void require_undivided_rows(Shape shape, std::string_view cure) {
  if (shape.data > 1)
    fail(
        "online training needs each row's update before the next row, so the rows cannot be "
        "divided ",
        shape.data, " ways; use the node `parallel` policy, or ", cure);
}

}  // namespace lodemill::detail
