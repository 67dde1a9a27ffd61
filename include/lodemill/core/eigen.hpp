#pragma once

#include "lodemill/core/detail/intrinsics.hpp"
// The one place that includes Eigen, which must come after the intrinsics.
#include <Eigen/Core>
#include <Eigen/SparseCore>
