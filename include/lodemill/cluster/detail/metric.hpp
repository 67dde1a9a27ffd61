#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/data/features.hpp"

namespace lodemill::detail {

/// The space in which distances are measured: each column times its scale.
struct Metric {
  std::vector<double> scales;  ///< All 1 unless the columns are standardised.
  double unit = 1;  ///< About the spread of the rows in that space. It changes no distance.

  [[nodiscard]] Index dimensions() const { return std::ssize(scales); }

  [[nodiscard]] double coordinate(double value, Index column) const {
    return value * scales[column] + 0.0;  // Never -0, so that equal points have equal bits.
  }

  [[nodiscard]] Points points(const Features& x, Index first_row) const {
    Points result{dimensions(), Buffer<double>(x.rows() * dimensions()),
                  Buffer<std::uint32_t>(x.rows())};
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index i = 0; i < dimensions(); ++i)
        result.values[row * dimensions() + i] = coordinate(x(row, i), i);
      result.rows[row] = static_cast<std::uint32_t>(first_row + row);
    }
    return result;
  }

  /// `ordered` must be in `KdOrder` for searches to be fast.
  [[nodiscard]] KdTree tree(Points ordered) const { return {std::move(ordered), unit}; }

  friend bool operator==(const Metric&, const Metric&) = default;
};

}  // namespace lodemill::detail
