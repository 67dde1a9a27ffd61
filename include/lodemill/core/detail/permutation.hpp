#pragma once

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// The image of `index` under a random permutation of the numbers below `size`. It repeats a
/// bijection of the next power of two until the result is in range.
inline Index permuted(Index index, Index size, std::uint64_t seed) {
  const int bits = std::max(2, 64 - std::countl_zero(static_cast<std::uint64_t>(size - 1)));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  auto word = static_cast<std::uint64_t>(index);
  do {
    Random keys{seed ^ sampling_seed, 0};
    for (int round = 0; round < 4; ++round) {
      word = word * (keys.bits() | 1U) & mask;
      word = ((word ^ word >> bits / 2) + keys.bits()) & mask;
    }
  } while (word >= static_cast<std::uint64_t>(size));
  return static_cast<Index>(word);
}

}  // namespace lodemill::detail
