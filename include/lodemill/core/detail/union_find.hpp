#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Disjoint sets of numbers. After `join`, a set's root is its lowest member.
class UnionFind {
 public:
  explicit UnionFind(Index size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  Index root(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(Index first, Index second) {
    const auto [low, high] = std::minmax({root(first), root(second)});
    attach(high, low);
  }

  /// Makes the root `kept` that of the root `gone` too, even if it is not the lower.
  void attach(Index gone, Index kept) { parents_[gone] = static_cast<std::uint32_t>(kept); }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace lodemill::detail
