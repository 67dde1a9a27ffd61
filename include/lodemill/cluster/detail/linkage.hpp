#pragma once

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/cluster/detail/periods.hpp"

namespace lodemill::detail {

/// The parameters of DBSCAN.
struct LinkageRule {
  double radius;
  Index min_points;
  Periods periods;
};

/// DBSCAN's result for the points on one rank.
struct Linkage {
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  Buffer<std::uint32_t> sets;  ///< Each point's group, below the number of points, or `none`.
  Buffer<char> core;           ///< Whether each point is a core point.
};

/// Whether the core point `one`, at the squared distance `near`, has a better claim to a border
/// point than `other` at `far`. Ties go by coordinates, so that the order of the rows plays no
/// part.
inline bool has_better_claim(double near, const double* one, double far, const double* other,
                             Index dimensions) {
  return near < far || (near == far && std::lexicographical_compare(one, one + dimensions, other,
                                                                    other + dimensions));
}

}  // namespace lodemill::detail
