#pragma once

#include "lodemill/core/detail/workspace.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/product.hpp"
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

/// Returns a pointer to the row-major values of `rows`, using `buffer` if they need a copy.
using FetchRows = std::function<const double*(Range rows, double* buffer)>;

/// Receives the results for consecutive rows, starting at row `first`.
using UseNearest = std::function<void(Index first, std::span<const BestTwo> nearest)>;

struct RowSearch {
  std::span<const double> units;  ///< The values that the `MapSearch` was made for.
  Index rows;
  bool with_second;  ///< Whether the second-best unit is wanted too.
  bool on_stack;     ///< Whether wide rows come in smaller blocks, so that nothing is allocated.
};

/// Finds the exact nearest units of rows, in bounded memory. Thread-safe.
class MapSearch {
 public:
  virtual ~MapSearch() = default;

  /// A row whose values are all missing gets no unit. The first block with a missing value builds
  /// a second copy of the map.
  virtual void run(const RowSearch& job, Range rows, const FetchRows& fetch,
                   const UseNearest& use) const = 0;

  /// Divides the rows among `threads`.
  void run(int threads, const RowSearch& job, const FetchRows& fetch, const UseNearest& use) const {
    const auto each = [&](Range some) { run(job, some, fetch, use); };
    parallel_ranges(threads, job.rows,
                    96 * std::clamp<Index>(job.rows / 768 / std::max(1, threads), 1, 32),
                    std::cref(each));
  }
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/som/detail/distance.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/som/detail/lower_bounds.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/som/detail/narrow.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

#define LODEMILL_KERNELS "lodemill/som/detail/search.inc"
#include "lodemill/kernels/detail/for_each_set.inc"
