#pragma once

#include "lodemill/kernels/detail/vectors.hpp"

namespace lodemill::detail {

/// Solves A x = b by conjugate gradients. A subclass holds the vectors, wherever they live. At
/// first x is 0, the residual r is b, and the direction is z: r after any preconditioner.
class ConjugateGradients {
 public:
  ConjugateGradients() = default;
  ConjugateGradients(const ConjugateGradients&) = delete;
  ConjugateGradients& operator=(const ConjugateGradients&) = delete;
  virtual ~ConjugateGradients() = default;

  /// Iterates while `go_on(r'z, decrease)` holds, where `decrease` is how far x'Ax / 2 - b'x fell
  /// in the last iteration. `norm` is the initial r'z. Returns the number of iterations.
  Index solve(double norm, const std::function<bool(double, double)>& go_on) {
    Index iterations = 0;
    const auto counted = [&](double next, double decrease) {
      ++iterations;
      return go_on(next, decrease);
    };
    while (iterate(norm, counted)) {
    }
    return iterations;
  }

  /// One iteration of `solve`, which updates `norm`. Returns whether another is to follow.
  bool iterate(double& norm, const std::function<bool(double, double)>& go_on) {
    const double length = norm > 0 ? norm / multiply() : 0;
    if (!(length > 0 && std::isfinite(length))) return false;
    const double last = std::exchange(norm, advance(length));
    if (!go_on(norm, length * last / 2)) return false;
    turn(norm / last);
    return true;
  }

  /// Multiplies the direction by A, and returns the dot product of the two.
  virtual double multiply() = 0;

  /// Adds `length` (alpha) times the direction p to x, and returns the new r'z.
  virtual double advance(double length) = 0;

  /// Sets the direction p to z + `share` p, where `share` is beta.
  virtual void turn(double share) = 0;

  virtual std::vector<double> solution() = 0;
};

/// Conjugate gradients on the CPU, for A = M + `shift` I, where `times(v)` returns M v.
class CpuConjugateGradients final : public ConjugateGradients {
 public:
  using Product = std::function<std::vector<double>(const std::vector<double>&)>;

  /// The preconditioner divides by `diagonal`, unless that is empty.
  CpuConjugateGradients(Product times, double shift, std::vector<double> right_side,
                        std::span<const double> diagonal = {})
      : times_{std::move(times)},
        shift_{shift},
        diagonal_{diagonal},
        solution_(right_side.size()),
        residual_{std::move(right_side)} {
    first_norm_ = precondition();
    direction_ = z();
  }

  [[nodiscard]] double first_norm() const { return first_norm_; }

  [[nodiscard]] const std::vector<double>& direction() const { return direction_; }

  double multiply() override {
    image_ = times_(direction_);
    add_scaled(direction_, shift_, image_.data());
    return dot(direction_, image_);
  }

  double advance(double length) override {
    add_scaled(direction_, length, solution_.data());
    add_scaled(image_, -length, residual_.data());
    return precondition();
  }

  void turn(double share) override {
    image_ = z();
    add_scaled(direction_, share, image_.data());
    direction_.swap(image_);
  }

  std::vector<double> solution() override { return solution_; }

 private:
  [[nodiscard]] const std::vector<double>& z() const {
    return diagonal_.empty() ? residual_ : scaled_;
  }

  double precondition() {
    scaled_.resize(diagonal_.size());
    vectorized(
        [this] { std::ranges::transform(residual_, diagonal_, scaled_.begin(), std::divides{}); });
    return dot(residual_, z());
  }

  Product times_;
  double shift_;
  std::span<const double> diagonal_;
  double first_norm_ = 0;
  std::vector<double> solution_, residual_, scaled_, direction_, image_;
};

}  // namespace lodemill::detail
