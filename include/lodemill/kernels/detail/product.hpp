#pragma once

#include "lodemill/kernels/detail/instructions.hpp"
#include "lodemill/kernels/detail/panels.hpp"

namespace lodemill::detail {

/// The rows of a product that are computed together. Twelve sums hide the latency of the additions.
inline constexpr Index tile_rows = 6;

/// A view of a row-major matrix with a row stride.
template <class T>
struct Strided {
  T* data;
  Index stride;

  T* operator[](Index row) const { return data + row * stride; }
  [[nodiscard]] Strided from(Index row, Index column) const {
    return {(*this)[row] + column, stride};
  }
  operator Strided<const T>() const { return {data, stride}; }
};

/// The left factor of a product, in either storage order.
template <class T>
struct Factor {
  const T* data;
  Index row_step;
  Index column_step;

  [[nodiscard]] Factor from(Index row, Index column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/kernels/detail/product.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
