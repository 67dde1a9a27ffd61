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

namespace lodemill::detail {

/// The novelty of a point by the cells alone.
inline double cell_novelty(const Balls& cells, const float* point) {
  const auto [index, squared] = LODEMILL_KERNEL(nearest_point)(cells.centres, point);
  return std::sqrt(squared) / cells.radii[index];
}

}  // namespace lodemill::detail
