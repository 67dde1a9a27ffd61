#pragma once

#include "lodemill/core/detail/intrinsics.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// Two 16-bit integers in a word. A CPU multiplies twice as many of them at a time as floats.
using ShortPair = std::int32_t;

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/kernels/detail/instructions.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
