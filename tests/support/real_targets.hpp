#pragma once

#include <lodemill/core/eigen.hpp>

#include "support/random_data.hpp"

/// `random_rows`, with real targets that follow from their classes and a feature.
inline lodemill::Dataset random_targets(std::uint64_t seed, lodemill::Range rows,
                                        lodemill::Index targets) {
  const auto classes = random_rows(seed, rows, 5);
  Eigen::MatrixXd y(rows.size(), targets);
  for (lodemill::Index i = 0; i < rows.size(); ++i) {
    lodemill::Random random{seed + 1, rows.begin + i};
    for (lodemill::Index k = 0; k < targets; ++k)
      y(i, k) = static_cast<double>((classes.y[i] + 2 * k) % 5) + classes.x(i, 2) + random.normal();
  }
  return {classes.x, lodemill::Features{std::move(y)}, {.columns = classes.schema.columns}};
}

/// `data`, which are these `rows` of a table, with weights from 1/8 to 8.
inline lodemill::Dataset weighted(lodemill::Dataset data, lodemill::Range rows) {
  std::vector<double> weights;
  for (lodemill::Index row = rows.begin; row < rows.end; ++row)
    weights.push_back(std::exp2(lodemill::Random{77, row}.uniform(-3, 3)));
  data.weights = std::move(weights);
  return data;
}

/// Rows of 40 features that are mostly 0, of which two are often not, with negative and missing
/// values.
inline Eigen::MatrixXd mostly_zeros(lodemill::Range rows) {
  Eigen::MatrixXd x = Eigen::MatrixXd::Zero(rows.size(), 40);
  for (lodemill::Index i = 0; i < rows.size(); ++i) {
    lodemill::Random random{9, rows.begin + i};
    for (lodemill::Index column = 0; column < 40; ++column) {
      if (random.below(column < 2 ? 2 : 12) == 0)
        x(i, column) = random.below(9) == 0 ? lodemill::missing_value
                                            : static_cast<double>(random.below(9) - 3);
    }
  }
  return x;
}

/// `x` as dense or as sparse rows, with a target that follows from its first columns.
inline lodemill::Dataset with_target(const Eigen::MatrixXd& x, bool sparse) {
  const Eigen::MatrixXd known = x.array().isNaN().select(5, x);
  Eigen::MatrixXd y = known.leftCols(8) * Eigen::VectorXd::LinSpaced(8, 1, 8);
  Eigen::SparseMatrix<double, Eigen::RowMajor> rows(x.rows(), x.cols());
  for (lodemill::Index i = 0; i < x.size(); ++i) {
    if (x(i / x.cols(), i % x.cols()) != 0)
      rows.insert(i / x.cols(), i % x.cols()) = x(i / x.cols(), i % x.cols());
  }
  return {sparse ? lodemill::Features{rows} : lodemill::Features{Eigen::MatrixXd{x}},
          lodemill::Features{std::move(y)}};
}
