#pragma once

#include <atomic>
#include <mutex>

#include "lodemill/core/detail/team.hpp"
#include "lodemill/linear/detail/replica.hpp"
#include "lodemill/parallel/detail/mailbox.hpp"

namespace lodemill::detail {

/// Another rank has thrown and left early. The next `check_peers` delivers its error message.
struct PeerFailed {};

/// Stale synchronous parallel SGD (Ho and others, 2013) on one window. Each worker sends its steps
/// to all others, and applies theirs as they arrive. Member 0 makes its rank's MPI calls, between
/// its own steps and while it waits.
class StaleExchange {
 public:
  /// `first_workers` has the number of each rank's first worker, and then the count. Collective.
  StaleExchange(const Communicator& ranks, Team& team, std::span<const Index> first_workers,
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

  /// Applies the steps that have arrived, and waits until every worker's first `least` are applied.
  /// Returns the number of applied steps of the slowest worker.
  Index catch_up(int member, Replica& replica, Index least) {
    Member& own = members_[member];
    Index slowest = 0;
    team_.wait_until([&] {
      if (member == 0) send_and_receive();
      for (const auto& message : own.inbox.take()) {
        replica.apply(std::span{*message}.first(message->size() - 1), 1);
        ++own.applied[message->back().index];
      }
      slowest = std::ranges::min(own.applied);
      return slowest >= least;
    });
    return slowest;
  }

  /// Sends a step that this worker has taken to all others.
  void post(int member, WeightDelta& change) {
    const Index worker = first_workers_[ranks_.rank()] + member;
    auto message = std::make_shared<std::vector<Update>>();
    change.take(*message);
    message->push_back({worker, 0});  // The last element names the sender.
    ++members_[member].applied[worker];
    // First to the other ranks: once member 0 has seen a worker's last step, it stops sending.
    if (ranks_.size() > 1) outbox_.put(message);
    for (int other = 0; other < team_.size(); ++other) {
      if (other != member) members_[other].inbox.put(message);
    }
  }

  /// Waits for all steps of all workers.
  void finish(int member, Replica& replica) {
    catch_up(member, replica, steps_);
    if (member == 0) send_and_receive();
  }

 private:
  using Message = std::shared_ptr<const std::vector<Update>>;

  class MessageQueue {
   public:
    void put(const Message& message) {
      const std::scoped_lock lock{lock_};
      messages_.push_back(message);
      empty_ = false;
    }

    std::vector<Message> take() {
      if (empty_) return {};
      const std::scoped_lock lock{lock_};
      empty_ = true;
      return std::exchange(messages_, {});
    }

   private:
    std::mutex lock_;
    std::vector<Message> messages_;
    std::atomic<bool> empty_ = true;
  };

  struct Member {
    alignas(128) MessageQueue inbox;
    alignas(128) std::vector<Index> applied;  // The number of steps applied from each worker.
  };

  void send_and_receive() {
    if (ranks_.size() == 1) return;
    for (const auto& message : outbox_.take()) mailbox_.post(*message);
    mailbox_.collect([&](std::span<const Update> updates) {
      const auto message =
          std::make_shared<const std::vector<Update>>(updates.begin(), updates.end());
      ++remote_steps_[std::ranges::upper_bound(first_workers_, updates.back().index) -
                      first_workers_.begin() - 1];
      for (auto& member : members_) member.inbox.put(message);
    });
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const Index expected = steps_ * (first_workers_[rank + 1] - first_workers_[rank]);
      if (mailbox_.gone(rank) && remote_steps_[rank] < expected) throw PeerFailed{};
    }
  }

  const Communicator& ranks_;
  Team& team_;
  std::span<const Index> first_workers_;
  Index steps_;
  std::vector<Member> members_;
  MessageQueue outbox_;
  std::vector<Index> remote_steps_;
  Mailbox<Update> mailbox_;
};

}  // namespace lodemill::detail
