#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

// A floating-point sum depends on the order of its terms, and so on the ranks and threads. A sum of
// integers does not. So each term is multiplied by a power of two, its scale, and rounded first.

/// The most bits per term for which a sum of `terms` terms fits an `Index`.
inline int fixed_point_bits(Index terms) {
  return std::min(51, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms))));
}

/// The largest safe scale for a sum of `terms` terms, each at most `bound` in magnitude.
inline double fixed_point_scale(Index terms, double bound) {
  return std::ldexp(1.0, fixed_point_bits(terms) - 1 - std::ilogb(std::max(bound, 1e-200)));
}

/// Rounds a scaled term. Adding 1.5 * 2^52 leaves the integer in the low bits, which vectorises on
/// any CPU.
inline Index to_fixed(double scaled) {
  return std::bit_cast<Index>(scaled + 0x1.8p52) - std::bit_cast<Index>(0x1.8p52);
}

/// A fixed-point sum that also adds up the rounding errors, at a second scale, `fine`. It stays
/// precise where one huge value has made the first scale coarse.
struct WideSum {
  Index whole = 0;
  Index fraction = 0;

  void add(double scaled, double fine) {
    const double rounded = scaled + 0x1.8p52 - 0x1.8p52;
    whole += to_fixed(scaled);
    fraction += to_fixed((scaled - rounded) * fine);
  }

  [[nodiscard]] double value(double fine) const {
    return static_cast<double>(whole) + static_cast<double>(fraction) / fine;
  }
};

}  // namespace lodemill::detail
