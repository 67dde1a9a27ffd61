#pragma once

#include "lodemill/linear/detail/column_map.hpp"
#include "lodemill/linear/detail/dual_descent.hpp"
#include "lodemill/linear/detail/newton.hpp"
#include "lodemill/linear/detail/row_math.hpp"
#include "lodemill/linear/subsample.hpp"

namespace lodemill::detail {

/// The losses of a subsample, for `Newton`.
class SubsampleLosses {
 public:
  SubsampleLosses(const Subsample& rows, const Batch& batch) : rows_{rows}, batch_{batch} {}

  Evaluation evaluate(SmoothHinge loss, const std::vector<double>& weights) {
    return vectorized([&] { return sum_losses(loss, weights); });
  }

  [[nodiscard]] std::vector<double> hessian_times(const std::vector<double>& vector) const {
    std::vector<double> image(vector.size());
    vectorized([&] {
      for (const auto& [row, curvature] : curved_)
        add_scaled(row, curvature * dot(row, vector.data()), image.data());
    });
    return image;
  }

 private:
  Evaluation sum_losses(SmoothHinge loss, const std::vector<double>& weights) {
    Evaluation at{0, std::vector<double>(weights.size()), std::vector<double>(weights.size())};
    double* const gradient = at.gradient.data();
    double* const diagonal = at.diagonal.data();
    curved_.clear();
    for (Index i = 0; i < rows_.rows(); ++i) {
      const auto row = batch_[i];
      const auto value = loss(rows_.side(i) * dot(row, weights.data()));
      if (value.slope == 0) continue;
      at.loss += rows_.cost(i) * value.loss;
      const double derivative = -rows_.cost(i) * rows_.side(i) * value.slope;
      if (!value.curved) {
        add_scaled(row, derivative, gradient);
        continue;
      }
      const double curvature = rows_.cost(i) * loss.curvature();
      curved_.emplace_back(row, curvature);
      row.for_each([=](Index column, double amount) {
        gradient[column] += derivative * amount;
        diagonal[column] += curvature * amount * amount;
      });
    }
    return at;
  }

  const Subsample& rows_;
  const Batch& batch_;
  std::vector<std::pair<LinearRow, double>> curved_;  // The Hessian's rows, and their weights.
};

/// Minimises the objective from `weights` to about a relative `tolerance`, and returns whether it
/// converged. Never inlined, so that every subsample is solved by the same machine code.
[[gnu::noinline]] inline bool solve(const Subsample& rows, const Batch& batch, Loss loss,
                                    double tolerance, std::vector<double>& weights) {
  // A loose tolerance needs only a few Newton steps from a good start.
  const bool warm = tolerance < 1e-4 && DualDescent::is_promising(rows, loss);
  if (warm &&
      DualDescent{rows, batch, loss}.minimise(loss == Loss::hinge ? 1e-3 : 10 * tolerance, weights))
    return true;
  SubsampleLosses losses{rows, batch};
  Newton newton{weights, loss, tolerance, warm};
  while (newton.needs() != Newton::Need::nothing) {
    newton.needs() == Newton::Need::product
        ? newton.take_product(losses.hessian_times(newton.point()))
        : newton.take_evaluation(losses.evaluate(newton.loss(), newton.point()));
  }
  return newton.converged();
}

/// Numbers the columns of `batch` from 0, and returns their old numbers.
inline std::vector<std::int32_t> compact_columns(Batch& batch) {
  ColumnMap map;
  for (std::int32_t column = 0; column < batch.width; ++column) map(column);
  for (Term& term : batch.entries) term.column = map(term.column);
  return map.columns();
}

}  // namespace lodemill::detail
