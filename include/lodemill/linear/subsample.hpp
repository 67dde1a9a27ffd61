#pragma once

#include "lodemill/linear/detail/batch.hpp"

namespace lodemill {

/// One non-zero value of a row, with its column.
using Term = SparseValue<float>;

/// A two-class problem for a solver: find the w that minimises
///
///     |w|^2 / 2 + sum over rows i of cost(i) * loss(side(i) * w . row(i))
///
/// The columns are those that occur in the rows, numbered from 0. Column 0 is the constant 1.
class Subsample {
 public:
  Subsample(const detail::Batch& batch, Index width, std::span<const double> class_costs,
            Index plane, Index planes)
      : batch_{batch}, width_{width}, class_costs_{class_costs}, plane_{plane}, planes_{planes} {}

  [[nodiscard]] Index rows() const { return batch_.rows(); }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] std::span<const Term> row(Index i) const { return batch_.sparse_row(i); }

  /// The target y of a row: 1 or -1.
  [[nodiscard]] double side(Index i) const {
    return detail::side_of(batch_.classes[i], plane_, planes_);
  }

  /// C, rescaled for the subsample, times the weights of the row and of its class.
  [[nodiscard]] double cost(Index i) const {
    return class_costs_[batch_.classes[i]] * batch_.weight(i);
  }

 private:
  const detail::Batch& batch_;
  Index width_;
  std::span<const double> class_costs_;
  Index plane_;
  Index planes_;
};

/// Returns a weight for each column of a subsample. Must be thread-safe.
using SubsampleSolver = std::function<std::vector<double>(const Subsample&)>;

}  // namespace lodemill
