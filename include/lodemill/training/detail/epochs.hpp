#pragma once

#include "lodemill/training/detail/checkpoints.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// What a method does in its epochs. Each step is collective.
struct EpochSteps {
  std::function<double()> run;                 ///< Runs an epoch, and returns its mean loss.
  std::function<void(const PutArray&)> store;  ///< Puts the state of the run in a checkpoint.
  /// Checks the epoch just run, and is not timed. Returns false to abandon the run.
  std::function<bool()> review = [] { return true; };
  /// Whether the stopping criterion is met.
  std::function<bool()> converged = [] { return false; };
};

/// Runs the epochs from those in `report` up to `goal`. After each it updates the checkpoint and
/// calls the observer. Returns false if the run was abandoned. Collective.
inline bool run_epochs(const Communicator& ranks, Index goal, const EpochSteps& steps,
                       Checkpoints& checkpoints, const Observer& observer, EpochReport& report) {
  const auto finished = [&] { return report.epochs >= goal || steps.converged(); };
  while (!finished() && !report.stopped) {
    Stopwatch watch;
    report.losses.push_back(steps.run());
    report.epoch_seconds += watch.lap();
    ++report.epochs;
    if (!steps.review()) return false;
    checkpoints.after_epoch(finished() ? Stage::finished : Stage::running, report, steps.store);
    const double fraction =
        finished() ? 1 : static_cast<double>(report.epochs) / static_cast<double>(goal);
    report.stopped =
        should_stop(ranks, observer, {"epoch", report.epochs, fraction, report.losses.back()}) &&
        !finished();
    if (report.stopped) checkpoints.after_epoch(Stage::stopped, report, steps.store);
  }
  return true;
}

}  // namespace lodemill::detail
