#pragma once

#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The all-reduce that each step of a loop makes over all ranks of a job. It carries the failure
/// flag as one more element, and so needs no peer check.
///
/// A rank that throws between two steps knows which collective the others are waiting in: its
/// destructor joins that with the flag set. So the loop may make no other collective, unless that
/// cannot fail, or is within `collectively`.
class FlaggedSum {
 public:
  /// Prepares a loop of `steps` sums, each of `size` values. Collective.
  FlaggedSum(const Communicator& ranks, Index size, Index steps)
      : ranks_{ranks}, values_(size + 1), left_{steps} {
    ranks.check_peers();
  }
  FlaggedSum(const FlaggedSum&) = delete;
  FlaggedSum& operator=(const FlaggedSum&) = delete;
  ~FlaggedSum() {
    if (left_ == 0) return;
    std::ranges::fill(values_, 1);
    finish_messages(ranks_, [this] { add_up(); });
  }

  std::span<double> values() { return std::span{values_}.first(values_.size() - 1); }

  /// Replaces the values by their sums, or throws if another rank has failed. Collective.
  void reduce() {
    --left_;
    add_up();
    if (values_.back() == 0) return;
    left_ = 0;
    ranks_.check_peers();
  }

 private:
  void add_up() {
    const UncheckedCollectives unchecked{ranks_};
    all_reduce<Sum>(ranks_, values_);
  }

  const Communicator& ranks_;
  std::vector<double> values_;
  Index left_;
};

}  // namespace lodemill::detail
