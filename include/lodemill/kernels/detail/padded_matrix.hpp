#pragma once

#include "lodemill/kernels/detail/product.hpp"

namespace lodemill::detail {

/// A row-major matrix for `multiply_panel`, at first all zeros. Rows have room for whole panels,
/// and lie an odd number of cache lines apart, so that a column spreads over all cache sets.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix() = default;
  PaddedMatrix(Index rows, Index width)
      : stride_{(ceil_div(padded(width), line) | 1) * line}, values_(rows * stride_, T{}) {}

  static constexpr Index padded(Index width) {
    return ceil_div(width, panel_width<T>) * panel_width<T>;
  }

  T* operator[](Index row) { return values_.data() + row * stride_; }
  const T* operator[](Index row) const { return values_.data() + row * stride_; }

  Strided<T> from(Index row, Index column) { return {(*this)[row] + column, stride_}; }
  [[nodiscard]] Factor<T> factor(Index row) const { return {(*this)[row], stride_, 1}; }
  [[nodiscard]] Factor<T> transposed(Index column) const {
    return {values_.data() + column, 1, stride_};
  }

 private:
  static constexpr Index line = 64 / sizeof(T);

  Index stride_ = 0;
  Buffer<T> values_;
};

}  // namespace lodemill::detail
