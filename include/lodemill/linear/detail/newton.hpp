#pragma once

#include "lodemill/linear/model.hpp"
#include "lodemill/training/detail/conjugate_gradients.hpp"

namespace lodemill::detail {

/// A loss of the margin m that Newton's method can minimise: the squared hinge, or the hinge with
/// its corner smoothed over a width h, where it becomes (1 - m + h/2)^2 / 2h.
class SmoothHinge {
 public:
  struct Value {
    double loss;
    double slope;  ///< Minus the derivative of the loss by the margin.
    bool curved;   ///< Whether the second derivative is non-zero.
  };

  static constexpr SmoothHinge squared() { return {1, 2, 1e300}; }
  static constexpr SmoothHinge rounded(double width) { return {1 + width / 2, 1 / width, width}; }

  [[nodiscard]] double curvature() const { return curvature_; }

  Value operator()(double margin) const {
    const double deficit = std::max(0.0, start_ - margin);
    const double quadratic_part = std::min(deficit, quadratic_width_);
    return {curvature_ * quadratic_part * (deficit - quadratic_part / 2),
            curvature_ * quadratic_part, deficit > 0 && deficit < quadratic_width_};
  }

 private:
  constexpr SmoothHinge(double start, double curvature, double quadratic_width)
      : start_{start}, curvature_{curvature}, quadratic_width_{quadratic_width} {}

  double start_;
  double curvature_;
  double quadratic_width_;
};

/// The sum of the rows' losses at some weights, its gradient, and the diagonal of its Hessian.
struct Evaluation {
  double loss = 0;
  std::vector<double> gradient;
  std::vector<double> diagonal;
};

/// `hessian_times` multiplies by the Hessian at the weights that were evaluated last.
template <class T>
concept RowLosses = requires(T rows, SmoothHinge loss, const std::vector<double>& vector) {
  { rows.evaluate(loss, vector) } -> std::same_as<Evaluation>;
  { rows.hessian_times(vector) } -> std::same_as<std::vector<double>>;
};

/// Minimises |w|^2 / 2 plus the losses by Newton's method. Conjugate gradients find each step, with
/// the Hessian's diagonal as the preconditioner, so features need not be of one scale.
template <RowLosses Rows>
class Newton {
 public:
  Newton(Rows& rows, std::vector<double>& weights) : rows_{rows}, weights_{weights} {}

  /// Iterates until a step's predicted decrease is below `tolerance` times the objective, and
  /// returns whether it converged. It stops early if `go_on(objective)` is false after a step.
  template <class GoOn>
  bool minimise(Loss loss, double tolerance, bool warm, GoOn go_on) {
    if (loss == Loss::squared_hinge) return descend(SmoothHinge::squared(), tolerance, go_on);
    // Smoothing by h changes the objective by about h^2. Each width warm-starts the next.
    const double last = std::max(std::sqrt(tolerance) * 4, 0.004);
    for (double width = warm ? 1 : 4; width > last; width /= 4) {
      if (!descend(SmoothHinge::rounded(width), std::max(tolerance, 1e-3 * width * width), go_on))
        return false;
    }
    return descend(SmoothHinge::rounded(last), tolerance, go_on);
  }

 private:
  static constexpr int max_steps = 200;
  static constexpr int max_products = 250;

  Evaluation evaluate(SmoothHinge loss, const std::vector<double>& weights) {
    Evaluation at = rows_.evaluate(loss, weights);
    at.loss += dot(weights, weights) / 2;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      at.gradient[i] += weights[i];
      at.diagonal[i] += 1;
    }
    return at;
  }

  template <class GoOn>
  bool descend(SmoothHinge loss, double tolerance, GoOn& go_on) {
    Evaluation at = evaluate(loss, weights_);
    for (int step = 0; step < max_steps; ++step) {
      const auto direction = newton_direction(at);
      const double slope = dot(at.gradient, direction);
      const bool last = -slope / 2 <= tolerance * at.loss;
      if (!line_search(loss, direction, slope, at) || last) return last;
      if (!go_on(at.loss)) return false;
    }
    return false;
  }

  /// Stops once an iteration adds little to the decrease of the quadratic model (Nash, 2000).
  std::vector<double> newton_direction(const Evaluation& at) {
    std::vector<double> negative_gradient(at.gradient.size());
    add_scaled(at.gradient, -1, negative_gradient.data());
    CpuConjugateGradients solver{[this](const auto& vector) { return rows_.hessian_times(vector); },
                                 1, std::move(negative_gradient), at.diagonal};
    double total = 0;
    int products = 0;
    solver.solve(solver.first_norm(), [&](double /*norm*/, double decrease) {
      total += decrease;
      return ++products < max_products && products * decrease > 0.2 * total;
    });
    return solver.solution();
  }

  /// Armijo line search with quadratic interpolation. False if no step lowers the objective.
  bool line_search(SmoothHinge loss, const std::vector<double>& direction, double slope,
                   Evaluation& at) {
    std::vector<double> trial;
    for (double length = 1; slope < 0 && length > 1e-20;) {
      trial = weights_;
      add_scaled(direction, length, trial.data());
      Evaluation at_trial = evaluate(loss, trial);
      if (at_trial.loss <= at.loss + 0.01 * length * slope) {
        const bool lower = at_trial.loss < at.loss;
        at = std::move(at_trial);
        weights_ = std::move(trial);
        return lower;
      }
      const double vertex = -slope * length / (2 * (at_trial.loss - at.loss - slope * length));
      length *= vertex > 0.1 ? std::min(vertex, 0.5) : 0.1;
    }
    return false;
  }

  Rows& rows_;
  std::vector<double>& weights_;
};

}  // namespace lodemill::detail
