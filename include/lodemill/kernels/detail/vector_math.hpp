#pragma once

#include <numbers>

#include "lodemill/kernels/detail/simd.hpp"

#define LODEMILL_KERNELS "lodemill/kernels/detail/math.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
