#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/index.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// A loss of the margin m that Newton's method can minimise: the squared hinge, or the hinge with
/// its corner rounded over a width h, where it becomes (1 - m + h/2)^2 / 2h.
class SmoothHinge {
 public:
  struct Value {
    double loss;
    double slope;  ///< Of the loss as the margin falls.
    bool curved;
  };

  static constexpr SmoothHinge squared() { return {1, 2, 1e300}; }
  static constexpr SmoothHinge rounded(double width) { return {1 + width / 2, 1 / width, width}; }

  [[nodiscard]] double curvature() const { return curvature_; }

  Value operator()(double margin) const {
    const double deficit = std::max(0.0, start_ - margin);
    const double bent = std::min(deficit, reach_);
    return {curvature_ * bent * (deficit - bent / 2), curvature_ * bent,
            deficit > 0 && deficit < reach_};
  }

 private:
  constexpr SmoothHinge(double start, double curvature, double reach)
      : start_{start}, curvature_{curvature}, reach_{reach} {}

  double start_;
  double curvature_;
  double reach_;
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

/// Zeros at the end change no bit of it, so neither does a width that only undrawn rows have.
inline double dot(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum = std::fma(a[i], b[i], sum);
  return sum;
}

/// Minimises |w|^2 / 2 plus the losses by Newton's method. Conjugate gradients find each step, with
/// the Hessian's diagonal as the preconditioner, so features need not be of one scale.
template <RowLosses Rows>
class Newton {
 public:
  Newton(Rows& rows, std::vector<double>& weights) : rows_{rows}, weights_{weights} {}

  /// Goes on until a step promises less than `tolerance` of the objective, and returns whether it
  /// got there. `go_on(objective)` is asked after each step.
  template <class GoOn>
  bool minimise(Loss loss, double tolerance, bool warm, GoOn go_on) {
    if (loss == Loss::squared_hinge) return descend(SmoothHinge::squared(), tolerance, go_on);
    // Rounding by h costs about h^2 of the objective. Each width starts from the last one's answer.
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
      if (!search_line(loss, direction, slope, at) || last) return last;
      if (!go_on(at.loss)) return false;
    }
    return false;
  }

  /// Stops once an iteration adds little to the decrease of the quadratic model (Nash, 2000).
  std::vector<double> newton_direction(const Evaluation& at) {
    const std::size_t size = weights_.size();
    std::vector<double> direction(size);
    std::vector<double> residual(size);
    std::vector<double> scaled(size);
    std::vector<double> search(size);
    std::ranges::transform(at.gradient, residual.begin(), std::negate{});
    double last_norm = 1;
    double decrease = 0;
    for (int product = 1; product <= max_products; ++product) {
      std::ranges::transform(residual, at.diagonal, scaled.begin(), std::divides{});
      const double norm = dot(residual, scaled);
      if (!(norm > 0)) break;
      const double kept = norm / std::exchange(last_norm, norm);
      for (std::size_t i = 0; i < size; ++i) search[i] = std::fma(kept, search[i], scaled[i]);
      auto image = rows_.hessian_times(search);
      std::ranges::transform(image, search, image.begin(), std::plus{});
      const double length = norm / dot(search, image);
      if (!(length > 0 && std::isfinite(length))) break;
      for (std::size_t i = 0; i < size; ++i) {
        direction[i] = std::fma(length, search[i], direction[i]);
        residual[i] = std::fma(-length, image[i], residual[i]);
      }
      decrease += length * norm / 2;
      if (product * length * norm / 2 <= 0.2 * decrease) break;
    }
    return direction;
  }

  /// Takes the whole step, or shortens it by interpolation. False if nothing lowers the objective.
  bool search_line(SmoothHinge loss, const std::vector<double>& direction, double slope,
                   Evaluation& at) {
    std::vector<double> trial(weights_.size());
    for (double length = 1; slope < 0 && length > 1e-20;) {
      for (std::size_t i = 0; i < trial.size(); ++i)
        trial[i] = std::fma(length, direction[i], weights_[i]);
      Evaluation there = evaluate(loss, trial);
      if (there.loss <= at.loss + 0.01 * length * slope) {
        const bool lower = there.loss < at.loss;
        at = std::move(there);
        weights_ = std::move(trial);
        return lower;
      }
      const double vertex = -slope * length / (2 * (there.loss - at.loss - slope * length));
      length *= vertex > 0.1 ? std::min(vertex, 0.5) : 0.1;
    }
    return false;
  }

  Rows& rows_;
  std::vector<double>& weights_;
};

}  // namespace lodemill::detail
