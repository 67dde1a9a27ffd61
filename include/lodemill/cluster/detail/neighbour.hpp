#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "lodemill/cluster/detail/kd_tree.hpp"

namespace lodemill::detail {

/// One of the nearest points to another. Of two at one distance, the lower row is the nearer.
struct Neighbour {
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  double squared_distance = std::numeric_limits<double>::infinity();
  std::uint32_t row = none;
  std::uint32_t place = none;  ///< In its tree, plus the search's offset.

  friend bool operator<(const Neighbour& a, const Neighbour& b) {
    // The bits of numbers that are not negative have their order. This form needs no branch.
    return std::bit_cast<Index>(a.squared_distance) <
           std::bit_cast<Index>(b.squared_distance) + Index{a.row < b.row};
  }
};

/// Merges some candidates into one point's nearest so far, by their distances in doubles.
class NeighbourPool {
 public:
  void start(std::span<const Neighbour> nearest) {
    pool_.assign(nearest.begin(), std::ranges::find(nearest, Neighbour::none, &Neighbour::row));
  }

  void offer(const double* query, const Points& points, Index place, Index offset) {
    pool_.push_back({squared_distance(query, points[place], points.dimensions), points.rows[place],
                     static_cast<std::uint32_t>(offset + place)});
  }

  void finish(std::span<Neighbour> nearest) const {
    if (pool_.size() > 32) {
      std::ranges::partial_sort_copy(pool_, nearest, std::less{});
      return;
    }
    // Counting the nearer ones costs less than the branches of a sort.
    for (const Neighbour& one : pool_) {
      std::size_t nearer = 0;
      for (const Neighbour& other : pool_) nearer += other < one ? 1 : 0;
      if (nearer < nearest.size()) nearest[nearer] = one;
    }
  }

 private:
  std::vector<Neighbour> pool_;
};

}  // namespace lodemill::detail
