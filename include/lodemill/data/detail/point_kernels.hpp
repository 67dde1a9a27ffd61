#pragma once

#include "lodemill/data/detail/point_set.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

struct NearestPoint {
  Index index;
  float squared;  ///< The squared distance.
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/data/detail/point_kernels.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
