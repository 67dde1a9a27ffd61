#pragma once

#include <atomic>

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Disjoint sets of numbers. After `join`, a set's root is its lowest member. Threads may call
/// `root` and `join` at once.
class UnionFind {
 public:
  explicit UnionFind(Index size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  Index root(Index member) {
    for (std::uint32_t above = parent(member).load(relaxed); above != member;
         above = parent(member).load(relaxed)) {
      const std::uint32_t next = parent(above).load(relaxed);
      if (next != above) parent(member).store(next, relaxed);
      member = next;
    }
    return member;
  }

  void join(Index first, Index second) {
    while (true) {
      const auto [low, high] = std::minmax({root(first), root(second)});
      auto expected = static_cast<std::uint32_t>(high);
      if (low == high ||
          parent(high).compare_exchange_weak(expected, static_cast<std::uint32_t>(low), relaxed))
        return;
    }
  }

  /// Joins the sets of two roots under `kept`, even if that is not the lower. Not thread-safe.
  void attach(Index absorbed, Index kept) { parents_[absorbed] = static_cast<std::uint32_t>(kept); }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::atomic_ref<std::uint32_t> parent(Index member) { return std::atomic_ref{parents_[member]}; }

  std::vector<std::uint32_t> parents_;
};

}  // namespace lodemill::detail
