#pragma once

#include <queue>
#include "lodemill/cluster/detail/hill.hpp"
#include "lodemill/core/detail/union_find.hpp"

namespace lodemill::detail {

/// Merges adjacent hills, least significant valley first, until each valley has the `significance`.
class HillMerger {
 public:
  static constexpr double max_significance = 99;

  /// The `valleys` know the `hills` by their indices.
  HillMerger(std::vector<Hill> hills, std::span<const Valley> valleys, const ValleyTest& test,
             double significance)
      : hills_{std::move(hills)},
        borders_(hills_.size()),
        sets_{std::ssize(hills_)},
        test_{test},
        wanted_{significance} {
    for (const auto& [first, second, border] : valleys)
      borders_[first][second] = borders_[second][first] = border;
    // A merge slightly changes all of a hill's valleys. They are recomputed only when they leave
    // the queue, or in the next round, which keeps the work near linear.
    for (bool merged = true; merged;) {
      for (Index hill = 0; hill < std::ssize(hills_); ++hill) {
        for (const auto& [other, border] : borders_[hill]) {
          if (hill < other) enqueue(hill, other);
        }
      }
      merged = !queue_.empty();
      while (!queue_.empty()) merge_weakest();
    }
  }

  /// The hill that a basin has become part of.
  Index owner(Index basin) { return sets_.root(basin); }

  [[nodiscard]] const Hill& hill(Index number) const { return hills_[number]; }

  /// The significance of the weakest valley around a hill.
  [[nodiscard]] double significance(Index number) const {
    double least = max_significance;
    for (const auto& [other, border] : borders_[number])
      least = std::min(least, significance(number, other));
    return least;
  }

 private:
  [[nodiscard]] double significance(Index first, Index second) const {
    return test_.significance(hills_[first], hills_[second], borders_[first].at(second));
  }

  void enqueue(Index first, Index second) {
    if (const double value = significance(first, second); value < wanted_)
      queue_.emplace(-value, first, second);
  }

  void merge_weakest() {
    auto [negated, kept, absorbed] = queue_.top();
    queue_.pop();
    if (owner(kept) != kept || owner(absorbed) != absorbed) return;
    if (significance(kept, absorbed) > -negated) return enqueue(kept, absorbed);
    if (borders_[kept].size() < borders_[absorbed].size()) std::swap(kept, absorbed);
    sets_.attach(absorbed, kept);
    test_.absorb(hills_[kept], hills_[absorbed]);
    borders_[kept].erase(absorbed);
    for (const auto& [third, border] : std::exchange(borders_[absorbed], {})) {
      if (third == kept) continue;
      borders_[kept][third].add(border);
      borders_[third].erase(absorbed);
      borders_[third][kept] = borders_[kept][third];
      enqueue(kept, third);
    }
  }

  std::vector<Hill> hills_;
  std::vector<std::map<Index, Border>> borders_;
  UnionFind sets_;
  ValleyTest test_;
  double wanted_;
  std::priority_queue<std::tuple<double, Index, Index>> queue_;
};

}  // namespace lodemill::detail
