#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill {

/// Some numbers for each row, such as class probabilities. Row-major, so that
/// `Eigen::Map` can view `data()`.
class RowMatrix {
 public:
  RowMatrix() = default;
  RowMatrix(Index rows, Index cols) : rows_{rows}, cols_{cols}, values_(rows * cols) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] double* data() { return values_.data(); }
  [[nodiscard]] const double* data() const { return values_.data(); }

  double operator()(Index row, Index col) const { return values_[row * cols_ + col]; }
  [[nodiscard]] std::span<double> row(Index i) {
    return std::span{values_}.subspan(i * cols_, cols_);
  }
  [[nodiscard]] std::span<const double> row(Index i) const {
    return std::span{values_}.subspan(i * cols_, cols_);
  }

  friend bool operator==(const RowMatrix&, const RowMatrix&) = default;

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<double> values_;
};

}  // namespace lodemill
