#pragma once

#include "lodemill/core/config.hpp"

namespace lodemill {

/// A count, an offset or a row number.
using Index = std::int64_t;

/// The half-open range of integers [`begin`, `end`).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return begin >= end; }
  [[nodiscard]] constexpr bool contains(Index index) const { return begin <= index && index < end; }
  friend constexpr bool operator==(Range, Range) = default;
};

constexpr Index ceil_div(Index dividend, Index divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Part `part` of `whole`, cut into `parts` consecutive ranges whose sizes differ by at most one.
constexpr Range share(Range whole, Index parts, Index part) {
  const auto start = [&](Index i) {
    return whole.begin + i * (whole.size() / parts) + std::min(i, whole.size() % parts);
  };
  return {start(part), start(part + 1)};
}

}  // namespace lodemill
