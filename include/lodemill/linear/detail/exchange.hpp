#pragma once

#include "lodemill/core/detail/team.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/replica.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Applies the changes of all workers to every replica, in a fixed order. Threads meet at a
/// barrier, and member 0 communicates for its rank.
class Exchange {
 public:
  Exchange(const Communicator& ranks, Team& team)
      : ranks_{ranks}, team_{team}, members_(team.size()) {}

  /// Adds `all` times the sum of all workers' changes to `replica`, and `own` times this worker's.
  /// All members of all ranks call it together.
  void share(int member, WeightDelta& change, Replica& replica, double all, double own) {
    // Double buffering: a member may fill its next list while others still read its last.
    const int turn = members_[member].turn ^= 1;
    change.take(members_[member].lists[turn]);
    if (own != 0) replica.apply(members_[member].lists[turn], own);
    team_.barrier();
    if (ranks_.size() == 1) {
      for (const auto& other : members_) replica.apply(other.lists[turn], all);
      return;
    }
    if (member == 0) across_ranks(turn, change.dense());
    team_.barrier();
    replica.apply(merged_, all);
  }

 private:
  struct Member {
    int turn = 0;
    alignas(128) std::array<std::vector<Update>, 2> lists;
  };

  void across_ranks(int turn, bool dense) {
    merged_.clear();
    if (!dense) {
      for (const auto& member : members_)
        merged_.insert(merged_.end(), member.lists[turn].begin(), member.lists[turn].end());
      const auto gathered = all_gather(ranks_, merged_);
      merged_.assign(gathered.all().begin(), gathered.all().end());
      return;
    }
    sums_.assign(members_.front().lists[turn].size(), 0);
    for (const auto& member : members_) {
      for (const auto [index, amount] : member.lists[turn]) sums_[index] += amount;
    }
    all_reduce<Sum>(ranks_, sums_);
    for (Index index = 0; index < std::ssize(sums_); ++index)
      merged_.push_back({index, sums_[index]});
  }

  const Communicator& ranks_;
  Team& team_;
  std::vector<Member> members_;
  std::vector<double> sums_;
  std::vector<Update> merged_;
};

}  // namespace lodemill::detail
