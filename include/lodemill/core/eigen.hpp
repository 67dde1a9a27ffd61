#pragma once

// The one place that includes Eigen. With AVX-512, GCC 12 gives false warnings about its
// intrinsics, even from a system folder.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <Eigen/Core>
#include <Eigen/SparseCore>

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
