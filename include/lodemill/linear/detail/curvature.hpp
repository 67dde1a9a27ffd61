#pragma once

#include "lodemill/linear/detail/windows.hpp"

namespace lodemill::detail {

/// The greatest curvature of the logistic loss that a mini-batch of `batch` rows is expected to
/// see: a quarter of the top eigenvalue of the rows' second moments, plus the part that a batch's
/// own randomness adds (Gower and others, 2019).
inline double batch_curvature(const LinearProblem& problem, const RowWeights& row_weights,
                              Index batch) {
  const Batch& pilot = problem.pilot;
  std::vector<double> shares(pilot.rows());
  double total = 0;
  double norms = 0;
  for (Index i = 0; i < pilot.rows(); ++i) {
    const double weight = row_weights(pilot, i).weight;
    shares[i] =
        problem.sample.weights[pilot.classes[i]] * weight / static_cast<double>(pilot.rows());
    total += shares[i];
    norms += shares[i] * weight * squared_norm(pilot[i]);
  }
  // The power method, from a random combination of the rows.
  std::vector<double> vector(problem.pilot_width);
  for (Index i = 0; i < pilot.rows(); ++i)
    add_scaled(pilot[i], shares[i] * (1 + Random{0, i}.normal() * 8), vector.data());
  double top = 0;
  for (int round = 0; round < 8; ++round) {
    const double length = std::sqrt(dot(vector, vector));
    std::vector<double> image(vector.size());
    for (Index i = 0; i < pilot.rows(); ++i)
      add_scaled(pilot[i], shares[i] * dot(pilot[i], vector.data()) / length, image.data());
    vector = std::move(image);
    top = std::sqrt(dot(vector, vector));
  }
  return (top + norms / total / static_cast<double>(batch)) / 4;
}

}  // namespace lodemill::detail
