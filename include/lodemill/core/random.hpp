#pragma once

#include <numbers>

#include "lodemill/core/index.hpp"

namespace lodemill {

inline constexpr std::uint64_t default_seed = 1;

/// Seeds internal samples. With `default_seed`, they would correlate with generated data.
inline constexpr std::uint64_t sampling_seed = 0x6c6f64656d696c6c;

/// Counter-based random numbers: draw i of stream s is a function of (seed, s, i) alone.
///
/// Give each row, subsample or epoch its own stream, and the numbers do not depend on which rank or
/// thread draws them. A stream is SplitMix64 (Steele, Lea and Flood, 2014) from a hashed start.
class Random {
 public:
  constexpr Random(std::uint64_t seed, Index stream)
      : counter_{mix(mix(seed + step) ^ mix(static_cast<std::uint64_t>(stream) * step))} {}

  constexpr std::uint64_t bits() { return mix(counter_ += step); }

  /// Uniform in [0, 1).
  constexpr double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  /// Uniform in [low, high).
  constexpr double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// A uniform integer from 0 to `bound` - 1, with a bias below `bound` / 2^64.
  constexpr Index below(Index bound) {
    return static_cast<Index>(__uint128_t{bits()} * static_cast<std::uint64_t>(bound) >> 64U);
  }

  /// Normal, with mean 0 and variance 1 (Box and Muller, 1958).
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Puts `items` in a uniformly random order.
  template <class T>
  void shuffle(std::span<T> items) {
    for (Index size = std::ssize(items); size > 1; --size)
      std::swap(items[size - 1], items[below(size)]);
  }

  /// A bijection in which every bit of the result depends on every bit of `word`.
  static constexpr std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27U)) * 0x94d049bb133111eb;
    return word ^ (word >> 31U);
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
  std::uint64_t counter_;
};

}  // namespace lodemill
