#pragma once

#include "lodemill/kernels/detail/dispatch.hpp"

#define LODEMILL_KERNELS "lodemill/kernels/detail/simd.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

/// Runs plain loops as the compiler vectorises them for this thread's instruction set. A `body` has
/// one copy for each set, so it rounds alike wherever it is called from.
template <class Body>
auto vectorized(Body body) {
  return LODEMILL_KERNEL(run_inlined<Body>)(body);
}

}  // namespace lodemill::detail
