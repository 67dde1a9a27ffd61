#pragma once

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// How often one tree of a forest draws each row: a Poisson number with mean 1, which depends on
/// the seed, the tree and the row's global number alone.
class Bootstrap {
 public:
  static constexpr Index most = 12;

  Bootstrap(std::uint64_t seed, Index tree) : key{Random{seed ^ sampling_seed, tree}.bits()} {}

  [[nodiscard]] bool draws(Index row) const { return bits(row) >= limits[0]; }

  [[nodiscard]] Index times(Index row) const {
    const std::uint32_t own = bits(row);
    Index count = 0;
    for (const std::uint32_t limit : limits) count += Index{own >= limit};
    return count;
  }

  std::uint64_t key;

 private:
  /// The distribution function, times 2^32.
  static constexpr std::array<std::uint32_t, most> limits = [] {
    std::array<std::uint32_t, most> all{};
    double term = 1 / std::numbers::e;
    double sum = 0;
    for (Index k = 0; k < most; term /= static_cast<double>(++k))
      all[k] = static_cast<std::uint32_t>((sum += term) * 0x1p32);
    return all;
  }();

  [[nodiscard]] std::uint32_t bits(Index row) const {
    return static_cast<std::uint32_t>(
        Random::mix(key + static_cast<std::uint64_t>(row) * 0x9e3779b97f4a7c15) >> 32U);
  }
};

}  // namespace lodemill::detail
