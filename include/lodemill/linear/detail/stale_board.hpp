#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/detail/team.hpp"
#include "lodemill/linear/detail/replica.hpp"
#include "lodemill/parallel/detail/mailbox.hpp"

namespace lodemill::detail {

/// Another rank has left early. It has thrown, and the next roll call brings its message.
struct PeerFailed {};

/// Stale synchronous steps (Ho and others, 2013) on one window. Each worker posts its steps to all
/// others, and applies theirs as they come. The calling thread carries its rank's post between its
/// own steps and while it waits.
class StaleBoard {
 public:
  /// `first_workers` has the number of each rank's first worker, and then the count. Collective.
  StaleBoard(const Communicator& ranks, Team& team, std::span<const Index> first_workers,
             Index steps)
      : ranks_{ranks},
        team_{team},
        first_workers_{first_workers},
        steps_{steps},
        members_(team.size()),
        remote_steps_(ranks.size()),
        mailbox_{ranks} {
    for (auto& member : members_) member.applied.resize(first_workers.back());
  }

  /// Applies the steps that have come, and waits until those include every worker's first `least`.
  /// Returns how many steps of the slowest worker are then applied.
  Index catch_up(int member, Replica& replica, Index least) {
    Member& own = members_[member];
    Index slowest = 0;
    team_.wait_until([&] {
      if (member == 0) carry_post();
      for (const auto& letter : own.inbox.take()) {
        replica.apply(std::span{*letter}.first(letter->size() - 1), 1);
        ++own.applied[letter->back().place];
      }
      slowest = std::ranges::min(own.applied);
      return slowest >= least;
    });
    return slowest;
  }

  /// Posts a step that this worker has taken.
  void post(int member, Change& change) {
    const Index worker = first_workers_[ranks_.rank()] + member;
    auto letter = std::make_shared<std::vector<Update>>();
    change.take(*letter);
    letter->push_back({worker, 0});  // The signature.
    ++members_[member].applied[worker];
    // First to the other ranks: once member 0 has seen a worker's last step, it stops carrying.
    if (ranks_.size() > 1) outbox_.put(letter);
    for (int other = 0; other < team_.size(); ++other) {
      if (other != member) members_[other].inbox.put(letter);
    }
  }

  /// Waits for all steps of all workers.
  void finish(int member, Replica& replica) {
    catch_up(member, replica, steps_);
    if (member == 0) carry_post();
  }

 private:
  using Letter = std::shared_ptr<const std::vector<Update>>;

  class Tray {
   public:
    void put(const Letter& letter) {
      const std::scoped_lock lock{lock_};
      letters_.push_back(letter);
      empty_ = false;
    }

    std::vector<Letter> take() {
      if (empty_) return {};
      const std::scoped_lock lock{lock_};
      empty_ = true;
      return std::exchange(letters_, {});
    }

   private:
    std::mutex lock_;
    std::vector<Letter> letters_;
    std::atomic<bool> empty_ = true;
  };

  struct Member {
    alignas(128) Tray inbox;
    alignas(128) std::vector<Index> applied;  // How many steps of each worker.
  };

  void carry_post() {
    if (ranks_.size() == 1) return;
    for (const auto& letter : outbox_.take()) mailbox_.post(*letter);
    mailbox_.collect([&](std::span<const Update> updates) {
      const auto letter =
          std::make_shared<const std::vector<Update>>(updates.begin(), updates.end());
      ++remote_steps_[std::ranges::upper_bound(first_workers_, updates.back().place) -
                      first_workers_.begin() - 1];
      for (auto& member : members_) member.inbox.put(letter);
    });
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const Index owed = steps_ * (first_workers_[rank + 1] - first_workers_[rank]);
      if (mailbox_.gone(rank) && remote_steps_[rank] < owed) throw PeerFailed{};
    }
  }

  const Communicator& ranks_;
  Team& team_;
  std::span<const Index> first_workers_;
  Index steps_;
  std::vector<Member> members_;
  Tray outbox_;
  std::vector<Index> remote_steps_;
  Mailbox<Update> mailbox_;
};

}  // namespace lodemill::detail
