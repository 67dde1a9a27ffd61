#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// Deals the rows to the steps of an epoch, whatever the layout.
///
/// The rows are cut into strata of one row for each step, and each stratum is shuffled. So batches
/// differ by at most one row, every data part has an even share of each, a file that is sorted by
/// class gives mixed ones, and a rank shuffles only the strata that it holds.
class Shuffle {
 public:
  /// `own` are this rank's among all `rows`.
  Shuffle(Index rows, Index batch, Range own)
      : rows_{rows},
        steps_{ceil_div(rows, batch)},
        own_{own},
        strata_{own.begin / steps_, ceil_div(own.end, steps_)},
        sizes_(steps_),
        order_(steps_ * strata_.size()) {}

  [[nodiscard]] Index steps() const { return steps_; }

  /// The rows of all ranks in a step.
  [[nodiscard]] Index batch(Index step) const {
    return rows_ / steps_ + (step < rows_ % steps_ ? 1 : 0);
  }

  /// No step has more of this rank's rows.
  [[nodiscard]] Index most_own() const { return strata_.size(); }

  void deal(std::uint64_t seed, Index epoch) {
    const std::uint64_t epoch_seed = Random{seed, -1 - epoch}.bits();
    std::ranges::fill(sizes_, 0);
    std::vector<Index> rows;
    for (Index stratum = strata_.begin; stratum < strata_.end; ++stratum) {
      rows.resize(std::min(steps_, rows_ - stratum * steps_));
      std::iota(rows.begin(), rows.end(), stratum * steps_);
      Random{epoch_seed, stratum}.shuffle(std::span{rows});
      for (Index step = 0; step < std::ssize(rows); ++step) {
        if (own_.contains(rows[step]))
          order_[step * strata_.size() + sizes_[step]++] = rows[step] - own_.begin;
      }
    }
  }

  /// This rank's rows in a step, counted from its first.
  [[nodiscard]] std::span<const Index> own_rows(Index step) const {
    return std::span{order_}.subspan(step * strata_.size(), sizes_[step]);
  }

 private:
  Index rows_;
  Index steps_;
  Range own_;
  Range strata_;
  std::vector<Index> sizes_;
  std::vector<Index> order_;
};

}  // namespace lodemill::detail
