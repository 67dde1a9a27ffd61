#pragma once

#include "lodemill/kernels/detail/simd.hpp"

#define LODEMILL_KERNELS "lodemill/kernels/detail/vectors.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

inline double dot(std::span<const double> a, std::span<const double> b) {
  return LODEMILL_KERNEL(dot<double, double, true>)(a.data(), b.data(), std::ssize(a));
}

/// Adds `factor` times `terms` to `sums`.
inline void add_scaled(std::span<const double> terms, double factor, double* sums) {
  LODEMILL_KERNEL(add_scaled<double>)(terms.data(), factor, sums, std::ssize(terms));
}

}  // namespace lodemill::detail
