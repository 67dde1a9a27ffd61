#pragma once

#include <numbers>

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

/// The value that a standard normal variable exceeds with probability `chance`, by bisection.
inline double normal_upper_quantile(double chance) {
  double deviate = -64;
  for (int bit = 6; bit > -53; --bit) {
    const double higher = deviate + std::ldexp(1.0, bit);
    if (std::erfc(higher / std::numbers::sqrt2) / 2 >= chance) deviate = higher;
  }
  return deviate;
}

}  // namespace lodemill::detail
