#pragma once

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/node_classes.hpp"

namespace lodemill::detail {

template <class Score>
concept HasTerms = requires(const Score& score) { score.branch(score.term(1.0, 1.0), 1.0, 1.0); };

/// Bounds on an exact score. They may be NaN, and then rule nothing out.
struct ScoreRange {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

/// The score of a binary split, updated as rows change sides.
template <HasTerms Score>
class RunningScore {
 public:
  /// `left` has the rows of each class in the first branch, and is kept current.
  RunningScore(const Score& score, const NodeClasses& classes, Index* left)
      : score_{score},
        rows_{classes.rows().data()},
        weights_{classes.weights().data()},
        totals_{classes.totals().data()},
        left_{left},
        total_{classes.total_weight()} {
    double terms = 0;
    for (Index slot = 0; slot < classes.size(); ++slot) {
      left_weight_ += weights_[slot] * static_cast<double>(left[slot]);
      left_terms_ += term(slot, left[slot]);
      right_terms_ += term(slot, rows_[slot] - left[slot]);
      terms += term(slot, rows_[slot]);
    }
    whole_ = score.branch(terms, total_, total_);
  }

  /// Moves `count` rows of a class to the first branch, or back if that is negative.
  void move(Index slot, Index count) {
    const Index before = std::exchange(left_[slot], left_[slot] + count);
    left_weight_ += weights_[slot] * static_cast<double>(count);
    left_terms_ += term(slot, before + count) - term(slot, before);
    right_terms_ += term(slot, rows_[slot] - before - count) - term(slot, rows_[slot] - before);
  }

  /// The sums' rounding errors count for more the lighter a branch is.
  [[nodiscard]] ScoreRange range() const {
    const double right_weight = total_ - left_weight_;
    const double value = score_.branch(left_terms_, left_weight_, total_) +
                         score_.branch(right_terms_, right_weight, total_) - whole_;
    const double error = 1e-11 * total_ * total_ /
                         std::max(0.0, std::min(left_weight_, right_weight) - 1e-11 * total_);
    return {value - error, value + error};
  }

 private:
  [[nodiscard]] double term(Index slot, Index count) const {
    return score_.term(weights_[slot] * static_cast<double>(count), totals_[slot]);
  }

  const Score& score_;
  const Index* rows_;
  const double* weights_;
  const double* totals_;
  Index* left_;
  double total_;
  double whole_ = 0;
  double left_weight_ = 0;
  double left_terms_ = 0;
  double right_terms_ = 0;
};

/// The rows of one category, by class slot, that move to the first branch or, with `sign` -1, back.
struct CategoryMove {
  std::span<const ClassCount> cells;
  Index sign = 1;
};

/// Bounds the score after each of the `moves`, from an empty first branch. `left` is scratch space.
template <class Score>
void screen_moves(const void* score, const NodeClasses& classes,
                  std::span<const CategoryMove> moves, Index* left, ScoreRange* ranges) {
  if constexpr (HasTerms<Score>) {
    std::fill_n(left, classes.size(), 0);
    RunningScore running{*static_cast<const Score*>(score), classes, left};
    for (const auto [cells, sign] : moves) {
      for (const auto [slot, rows] : cells) running.move(slot, sign * rows);
      *ranges++ = running.range();
    }
  } else {
    std::fill_n(ranges, moves.size(), ScoreRange{});
  }
}

}  // namespace lodemill::detail
