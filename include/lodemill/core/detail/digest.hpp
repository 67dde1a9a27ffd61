#pragma once

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// A hash of the bytes of `values`, to tell whether two copies differ by accident.
template <std::ranges::contiguous_range Values>
std::uint64_t digest(const Values& values, std::uint64_t hash = 0) {
  auto bytes = std::as_bytes(std::span{values});
  hash += bytes.size();
  while (!bytes.empty()) {
    std::uint64_t word = 0;
    const std::size_t size = std::min(sizeof word, bytes.size());
    std::memcpy(&word, bytes.data(), size);
    hash = Random::mix(hash ^ word) + 1;
    bytes = bytes.subspan(size);
  }
  return hash;
}

}  // namespace lodemill::detail
