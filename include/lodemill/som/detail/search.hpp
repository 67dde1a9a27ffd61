#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// A unit and its squared distance from a row. Ties go to the lower index.
struct UnitDistance {
  double squared = HUGE_VAL;
  std::int32_t unit = -1;

  friend bool operator<(UnitDistance a, UnitDistance b) {
    return std::tie(a.squared, a.unit) < std::tie(b.squared, b.unit);
  }
};

/// The nearest and second-nearest unit so far.
struct BestTwo {
  UnitDistance best;
  UnitDistance second;

  void offer(UnitDistance other) {
    if (other.unit == best.unit || !(other < second)) return;
    second = other < best ? best : other;
    if (other < best) best = other;
  }
};

/// A search for the exact nearest units of some rows.
struct RowSearch {
  std::span<const double> units;
  Index width;
  Index rows;
  bool has_missing;
  bool with_second;  ///< Whether the second-best unit is wanted too.
  int threads;
};

/// Returns a pointer to the row-major values of `rows`, using `buffer` if they need a copy.
using FetchRows = std::function<const double*(Range rows, Buffer<double>& buffer)>;

/// Receives the results for consecutive rows, starting at row `first`.
using UseNearest = std::function<void(Index first, std::span<const BestTwo> nearest)>;

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/som/detail/distance.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/som/detail/lower_bounds.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/som/detail/search.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
