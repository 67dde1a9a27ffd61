#pragma once

#include "lodemill/core/config.hpp"

namespace lodemill::detail::portable {

// libm's results differ between CPUs with and without FMA. These functions give the same bits on
// all, so whatever ranks must agree on bit for bit is computed with them.

LODEMILL_API double exp(double x);
LODEMILL_API double expm1(double x);
LODEMILL_API double log(double x);

/// `base` must be above 0.
inline double pow(double base, double exponent) { return exp(exponent * log(base)); }

}  // namespace lodemill::detail::portable

#ifndef LODEMILL_COMPILED
#include "lodemill/kernels/detail/math_impl.hpp"
#endif
