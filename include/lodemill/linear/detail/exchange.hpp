#pragma once

#include "lodemill/core/detail/team.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/replica.hpp"
#include "lodemill/parallel/detail/flagged_sum.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Applies the changes of all workers to every replica, in a fixed order. Threads meet at a
/// barrier, and member 0 communicates for its rank.
class Exchange {
 public:
  Exchange(const Communicator& ranks, Team& team)
      : ranks_{ranks}, team_{team}, members_(team.size()), layout_{ranks} {}

  /// Runs `body(member)` on the team. Each member must call `share` that many `times`, with changes
  /// of the size and form of `change`. Collective.
  void run(Index times, const WeightDelta& change, const std::function<void(int)>& body) {
    const Index size = change.dense() ? change.size() : ranks_.size();
    FlaggedSum<double> sum{ranks_, times > 0 && ranks_.size() > 1 ? size : 0};
    sum_ = &sum;
    left_ = times;
    team_.run(body);
  }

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
    if (member == 0) change.dense() ? sum_across_ranks(turn) : gather_across_ranks(turn);
    team_.barrier();
    replica.apply(merged_, all);
  }

 private:
  struct Member {
    int turn = 0;
    alignas(128) std::array<std::vector<Update>, 2> lists;
  };

  std::span<const double> reduce() {
    return sum_->reduce(--left_ > 0 ? std::ssize(sum_->values()) : 0);
  }

  void sum_across_ranks(int turn) {
    const auto own = sum_->values();
    for (const auto& member : members_) {
      for (const auto [index, amount] : member.lists[turn]) own[index] += amount;
    }
    merged_.resize(own.size());
    const auto sums = reduce();
    for (Index index = 0; index < std::ssize(sums); ++index) merged_[index] = {index, sums[index]};
  }

  /// Gives every rank the lists of all ranks, whose sizes it learns from the sum.
  void gather_across_ranks(int turn) {
    for (const auto& member : members_)
      sum_->values()[ranks_.rank()] += static_cast<double>(member.lists[turn].size());
    const auto sizes = reduce();
    const auto total = static_cast<Index>(std::reduce(sizes.begin(), sizes.end()));
    if (total > room_) {
      ranks_.collectively([&] { merged_.reserve(2 * total); });
      room_ = 2 * total;
    }
    merged_.resize(total);
    auto own = merged_.begin() +
               static_cast<Index>(std::reduce(sizes.begin(), sizes.begin() + ranks_.rank()));
    for (const auto& member : members_) own = std::ranges::copy(member.lists[turn], own).out;
    std::ranges::transform(sizes, layout_.bytes.begin(), [](double size) {
      return static_cast<Index>(size) * Index{sizeof(Update)};
    });
    layout_.all_gather(ranks_, chars_of(std::span{merged_}));
  }

  const Communicator& ranks_;
  Team& team_;
  std::vector<Member> members_;
  FlaggedSum<double>* sum_ = nullptr;  // During `run`.
  Index left_ = 0;                     // The sums that it has yet to make.
  AllGatherLayout layout_;
  Buffer<Update> merged_;
  Index room_ = 0;  // The capacity that `merged_` has on every rank.
};

}  // namespace lodemill::detail
