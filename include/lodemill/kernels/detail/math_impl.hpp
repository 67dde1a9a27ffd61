#pragma once

#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill::detail::portable {

LODEMILL_API double exp(double x) {
  if (!(std::abs(x) < 708)) return x < 0 ? 0 : x * HUGE_VAL;
  return baseline::exp_of<double>(baseline::Simd<double>::all(x))[0];
}

LODEMILL_API double expm1(double x) {
  return std::abs(x) < 708 ? baseline::exp_of<double, 1>(baseline::Simd<double>::all(x))[0]
                           : exp(x) - 1;
}

LODEMILL_API double log(double x) {
  return x > 0 && std::isnormal(x) ? baseline::log_of<double>(baseline::Simd<double>::all(x))[0]
                                   : std::log(x);
}

}  // namespace lodemill::detail::portable
