#pragma once

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// Assigns rows to the batches of an epoch, independently of the process grid.
///
/// The rows are cut into strata of one row per batch, and each stratum is shuffled. So batch sizes
/// differ by at most one, every data part has an even share of each batch, a file sorted by class
/// gives mixed batches, and a rank shuffles only the strata that it holds.
class Shuffle {
 public:
  /// `own` is this rank's range of the global row indices.
  Shuffle(Index rows, Index batch, Range own)
      : rows_{rows},
        steps_{ceil_div(rows, batch)},
        own_{own},
        strata_{own.begin / steps_, ceil_div(own.end, steps_)},
        sizes_(steps_),
        order_(steps_ * strata_.size()) {}

  [[nodiscard]] Index steps() const { return steps_; }

  /// The batch size of a step, over all ranks.
  [[nodiscard]] Index batch(Index step) const {
    return rows_ / steps_ + (step < rows_ % steps_ ? 1 : 0);
  }

  /// An upper bound on this rank's rows in a step.
  [[nodiscard]] Index most_own() const { return strata_.size(); }

  void start_epoch(std::uint64_t seed, Index epoch) {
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

  /// The local indices of this rank's rows in a step.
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
