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

/// Minimises |w|^2 / 2 plus the losses by Newton's method. Conjugate gradients find each step, with
/// the Hessian's diagonal as the preconditioner, so features need not be of one scale.
///
/// It uses reverse communication: it says what it `needs` of the next pass over the rows, so that
/// one pass can serve the hyperplanes of all classes.
class Newton {
 public:
  enum class Need { evaluation, product, nothing };

  /// It iterates until a step's predicted decrease is below `tolerance` times the objective.
  Newton(std::vector<double>& weights, Loss loss, double tolerance, bool warm)
      : weights_{weights}, trial_{weights} {
    // Smoothing by h changes the objective by about h^2. Each width warm-starts the next.
    const double last = std::max(std::sqrt(tolerance) * 4, 0.004);
    for (double width = warm ? 1 : 4; loss == Loss::hinge && width > last; width /= 4)
      stages_.push_back({SmoothHinge::rounded(width), std::max(tolerance, 1e-3 * width * width)});
    stages_.push_back(
        {loss == Loss::hinge ? SmoothHinge::rounded(last) : SmoothHinge::squared(), tolerance});
    std::ranges::reverse(stages_);
  }

  /// An evaluation of `loss()` is at the weights `point()`. A product is that of `point()` and the
  /// Hessian of the last evaluation.
  [[nodiscard]] Need needs() const { return need_; }
  [[nodiscard]] SmoothHinge loss() const { return stages_.back().loss; }
  [[nodiscard]] const std::vector<double>& point() const {
    return need_ == Need::product ? solver_->direction() : trial_;
  }

  [[nodiscard]] bool converged() const { return converged_; }
  [[nodiscard]] Index steps() const { return steps_; }
  [[nodiscard]] double objective() const { return at_.loss; }

  /// Continues an Armijo line search with quadratic interpolation, or begins a stage.
  void take_evaluation(Evaluation at) {
    at.loss += dot(trial_, trial_) / 2;
    if (length_ > 0 && !(at.loss <= at_.loss + 0.01 * length_ * slope_)) {
      const double vertex = -slope_ * length_ / (2 * (at.loss - at_.loss - slope_ * length_));
      return try_length(length_ * (vertex > 0.1 ? std::min(vertex, 0.5) : 0.1));
    }
    const bool ends = length_ > 0 && (last_ || !(at.loss < at_.loss) || ++steps_ % max_steps == 0);
    at_ = std::move(at);
    weights_.swap(trial_);
    if (ends) return end_stage();
    std::vector<double> negative_gradient(weights_.size());
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      negative_gradient[i] = -(at_.gradient[i] += weights_[i]);
      at_.diagonal[i] += 1;
    }
    solver_ = std::make_unique<CpuConjugateGradients>(
        [this](const auto& /*direction*/) { return std::move(image_); }, 1,
        std::move(negative_gradient), at_.diagonal);
    norm_ = solver_->first_norm();
    decrease_ = 0;
    products_ = 0;
    need_ = Need::product;
  }

  /// Conjugate gradients stop once an iteration adds little to the decrease of the quadratic model
  /// (Nash, 2000).
  void take_product(std::vector<double> image) {
    image_ = std::move(image);
    const auto go_on = [this](double /*norm*/, double decrease) {
      decrease_ += decrease;
      return ++products_ < max_products && products_ * decrease > 0.2 * decrease_;
    };
    if (solver_->iterate(norm_, go_on)) return;
    direction_ = solver_->solution();
    solver_.reset();
    slope_ = dot(at_.gradient, direction_);
    last_ = -slope_ / 2 <= stages_.back().tolerance * at_.loss;
    try_length(1);
  }

 private:
  static constexpr int max_steps = 400;
  static constexpr int max_products = 250;

  struct Stage {
    SmoothHinge loss;
    double tolerance;
  };

  void try_length(double length) {
    if (!(slope_ < 0 && length > 1e-20)) return end_stage();
    trial_ = weights_;
    add_scaled(direction_, length_ = length, trial_.data());
    need_ = Need::evaluation;
  }

  void end_stage() {
    converged_ = last_ && stages_.size() == 1;
    need_ = last_ && !converged_ ? Need::evaluation : Need::nothing;
    if (need_ == Need::nothing) return;
    stages_.pop_back();
    trial_ = weights_;
    length_ = 0;
  }

  std::vector<double>& weights_;
  std::vector<Stage> stages_;  // The current one is last.
  Need need_ = Need::evaluation;
  Evaluation at_;
  std::vector<double> trial_, direction_, image_;
  std::unique_ptr<CpuConjugateGradients> solver_;
  double norm_ = 0;
  double decrease_ = 0;
  int products_ = 0;
  double slope_ = 0;
  double length_ = 0;  // The length of the trial step, or 0 at the start of a stage.
  bool last_ = false;  // Whether this step meets the tolerance.
  bool converged_ = false;
  Index steps_ = 0;
};

}  // namespace lodemill::detail
