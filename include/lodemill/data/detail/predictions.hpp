#pragma once

#include "lodemill/data/conform.hpp"
#include "lodemill/data/result_view.hpp"
#include "lodemill/data/row_view.hpp"

namespace lodemill::detail {

/// Divides `amounts` by their sum, if that is positive.
inline std::vector<double> as_fractions(std::vector<double> amounts) {
  const double total = std::accumulate(amounts.begin(), amounts.end(), 0.0);
  for (double& amount : amounts) amount = total > 0 ? amount / total : 0;
  return amounts;
}

/// The labels that `model.predict(x, labels, threads)` writes.
template <class Model>
std::vector<Label> labels_of(const Model& model, const Features& x, int threads) {
  std::vector<Label> labels(x.rows());
  model.predict(x, labels, threads);
  return labels;
}

/// The results that `method` of the model writes, as a matrix with `columns` columns.
template <class Model>
RowMatrix numbers_of(const Model& model,
                     void (Model::*method)(const Features&, ResultView, int) const,
                     const Features& x, Index columns, int threads) {
  RowMatrix numbers{x.rows(), columns};
  (model.*method)(x, numbers, threads);
  return numbers;
}

}  // namespace lodemill::detail
