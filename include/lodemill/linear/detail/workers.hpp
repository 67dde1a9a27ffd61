#pragma once

#include "lodemill/core/detail/team.hpp"
#include "lodemill/io/detail/checkpoint_file.hpp"
#include "lodemill/linear/detail/exchange.hpp"
#include "lodemill/linear/detail/stale_exchange.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

/// The learning rate of each step of a window.
struct RateSchedule {
  double rate;     ///< The rate of the first step.
  double decline;  ///< The decrease of the rate per row.
  double penalty;  ///< The objective is penalty |w|^2 / 2 plus the mean loss.
};

/// Called before each step with the worker's number and the step's number in its window.
using StepWatcher = std::function<void(Index worker, Index step)>;

/// This rank's SGD workers, one per thread, with a training loop for each `Sync` mode.
class Workers {
 public:
  /// Collective.
  Workers(const Context& context, const SgdOptions& options, const LinearProblem& problem,
          Index width, Index batch, StepWatcher watcher)
      : ranks_{context.ranks()},
        options_{options},
        scales_{problem.scales},
        batch_{batch},
        size_{width * problem.planes},
        step_terms_{batch * problem.mean_nonzeros * problem.planes},
        decay_steps_{ceil_div(4 * size_, step_terms_)},
        team_{useful_threads(context)},
        exchange_{ranks_, team_},
        watcher_{std::move(watcher)} {
    first_workers_ = all_starts(ranks_, team_.size());
    const Index change_terms = options.sync == Sync::periodic
                                   ? step_terms_ * std::min<Index>(options.period, 1024)
                                   : step_terms_;
    members_.resize(team_.size(), {{{options.loss, width, problem.planes}, {size_, change_terms}}});
  }

  [[nodiscard]] Index count() const { return first_workers_.back(); }

  [[nodiscard]] int own_count() const { return team_.size(); }

  /// Gives each of this rank's workers these weights.
  void assign(std::span<const double> weights) {
    for (auto& member : members_) std::ranges::copy(weights, member.replica.weights().begin());
  }

  /// Gives the following steps a `momentum`, starting from rest, unless the model is so wide that
  /// it would cost more than they do.
  void set_momentum(double momentum) {
    if (momentum == 0 || !members_.front().change.dense()) return;
    momentum_ = momentum;
    for (auto& member : members_) member.replica.reset_momentum();
  }

  /// The rows that one step of all workers covers.
  [[nodiscard]] Index step_rows() const {
    return batch_ * (options_.sync == Sync::bulk ? 1 : count());
  }

  /// Collective.
  void train(const Window& window, RateSchedule schedule) {
    const Round round{window, schedule, ceil_div(window.rows, step_rows())};
    if (count() == 1 || options_.sync == Sync::final) {
      team_.run([&](int member) { independent(round, member); });
    } else if (options_.sync == Sync::bulk) {
      exchange_.run(round.steps, members_.front().change, [&](int member) { bulk(round, member); });
    } else if (options_.sync == Sync::periodic) {
      exchange_.run(ceil_div(round.steps, options_.period), members_.front().change,
                    [&](int member) { periodic(round, member); });
    } else {
      try {
        StaleExchange exchange{ranks_, team_, first_workers_, round.steps};
        team_.run([&](int member) { stale(round, member, exchange); });
      } catch (const PeerFailed&) {
        ranks_.check_peers();
        fail("a rank has left the run");
      }
    }
  }

  /// The mean of all workers' weights, the same on every rank. Collective.
  [[nodiscard]] std::vector<double> mean() const {
    std::vector<double> sums(size_);
    for (const auto& member : members_) add_scaled(member.replica.weights(), 1, sums.data());
    all_reduce<Sum>(ranks_, sums);
    for (double& sum : sums) sum /= static_cast<double>(count());
    return sums;
  }

  /// Checkpoints each worker's replica, or just one if all are equal between windows. Collective.
  void store(const PutArray& put, const PutArray& put_replica) const {
    put(std::array{static_cast<double>(count())});
    for (Index worker = 0; worker < stored_replicas(); ++worker) {
      const auto rank = static_cast<int>(std::ranges::upper_bound(first_workers_, worker) -
                                         first_workers_.begin() - 1);
      std::vector<double> state;
      if (rank == ranks_.rank())
        std::ranges::copy(members_[worker - first_workers_[rank]].replica.weights(),
                          std::back_inserter(state));
      if (rank > 0) broadcast(ranks_, state, rank);
      put_replica(state);
    }
  }

  void restore(const GetArray& get, const GetArray& get_replica) {
    if (const auto saved = static_cast<Index>(get().at(0));
        saved != count() && (options_.sync == Sync::periodic || options_.sync == Sync::final))
      fail("the checkpoint is of ", saved, " workers, and this `sync` cannot go on with ", count(),
           "; ranks times threads must stay the same");
    for (Index worker = 0; worker < stored_replicas(); ++worker) {
      const auto state = get_replica();
      if (std::ssize(state) != size_)
        fail("there are ", state.size(), " values for ", size_, " weights");
      for (int member = 0; member < team_.size(); ++member) {
        if (options_.sync != Sync::final || first_workers_[ranks_.rank()] + member == worker)
          std::ranges::copy(state, members_[member].replica.weights().begin());
      }
    }
  }

  /// Collective.
  [[nodiscard]] Index most_lead() const {
    return all_reduce<Maximum>(ranks_, std::ranges::max_element(members_, {}, &Member::lead)->lead);
  }

 private:
  [[nodiscard]] Index stored_replicas() const { return options_.sync == Sync::final ? count() : 1; }

  struct Member {
    Replica replica;
    WeightDelta change;
    Index lead = 0;
    double pending_decay = 0;  // The length of the step on the penalty that is not yet taken.
  };

  struct Round {
    const Window& window;
    RateSchedule schedule;
    Index steps;
  };

  /// Sharing a small mini-batch among threads would cost more in waiting than it saves.
  [[nodiscard]] int useful_threads(const Context& context) const {
    if (options_.sync != Sync::bulk) return context.threads();
    return static_cast<int>(
        std::clamp<Index>(step_terms_ / context.size() / 4096, 1, context.threads()));
  }

  /// Computes a member's next step, at `share_of_rate` times the learning rate.
  void compute_step(const Round& round, int member, Index step, double share_of_rate = 1) {
    if (watcher_) watcher_(first_workers_[ranks_.rank()] + member, step);
    const Window& window = round.window;
    const Range rows =
        options_.sync == Sync::bulk
            ? share({window.starts[step], window.starts[step + 1]}, team_.size(), member)
            : share({window.starts[member], window.starts[member + 1]}, round.steps, step);
    // A step on fewer rows than a whole batch is that much shorter, and so is its penalty.
    const double done = static_cast<double>(window.rows) / static_cast<double>(round.steps);
    const double rate =
        round.schedule.rate - round.schedule.decline * done * static_cast<double>(step);
    members_[member].replica.compute_step(
        std::span{window.examples}.subspan(rows.begin, rows.size()),
        std::ssize(window.examples) - rows.end, share_of_rate * rate / static_cast<double>(batch_));
    members_[member].pending_decay +=
        rate * round.schedule.penalty * done / static_cast<double>(step_rows());
  }

  /// Applies `share` of the pending penalty, if that is due after this `step`. See
  /// `Replica::decay`.
  void decay(const Round& round, Member& own, Index step, double share = 1,
             WeightDelta* change = nullptr) const {
    if ((step + 1) % decay_steps_ == 0 || step + 1 == round.steps)
      own.replica.decay(std::exchange(own.pending_decay, 0), scales_, share, change);
  }

  void independent(const Round& round, int member) {
    for (Index step = 0; step < round.steps; ++step) {
      compute_step(round, member, step);
      members_[member].replica.step();
      decay(round, members_[member], step);
      members_[member].replica.extrapolate(momentum_);
    }
  }

  void bulk(const Round& round, int member) {
    Member& own = members_[member];
    for (Index step = 0; step < round.steps; ++step) {
      compute_step(round, member, step);
      own.replica.record(own.change);
      exchange_.share(member, own.change, own.replica, 1, 0);
      decay(round, own, step);
      own.replica.extrapolate(momentum_);
    }
  }

  /// The workers start a period with equal weights, so their mean is that start plus the mean of
  /// their changes. That costs the period's non-zeros, not the model's width.
  void periodic(const Round& round, int member) {
    Member& own = members_[member];
    for (Index step = 1; step <= round.steps; ++step) {
      compute_step(round, member, step - 1);
      own.replica.step();
      own.replica.record(own.change);
      decay(round, own, step - 1, 1, &own.change);
      if (step % options_.period == 0 || step == round.steps) {
        exchange_.share(member, own.change, own.replica, 1 / static_cast<double>(count()), -1);
      }
    }
  }

  /// Every replica takes every worker's steps, so each step has its worker's share of the rate.
  void stale(const Round& round, int member, StaleExchange& exchange) {
    Member& own = members_[member];
    for (Index step = 0; step < round.steps; ++step) {
      own.lead = std::max(own.lead,
                          step - exchange.catch_up(member, own.replica, step - options_.staleness));
      compute_step(round, member, step, 1 / static_cast<double>(count()));
      own.replica.step();
      own.replica.record(own.change);
      decay(round, own, step, 1 / static_cast<double>(count()), &own.change);
      exchange.post(member, own.change);
    }
    exchange.finish(member, own.replica);
  }

  const Communicator& ranks_;
  const SgdOptions& options_;
  const ColumnScales& scales_;
  Index batch_;
  Index size_;         // The number of weights in a replica.
  Index step_terms_;   // About how many weights one step updates.
  Index decay_steps_;  // The steps between two decays, enough to keep their cost a small share.
  double momentum_ = 0;
  Team team_;
  Exchange exchange_;
  StepWatcher watcher_;
  std::vector<Index> first_workers_;  // The number of each rank's first worker, and then the count.
  std::vector<PerThread<Member>> members_;
};

}  // namespace lodemill::detail
