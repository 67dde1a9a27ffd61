#pragma once

#include <cmath>
#include <numbers>

namespace lodemill::detail {

/// The value that a standard normal variable passes with probability `chance`, found bit by bit.
inline double normal_deviate(double chance) {
  double deviate = -64;
  for (int bit = 6; bit > -53; --bit) {
    const double higher = deviate + std::ldexp(1.0, bit);
    if (std::erfc(higher / std::numbers::sqrt2) / 2 >= chance) deviate = higher;
  }
  return deviate;
}

}  // namespace lodemill::detail
