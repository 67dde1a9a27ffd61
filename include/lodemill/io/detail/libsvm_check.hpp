#pragma once

#include "lodemill/io/detail/libsvm.hpp"
#include "lodemill/kernels/detail/instructions.hpp"

#define LODEMILL_KERNELS "lodemill/io/detail/libsvm_check.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

/// Throws what `parse_libsvm_pairs` would, at a fraction of its cost. `scratch` is overwritten.
inline void check_libsvm_pairs(std::string_view row, std::vector<Pair>& scratch) {
  if (!LODEMILL_KERNEL(has_plain_pairs)(row)) parse_libsvm_pairs(row, scratch);
}

}  // namespace lodemill::detail
