#pragma once

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

/// A rank's position on its host, and its even share of the host's memory and CPUs.
struct HostShare {
  int leader = 0;                ///< The lowest rank on the host.
  int rank = 0;                  ///< This rank's index among the ranks on the host.
  int size = 0;                  ///< The number of ranks on the host.
  int overlapping = 0;           ///< The ranks that share a CPU with this one, including itself.
  double bytes = HUGE_VAL;       ///< Its share of the host's or a control group's memory.
  double processors = HUGE_VAL;  ///< Its share of a control group's CPU quota.
};

}  // namespace lodemill::detail
