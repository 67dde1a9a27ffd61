#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lodemill/linear/detail/batch.hpp"
#include "lodemill/linear/detail/newton.hpp"

namespace lodemill {

/// A two-class problem for a solver: find the w that minimises
///
///     |w|^2 / 2 + sum over rows i of cost(i) * loss(side(i) * w . row(i))
///
/// The columns are those that occur in the rows, numbered from 0. Column 0 is the constant 1.
class Subsample {
 public:
  Subsample(const detail::Batch& batch, Index width, std::span<const double> class_costs,
            Index plane, Index planes)
      : batch_{batch}, width_{width}, class_costs_{class_costs}, plane_{plane}, planes_{planes} {}

  [[nodiscard]] Index rows() const { return batch_.rows(); }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] std::span<const Term> row(Index i) const { return batch_.row(i); }

  /// 1 or -1.
  [[nodiscard]] double side(Index i) const {
    return detail::side_of(batch_.classes[i], plane_, planes_);
  }

  /// C, rescaled for the subsample, times the weight of the row's class.
  [[nodiscard]] double cost(Index i) const { return class_costs_[batch_.classes[i]]; }

 private:
  const detail::Batch& batch_;
  Index width_;
  std::span<const double> class_costs_;
  Index plane_;
  Index planes_;
};

/// Gives a weight for each column of a subsample. Threads call it at the same time.
using SubsampleSolver = std::function<std::vector<double>(const Subsample&)>;

namespace detail {

/// The losses of a subsample, for `Newton`.
class SubsampleLosses {
 public:
  explicit SubsampleLosses(const Subsample& rows) : rows_{rows} {}

  Evaluation evaluate(SmoothHinge loss, const std::vector<double>& weights) {
    Evaluation at{0, std::vector<double>(weights.size()), std::vector<double>(weights.size())};
    double* const gradient = at.gradient.data();
    double* const diagonal = at.diagonal.data();
    curved_.clear();
    for (Index i = 0; i < rows_.rows(); ++i) {
      const auto row = rows_.row(i);
      const auto value = loss(rows_.side(i) * dot(row, weights.data()));
      if (value.slope == 0) continue;
      at.loss += rows_.cost(i) * value.loss;
      const double pull = -rows_.cost(i) * rows_.side(i) * value.slope;
      if (!value.curved) {
        add_scaled(row, pull, gradient);
        continue;
      }
      const double curvature = rows_.cost(i) * loss.curvature();
      curved_.push_back({row, curvature});
      for (const auto [column, amount] : row) {
        gradient[column] += pull * amount;
        diagonal[column] += curvature * amount * amount;
      }
    }
    return at;
  }

  [[nodiscard]] std::vector<double> hessian_times(const std::vector<double>& vector) const {
    std::vector<double> image(vector.size());
    for (const auto& [row, curvature] : curved_)
      add_scaled(row, curvature * dot(row, vector.data()), image.data());
    return image;
  }

 private:
  struct Curved {
    std::span<const Term> row;
    double curvature;
  };

  const Subsample& rows_;
  std::vector<Curved> curved_;
};

/// Improves `weights` until the objective is within about `tolerance` of its least, relatively.
/// Returns whether it got there. Never inlined, so that every subsample is solved by the same code.
[[gnu::noinline]] inline bool solve(const Subsample& rows, Loss loss, double tolerance,
                                    std::vector<double>& weights) {
  SubsampleLosses losses{rows};
  return Newton{losses, weights}.minimise(loss, tolerance, false,
                                          [](double /*objective*/) { return true; });
}

}  // namespace detail
}  // namespace lodemill
