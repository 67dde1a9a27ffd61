#pragma once

#include "lodemill/data/features.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

/// A type to which predictions can be written: `float`, `double`, or an integer of 32 or 64 bits.
template <class T>
concept ResultNumber = Real<T> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

/// The caller's memory for the results of some rows: an Eigen matrix, map or block in either order,
/// or a row-major array. It has floats or doubles, or for labels also integers of 32 or 64 bits.
class ResultView {
 public:
  template <std::ranges::contiguous_range Array>
    requires ResultNumber<std::ranges::range_value_t<Array>> &&
             (!requires(Array array) { array.rowStride(); })
  ResultView(Array&& array)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : ResultView{std::ranges::data(array), std::ranges::ssize(array)} {}

  template <class Matrix>
    requires requires(Matrix matrix) { matrix.data() + matrix.rowStride(); }
  ResultView(Matrix&& matrix)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : ResultView{matrix.data(), matrix.size()} {
    shape_ = {matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
  }

  template <ResultNumber T>
  ResultView(T* data, std::integral auto size)
      : data_{data}, size_{static_cast<Index>(size)}, real_{Real<T>}, wide_{sizeof(T) == 8} {}

  /// A matrix whose element (i, j) is at i `row_step` + j `column_step`.
  template <ResultNumber T>
  ResultView(T* data, Index rows, Index columns, Index row_step, Index column_step)
      : ResultView{data, rows * columns} {
    shape_ = {rows, columns, row_step, column_step};
  }

  ResultView(RowMatrix& matrix) : ResultView{matrix.data(), matrix.rows() * matrix.cols()} {
    shape_ = {matrix.rows(), matrix.cols(), matrix.cols(), 1};
  }

  /// Throws unless it has exactly this shape. A row or column vector fits either orientation.
  void require_shape(Index rows, Index columns) {
    if (shape_.rows < 0 && size_ == rows * columns) shape_ = {rows, columns, columns, 1};
    if (shape_.rows != rows && shape_.rows == columns && std::min(rows, columns) == 1)
      shape_ = {shape_.columns, shape_.rows, shape_.column_step, shape_.row_step};
    if (shape_.rows != rows || shape_.columns != columns)
      detail::fail("the results need ", rows, " x ", columns, " places, not ",
                   shape_.rows < 0 ? detail::concat(size_)
                                   : detail::concat(shape_.rows, " x ", shape_.columns));
  }

  /// Stores `value_at(i, column)` for the i-th of some `rows`, row by row. Throws if the values are
  /// real and the memory holds integers.
  template <class ValueAt>
  void write(Range rows, ValueAt value_at) const {
    const auto to = [&]<class T>(T* data) {
      const auto [count, columns, row_step, column_step] = shape_;
      for (Index i = 0; i < rows.size(); ++i) {
        for (Index column = 0; column < columns; ++column)
          data[(rows.begin + i) * row_step + column * column_step] =
              static_cast<T>(value_at(i, column));
      }
    };
    if (real_) return wide_ ? to(static_cast<double*>(data_)) : to(static_cast<float*>(data_));
    if constexpr (std::integral<decltype(value_at(0, 0))>)
      wide_ ? to(static_cast<std::int64_t*>(data_)) : to(static_cast<std::int32_t*>(data_));
    else
      detail::fail("these results need floats or doubles");
  }

  /// Stores one real number.
  void set(Index row, Index column, double value) const {
    if (!real_) detail::fail("these results need floats or doubles");
    const Index place = row * shape_.row_step + column * shape_.column_step;
    if (wide_)
      static_cast<double*>(data_)[place] = value;
    else
      static_cast<float*>(data_)[place] = static_cast<float>(value);
  }

 private:
  struct Shape {
    Index rows = -1;  // Unknown for a plain array.
    Index columns = 0;
    Index row_step = 0;
    Index column_step = 0;
  };

  void* data_;
  Index size_;
  Shape shape_;
  bool real_;
  bool wide_;
};

}  // namespace lodemill
