#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <tuple>

#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// The squared distance that decides, over the values that `row` has. It is never inlined, so that
/// it has the same bits wherever it is needed.
[[gnu::noinline]] inline double squared_gap(const double* row, const double* unit, Index width) {
  using S = Simd<double>;
  const auto square = [](auto difference) {
    const auto squared = difference * difference;
    return squared >= 0 ? squared : 0;
  };
  S::Vector even{};
  S::Vector odd{};
  Index i = 0;
  for (; i + 2 * S::lanes <= width; i += 2 * S::lanes) {
    even += square(S::load(row + i) - S::load(unit + i));
    odd += square(S::load(row + i + S::lanes) - S::load(unit + i + S::lanes));
  }
  double sum = i > 0 ? S::sum(even + odd) : 0;
  for (; i < width; ++i) sum += square(row[i] - unit[i]);
  return sum;
}

/// A unit, and a row's squared distance from it. Of two at one distance, the lower is the nearer.
struct Nearness {
  double squared = HUGE_VAL;
  std::int32_t unit = -1;

  friend bool operator<(Nearness a, Nearness b) {
    return std::tie(a.squared, a.unit) < std::tie(b.squared, b.unit);
  }
};

/// The nearest unit so far, and the next.
struct BestTwo {
  Nearness best;
  Nearness second;

  void offer(Nearness other) {
    if (other.unit == best.unit || !(other < second)) return;
    second = other < best ? best : other;
    if (other < best) best = other;
  }
};

}  // namespace lodemill::detail
