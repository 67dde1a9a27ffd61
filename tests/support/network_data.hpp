#pragma once

#include <cmath>
#include <lodemill/bp.hpp>
#include <vector>

#include "support/support.hpp"

/// Rows with three classes and two real targets. A row depends on its number alone.
struct Examples {
  Eigen::MatrixXd x;
  Eigen::MatrixXd targets;
  std::vector<int> y;

  /// Each feature is zero with probability `zeros`.
  explicit Examples(lm::Range rows, Index width = 5, double zeros = 0)
      : x(rows.size(), width), targets(rows.size(), 2) {
    for (Index i = 0; i < rows.size(); ++i) {
      lm::Random random{7, rows.begin + i};
      for (double& value : x.row(i)) value = random.uniform() < zeros ? 0 : random.normal();
      y.push_back(int{x(i, 0) > x(i, 1)} + int{x(i, 2) > 0.3});
      targets.row(i) << 1000 + 50 * std::sin(x(i, 0)), 1e-3 * x(i, 1) * x(i, 2);
    }
  }
};

inline double largest_gap(const lm::Network& a, const lm::Network& b) {
  double gap = 0;
  for (std::size_t layer = 0; layer < a.layers().size(); ++layer) {
    const auto& first = a.layers()[layer].weights;
    for (std::size_t i = 0; i < first.size(); ++i)
      gap = std::max(gap, std::abs(first[i] - b.layers()[layer].weights.at(i)));
  }
  return gap;
}
