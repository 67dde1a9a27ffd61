#pragma once

#include "lodemill/kernels/detail/vectors.hpp"
#include "lodemill/linear/detail/batch.hpp"

namespace lodemill::detail {

using LinearRow = PackedRow<float>;

[[gnu::always_inline]] inline double dot(LinearRow row, const double* weights) {
  if (row.dense) return LODEMILL_KERNEL(dot<float, double>)(row.values(), weights, row.size);
  // Four accumulators hide the latency of the additions.
  const auto terms = row.entries();
  double a = 0, b = 0, c = 0, d = 0;
  std::size_t i = 0;
  for (; i + 4 <= terms.size(); i += 4) {
    a += weights[terms[i].column] * terms[i].value;
    b += weights[terms[i + 1].column] * terms[i + 1].value;
    c += weights[terms[i + 2].column] * terms[i + 2].value;
    d += weights[terms[i + 3].column] * terms[i + 3].value;
  }
  for (; i < terms.size(); ++i) a += weights[terms[i].column] * terms[i].value;
  return (a + b) + (c + d);
}

[[gnu::always_inline]] inline void add_scaled(LinearRow row, double factor, double* weights) {
  if (row.dense) return LODEMILL_KERNEL(add_scaled<float>)(row.values(), factor, weights, row.size);
  const auto terms = row.entries();
#pragma GCC unroll 4
  for (const auto [column, value] : terms) weights[column] += factor * value;
}

inline double squared_norm(LinearRow row) {
  if (row.dense) return LODEMILL_KERNEL(dot<float, float>)(row.values(), row.values(), row.size);
  double sum = 0;
  for (const auto [column, value] : row.entries()) sum += double{value} * value;
  return sum;
}

}  // namespace lodemill::detail
