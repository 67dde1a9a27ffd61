#pragma once

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/kernels/detail/instructions.hpp"

namespace lodemill::detail {

/// A neighbour of a query point. Ties in distance go to the lower row.
struct Neighbour {
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::uint32_t reserved = none - 2048;  ///< No point has a row from here on.

  double squared_distance = std::numeric_limits<double>::infinity();
  std::uint32_t row = none;
  std::uint32_t index = none;  ///< Position in its tree, plus the search's offset.

  friend bool operator<(const Neighbour& a, const Neighbour& b) {
    // Non-negative doubles order as their bit patterns do. This form needs no branch.
    return std::bit_cast<Index>(a.squared_distance) <
           std::bit_cast<Index>(b.squared_distance) + Index{a.row < b.row};
  }
};

/// Merges candidates into one query's nearest neighbours so far, by their distances in doubles.
class NeighbourPool {
 public:
  void start(std::span<const Neighbour> nearest) {
    pool_.assign(nearest.begin(), std::ranges::find(nearest, Neighbour::none, &Neighbour::row));
  }

  void offer(const double* query, const Points& points, Index index, Index offset) {
    pool_.push_back({squared_distance(query, points[index], points.dimensions), points.rows[index],
                     static_cast<std::uint32_t>(offset + index)});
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

#define LODEMILL_KERNELS "lodemill/cluster/detail/nearest.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

/// Updates `found`, the nearest neighbours so far of each point in some `leaves` of `queries`, with
/// the points of `tree`.
inline void find_nearest(const KdTree& queries, Range leaves, const KdTree& tree, Index offset,
                         std::span<Neighbour> found, int threads) {
  if (found.empty()) return;
  const Index count = std::ssize(found) / queries.points_in(leaves).size();
  parallel_for(threads, leaves.size(), [&](Index i, int /*thread*/) {
    LODEMILL_KERNEL(search_leaf)
    (queries, leaves.begin + i, tree, offset, count, found.data() + i * KdTree::leaf * count, 0,
     {0, tree.leaves()});
  });
}

}  // namespace lodemill::detail
