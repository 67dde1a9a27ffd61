#pragma once

#include "lodemill/core/detail/radix_sort.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/linear/detail/row_math.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/subsample.hpp"

namespace lodemill::detail {

/// Coordinate descent on the dual of the SVM, with shrinking (Hsieh and others, 2008). A pass costs
/// what one product of Newton's method does, and few are needed where rows are nearly
/// orthogonal, as in text.
class DualDescent {
 public:
  DualDescent(const Subsample& rows, const Batch& batch, Loss loss) : hinge_{loss == Loss::hinge} {
    variables_.reserve(rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) {
      const double norm = squared_norm(batch[i]);
      variables_.push_back(
          {batch[i], rows.side(i), rows.cost(i), 1 / (norm + ridge(rows.cost(i)))});
      values_ += batch[i].size;
    }
  }

  /// Whether dual descent is likely to beat Newton's method, which is slow on the hinge and with
  /// many columns.
  static bool is_promising(const Subsample& rows, Loss loss) {
    return loss == Loss::hinge || 4 * rows.width() >= rows.rows();
  }

  /// Minimises until the duality gap is below `tolerance` times the objective, and returns whether
  /// that took a bounded amount of work. The `weights` start from 0.
  bool minimise(double tolerance, std::vector<double>& weights) {
    std::ranges::fill(weights, 0);
    const Index all = std::ssize(variables_);
    Index budget = all * ((hinge_ ? 200 : 40) + 3'000'000 / values_);
    Random random{sampling_seed, 0};
    Extent last{-HUGE_VAL, HUGE_VAL};
    double goal = 0.3;
    for (Index active = all; budget > 0;) {
      budget -= active + 1;
      random.shuffle(std::span{variables_}.first(active));
      const Extent seen = vectorized([&] { return sweep(active, last, weights.data()); });
      last = {seen.low < 0 ? seen.low : -HUGE_VAL, seen.high > 0 ? seen.high : HUGE_VAL};
      if (seen.high - seen.low > goal) continue;
      budget -= all / 2;
      const auto [gap, unsettled] = vectorized([&] { return measure_gap(weights); });
      if (gap <= tolerance) return true;
      goal *= std::clamp(hinge_ ? tolerance / gap : std::sqrt(tolerance / gap), 0.2, 0.6);
      active = unsettled;
      last = {-HUGE_VAL, HUGE_VAL};
    }
    return false;
  }

 private:
  struct Variable {
    LinearRow row;
    double side;
    double cost;
    double step;  // The inverse of the dual's curvature along it.
    double alpha = 0;
  };

  /// The squared hinge adds this to the dual's diagonal, where the hinge bounds alpha by the cost.
  [[nodiscard]] double ridge(double cost) const { return hinge_ ? 0 : 0.5 / cost; }
  [[nodiscard]] double limit(double cost) const { return hinge_ ? cost : HUGE_VAL; }

  /// Whether a variable lies at a bound that a `gradient` beyond `usual` presses it against.
  [[nodiscard]] bool is_settled(const Variable& own, double gradient, Extent usual) const {
    return (own.alpha == 0 && gradient > usual.high) ||
           (own.alpha == limit(own.cost) && gradient < usual.low);
  }

  [[gnu::always_inline]] void prefetch_after(Index i) const {
    const LinearRow next = variables_[std::min(i + 3, std::ssize(variables_) - 1)].row;
    prefetch(next.values(), std::min(256, next.dense ? next.size : 2 * next.size));
  }

  /// Updates the first `active` variables, and moves the settled ones behind them. Returns the
  /// range of the projected gradient.
  Extent sweep(Index& active, Extent last, double* weights) {
    Extent seen{0, 0};
    for (Index i = 0; i < active; ++i) {
      prefetch_after(i);
      Variable& own = variables_[i];
      const double gradient = own.side * dot(own.row, weights) - 1 + ridge(own.cost) * own.alpha;
      if (is_settled(own, gradient, last)) {
        std::swap(variables_[i--], variables_[--active]);
      } else if (!is_settled(own, gradient, {0, 0})) {
        seen.include({gradient, gradient});
        const double before = std::exchange(
            own.alpha, std::clamp(own.alpha - gradient * own.step, 0.0, limit(own.cost)));
        add_scaled(own.row, own.side * (own.alpha - before), weights);
      }
    }
    return seen;
  }

  /// Returns the relative duality gap, and the number of unsettled variables, which it puts first.
  std::pair<double, Index> measure_gap(const std::vector<double>& weights) {
    double primal = dot(weights, weights) / 2;
    double dual = -primal;
    Index unsettled = 0;
    for (Index i = 0; i < std::ssize(variables_); ++i) {
      prefetch_after(i);
      Variable& own = variables_[i];
      const double deficit = 1 - own.side * dot(own.row, weights.data());
      primal += deficit <= 0 ? 0 : own.cost * deficit * (hinge_ ? 1 : deficit);
      dual += own.alpha * (1 - ridge(own.cost) * own.alpha / 2);
      if (!is_settled(own, -deficit, {-0.1, 0.1})) std::swap(own, variables_[unsettled++]);
    }
    return {(primal - dual) / primal, unsettled};
  }

  bool hinge_;
  Index values_ = 1;
  std::vector<Variable> variables_;
};

}  // namespace lodemill::detail
