#pragma once

#include "lodemill/cluster/model.hpp"

namespace lodemill {

/// An SVG picture of the points of `sketch` by cluster, with their edges, over the density. Points
/// outside the density's bounds are left out. Clusters carry their numbers where there is room: all
/// of up to 64, and else the 25 largest. The legend says how many it does not list.
LODEMILL_API std::string plot(const ClusterModel& model, const Sketch& sketch);

/// An SVG picture of the model's representative points, in its first two features.
LODEMILL_API std::string plot(const ClusterModel& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/cluster_impl.hpp"
#endif
