#pragma once

#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The all-reduce that each step of a loop makes over all ranks of a job. It carries the failure
/// flag as one more element, and so needs no peer check.
///
/// Each sum announces the size of the next. So a rank that throws between two steps knows which
/// collective the others are waiting in: its destructor joins that with the flag set. The loop may
/// make no other collective, unless all ranks are sure to reach it, or it is within `collectively`.
template <class T>
class FlaggedSum {
 public:
  /// Announces a first sum of `size` values, or none for 0. Collective.
  FlaggedSum(const Communicator& ranks, Index size) : ranks_{ranks}, values_(with_flag(size)) {
    if (ranks.size() > 1) ranks.check_peers();
  }
  FlaggedSum(const FlaggedSum&) = delete;
  FlaggedSum& operator=(const FlaggedSum&) = delete;
  ~FlaggedSum() {
    if (!is_due()) return;
    std::ranges::fill(values_, 1);
    finish_messages(ranks_, [this] { add_up(); });
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  /// Whether a sum is announced, as `values` and `reduce` require.
  [[nodiscard]] bool is_due() const { return !values_.empty(); }

  /// This rank's terms of the announced sum. They start as zeros.
  std::span<T> values() { return std::span{values_}.first(values_.size() - 1); }

  /// Returns the sums, which last until the next call, or throws if another rank has failed. `next`
  /// is the size of the next sum, or 0 after the last. Collective.
  std::span<const T> reduce(Index next) {
    other_.assign(with_flag(next), 0);
    add_up();
    values_.swap(other_);
    if (other_.back() != 0) {
      values_.clear();
      ranks_.check_peers();
    }
    return std::span{other_}.first(other_.size() - 1);
  }

 private:
  static Index with_flag(Index size) { return size > 0 ? size + 1 : 0; }

  void add_up() { all_reduce_unchecked<Sum>(ranks_, std::span{values_}); }

  const Communicator& ranks_;
  std::vector<T> values_;
  std::vector<T> other_;  // The last sums.
};

}  // namespace lodemill::detail
