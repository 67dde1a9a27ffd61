#pragma once

#include "lodemill/data/detail/row_block.hpp"

namespace lodemill::detail {

/// Whether a row of class `index` is on the positive (1) or negative (-1) side of a hyperplane.
constexpr double side_of(Index index, Index plane, Index planes) {
  return index == (planes == 1 ? 1 : plane) ? 1 : -1;
}

/// Preprocessed rows with their classes, for the solvers. Unless they are rotated, column 0 is the
/// constant 1, whose weight is the bias, and column i + 1 is input i.
struct Batch : RowBlock<float> {
  std::vector<std::uint16_t> classes;
  std::vector<float> weights;  ///< Empty if all are 1.

  [[nodiscard]] double weight(Index row) const { return weights.empty() ? 1 : weights[row]; }
  [[nodiscard]] Index rows() const { return std::ssize(classes); }
  [[nodiscard]] Index bytes() const {
    return 4 * std::ssize(values) + 8 * std::ssize(entries) + 10 * rows() + 4 * std::ssize(weights);
  }

  void clear() {
    values.clear();
    entries.clear();
    starts.resize(1);
    classes.clear();
    weights.clear();
  }
};

}  // namespace lodemill::detail
