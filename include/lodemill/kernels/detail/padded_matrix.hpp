#pragma once

#include "lodemill/kernels/detail/product.hpp"

namespace lodemill::detail {

/// A row-major matrix for `multiply_panel`, at first all zeros.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix() = default;
  PaddedMatrix(Index rows, Index width)
      : stride_{padded_stride<T>(width)}, values_(rows * stride_, T{}) {}

  T* operator[](Index row) { return values_.data() + row * stride_; }
  const T* operator[](Index row) const { return values_.data() + row * stride_; }

  Strided<T> from(Index row, Index column) { return {(*this)[row] + column, stride_}; }
  [[nodiscard]] Factor<T> factor(Index row) const { return {(*this)[row], stride_, 1}; }
  [[nodiscard]] Factor<T> transposed(Index column) const {
    return {values_.data() + column, 1, stride_};
  }

 private:
  Index stride_ = 0;
  Buffer<T> values_;
};

}  // namespace lodemill::detail
