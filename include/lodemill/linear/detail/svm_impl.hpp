#pragma once

#include "lodemill/linear/detail/global_losses.hpp"
#include "lodemill/linear/detail/run.hpp"
#include "lodemill/linear/detail/whole_problem.hpp"
#include "lodemill/linear/svm_options.hpp"

namespace lodemill::detail {

/// One collective run of the averaged SVM.
class SvmTraining {
 public:
  static constexpr bool parses_every_row = false;

  SvmTraining(const Context& context, const SvmOptions& options, RowSource& rows,
              const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        problem_{replicated_if_stealing(rows),
                 options.class_weights,
                 {.standardize = options.standardize,
                  .rotate = !options.solver,
                  .for_newton = true,
                  .may_be_dense = !options.solver},
                 options.seed},
        average_{context, problem_, options},
        report_{problem_.report()} {}

  Trained<LinearModel, SvmReport> run() && {
    if (is_solved_whole()) return run_whole();
    Stopwatch watch;
    add_subsamples();
    PlaneWeights weights = average_.mean();
    report_.average_seconds = watch.lap();

    report_.refined = !report_.stopped && decide_to_refine();
    if (report_.refined) refine(weights);
    report_.refine_seconds = watch.lap();

    report_.rows_read =
        report_.refined ? problem_.catalog.rows.total() : problem_.source.rows_read();
    problem_.add_warnings(context_.ranks(), weights, report_);
    return {problem_.model(options_.loss, weights), std::move(report_)};
  }

 private:
  static constexpr Index stage = 20;
  static constexpr Index max_subsamples = 200;
  static constexpr double noise_tolerance = 0.005;

  /// A rank can steal a subsample only if it can read all its rows by itself. Collective.
  RowSource& replicated_if_stealing(RowSource& rows) const {
    if (context_.size() > 1 && any_of(context_.ranks(), options_.packet_size.value_or(0) > 0))
      rows.replicate();
    return rows;
  }

  /// Data that will need refining, and that every rank can hold, gains nothing from an average.
  [[nodiscard]] bool is_solved_whole() const {
    const Index row_values =
        problem_.dense_width > 0 ? ceil_div(problem_.dense_width, 2) : problem_.mean_nonzeros;
    return refines_if_needed() && !options_.subsamples && !average_.sampler().takes_all() &&
           problem_.total * row_values <= max_whole_values && !data_flaw().empty();
  }

  Trained<LinearModel, SvmReport> run_whole() {
    Stopwatch watch;
    const auto [weights, converged] = solve_whole(context_, problem_, options_);
    if (!converged) warn_of_no_convergence();
    report_.refined = true;
    report_.refine_reason = data_flaw();
    report_.refine_seconds = watch.lap();
    report_.rows_read = problem_.catalog.rows.total();
    report_.stopped =
        should_stop(context_.ranks(), observer_, {"refine", 1, 1, average_.loss_of(weights)});
    problem_.add_warnings(context_.ranks(), weights, report_);
    return {problem_.model(options_.loss, weights), std::move(report_)};
  }

  /// Solves and averages subsamples. Their number follows from the rows, never from the ranks and
  /// threads: a large job starts with 2% of its rows, in up to 1,000 subsamples. Those are solved
  /// in rounds that keep every worker busy, but join the average a `stage` at a time, so that an
  /// observer sees the same steps on any layout. Collective.
  void add_subsamples() {
    const Index size = average_.sampler().size();
    const bool will_refine =
        options_.refine == Refine::on || (refines_if_needed() && !data_flaw().empty());
    const Index enough = ceil_div(problem_.total, size);
    Index goal = options_.subsamples.value_or(
        will_refine ? std::min(stage, enough)
                    : stage * std::clamp<Index>(enough / (50 * stage), 1, 50));
    if (average_.sampler().takes_all()) goal = 1;
    const Index least = goal;
    const Index workers = all_reduce<Sum>(context_.ranks(), Index{context_.threads()});
    const Index round = ceil_div(workers, stage) * stage;
    // The solvers of all other subsamples start from the average of the first two.
    average_.extend_to(std::min<Index>(2, goal), 0);
    do {
      const Index first = average_.count() / stage * stage;
      average_.extend_to(std::min(first + stage, goal), std::min(first + round, least));
      if (average_.count() >= least) report_.unsettled = average_.unsettled();
      const bool may_add = !options_.subsamples && !will_refine && average_.count() >= least &&
                           goal < std::min(max_subsamples, enough / 2);
      if (may_add && report_.unsettled > noise_tolerance) {
        // Sampling noise falls as 1 / count.
        const double lacking =
            static_cast<double>(goal) * (report_.unsettled.value_or(0) / noise_tolerance - 1);
        goal += 4 * std::lround(std::ceil(std::min(lacking, double{stage}) / 4));
      }
      const double done = static_cast<double>(average_.count()) / static_cast<double>(goal);
      report_.stopped = should_stop(
          context_.ranks(), observer_,
          {"subsamples", average_.count(), done / 2, average_.loss_of(average_.mean())});
    } while (average_.count() < goal && !report_.stopped);
    if (average_.count() < least) report_.unsettled = average_.unsettled();
    report_.subsamples = average_.count();
    report_.own_subsamples = average_.solved_here();
    report_.subsample_size = size;
    report_.history = average_.history();
  }

  [[nodiscard]] bool refines_if_needed() const {
    return options_.refine == Refine::automatic && !options_.solver;
  }

  /// Why no average of subsamples will be as good as the exact solution, or "".
  [[nodiscard]] std::string data_flaw() const {
    const Index size = average_.sampler().size();
    const auto rare = [&](Index rows) {
      return rows > 0 && 25 * rows * std::ssize(problem_.counts) < problem_.total;
    };
    if (std::ranges::any_of(problem_.counts, rare)) return "a class is rare";
    if (5 * problem_.sample.inputs > size) return "there are many features for a subsample's rows";
    if (problem_.sample.rare_share > 0.01 && problem_.total > PilotSample::size)
      return "many rows have features that few share";
    return refines_if_needed() && problem_.total <= 2 * stage * PilotSample::size
               ? "the data is small"
               : "";
  }

  /// Why this average may be worse than the exact solution, or "".
  [[nodiscard]] std::string average_flaw() const {
    if (auto flaw = data_flaw(); !flaw.empty()) return flaw;
    if (report_.unsettled.value_or(1) > 2 * noise_tolerance) return "the average has not settled";
    if (!average_.converged()) return "a subsample's solver did not converge";
    return average_.penalty_share() > 0.05 ? "the penalty weighs heavily on a subsample" : "";
  }

  bool decide_to_refine() {
    if (average_.sampler().takes_all() && (options_.refine != Refine::on || !options_.solver)) {
      report_.refine_reason = "one subsample has all rows";
      if (!average_.converged()) warn_of_no_convergence();
      return false;
    }
    const std::string flaw = average_flaw();
    const bool refines = refines_if_needed() ? !flaw.empty() : options_.refine == Refine::on;
    report_.refine_reason = !refines_if_needed() ? "as the options say"
                            : refines            ? flaw
                                                 : "the average has settled";
    if (!refines && !flaw.empty()) {
      report_.warnings.push_back(
          concat("the average may be poor, since ", flaw, "; set `refine` to on"));
    }
    return refines;
  }

  /// Newton's method on all rows, from the average, for as many hyperplanes at a time as
  /// have 2^21 weights.
  void refine(PlaneWeights& weights) {
    Passes passes{problem_, context_.threads(), options_.cache_mb << 20U};
    GlobalLosses losses{context_.ranks(), problem_, passes, options_.c};
    bool converged = true;
    Index steps = 0;
    const Index group = std::max<Index>(1, (Index{1} << 21) / losses.width());
    for (Index first = 0; first < problem_.planes; first += group) {
      std::deque<Newton> solvers;
      for (auto& plane :
           std::span{weights}.subspan(first, std::min(group, problem_.planes - first))) {
        plane.resize(losses.width());
        solvers.emplace_back(plane, options_.loss, 1e-5, true);
      }
      const auto is_done = [](const Newton& solver) {
        return solver.needs() == Newton::Need::nothing;
      };
      for (Index made = 0; !report_.stopped && !std::ranges::all_of(solvers, is_done);) {
        losses.serve(solvers, first);
        if (std::ranges::max_element(solvers, {}, &Newton::steps)->steps() == made) continue;
        double mean = 0;
        for (const Newton& solver : solvers)
          mean += solver.objective() / options_.c / static_cast<double>(problem_.total);
        const double done =
            static_cast<double>(first) +
            static_cast<double>(solvers.size()) * (1 - std::pow(0.7, static_cast<double>(++made)));
        report_.stopped = should_stop(
            context_.ranks(), observer_,
            {"refine", ++steps, 0.5 + done / static_cast<double>(2 * problem_.planes), mean});
      }
      converged = converged && std::ranges::all_of(solvers, &Newton::converged);
    }
    report_.passes = passes.count();
    if (!converged && !report_.stopped) warn_of_no_convergence();
  }

  void warn_of_no_convergence() {
    report_.warnings.emplace_back(
        "the solver stopped before it converged; a lower `c` is easier to solve");
  }

  const Context& context_;
  const SvmOptions& options_;
  const Observer& observer_;
  LinearProblem problem_;
  SubsampleAverage average_;
  SvmReport report_;
};

LODEMILL_API Trained<LinearModel, SvmReport> train_method(const Context& context,
                                                          const SvmOptions& options,
                                                          const Policies& /*policies*/,
                                                          const TrainingInput& input,
                                                          const Observer& observer) {
  return train_linear<SvmTraining>(context, options, input, observer);
}

}  // namespace lodemill::detail
