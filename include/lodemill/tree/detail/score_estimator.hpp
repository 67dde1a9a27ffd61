#pragma once

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/node_classes.hpp"

namespace lodemill::detail {

/// A split that is estimated below this cannot beat one of that `score`.
inline double cutoff_for(double score, const NodeClasses& classes) {
  return score - 1e-11 * (classes.total_weight() + std::abs(score));
}

/// Scores of a node's binary splits, up to rounding. They only filter candidates.
template <SplitCriterion Score, bool TwoClasses>
class ScoreEstimator {
 public:
  /// `cells` is scratch space.
  ScoreEstimator(const Score& score, const NodeClasses& classes, std::vector<double>& cells)
      : score_{score}, classes_{classes}, cells_{cells} {
    if (!TwoClasses) cells.resize(2 * slots());
  }

  [[nodiscard]] Index slots() const { return TwoClasses ? 2 : classes_.size(); }

  /// Flattened, so that the loops of the criterion unroll for two classes.
  [[nodiscard, gnu::flatten]] double estimate(const Index* left) const {
    return with_table(left, left, [this](const Contingency& table) { return score_(table); });
  }

  /// An upper bound of the scores of the splits whose left counts are from `first` to `last`.
  [[nodiscard]] double bound(const Index* first, const Index* last) const {
    if constexpr (TwoClasses && ClaimsConvexity<Score>) {
      // The left counts of the cuts lie in a rectangle, and a convex function peaks at a corner.
      const std::array upper_left{first[0], last[1]};
      const std::array lower_right{last[0], first[1]};
      return std::max(std::max(estimate(first), estimate(last)),
                      std::max(estimate(upper_left.data()), estimate(lower_right.data())));
    } else if constexpr (requires { score_.impurity(classes_.totals()); }) {
      // At best, the rows in between add nothing to the impurity of either side.
      return with_table(first, last, [this](const Contingency& table) {
        return score_.impurity(table.totals()) - score_.impurity(table.branch(0)) -
               score_.impurity(table.branch(1));
      });
    } else {
      return HUGE_VAL;
    }
  }

 private:
  /// Returns `use(table)` for the table whose first branch has the rows counted in `left`, and
  /// whose second has those not counted in `not_right`.
  template <class Use>
  double with_table(const Index* left, const Index* not_right, Use use) const {
    std::array<double, 4> on_stack{};
    const std::span cells(TwoClasses ? on_stack.data() : cells_.data(), 2 * slots());
    for (Index slot = 0; slot < slots(); ++slot) {
      const double weight = classes_.weights()[slot];
      cells[slot] = weight * static_cast<double>(left[slot]);
      cells[slots() + slot] = weight * static_cast<double>(classes_.rows()[slot] - not_right[slot]);
    }
    return use(Contingency{cells, classes_.totals().first(slots()), 2});
  }

  const Score& score_;
  const NodeClasses& classes_;
  std::vector<double>& cells_;
};

}  // namespace lodemill::detail
