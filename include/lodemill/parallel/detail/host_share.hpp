#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/detail/control_groups.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// A rank's place on its host, and its even share of what it has in common with other ranks there.
struct HostShare {
  int leader = 0;           ///< The lowest rank on the host.
  int rank = 0;             ///< This rank's place among the host's.
  int size = 0;             ///< The ranks on the host.
  int overlapping = 0;      ///< Those that may run on one of this rank's processors, with itself.
  double bytes = HUGE_VAL;  ///< Of the host's memory, or of a control group's.
  double processors = HUGE_VAL;  ///< Of a control group's processor time.
};

/// `groups` are this rank's control groups. Collective.
inline HostShare share_of_host(const Communicator& ranks, std::vector<GroupLimits> groups) {
  struct Placement {
    int leader;
    std::array<unsigned char, 128> affinity;
  };
  Placement own{ranks.host_leader(), {}};
  own.affinity.fill(0xff);
  sched_getaffinity(0, own.affinity.size(), reinterpret_cast<cpu_set_t*>(own.affinity.data()));
  groups.push_back({.bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))});

  const auto placements = all_gather(ranks, std::span{&own, 1});
  const auto all_groups = all_gather(ranks, groups);
  HostShare share{.leader = own.leader};
  std::vector<double> members(groups.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const Placement& other = placements[rank].front();
    if (other.leader != own.leader) continue;
    ++share.size;
    share.rank += int{rank < ranks.rank()};
    share.overlapping += int{!std::ranges::equal(
        own.affinity, other.affinity, [](unsigned a, unsigned b) { return (a & b) == 0; })};
    for (std::size_t i = 0; i < groups.size(); ++i)
      members[i] += std::ranges::count(all_groups[rank], groups[i].group, &GroupLimits::group) > 0;
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    share.bytes = std::min(share.bytes, groups[i].bytes / members[i]);
    share.processors = std::min(share.processors, groups[i].processors / members[i]);
  }
  return share;
}

}  // namespace lodemill::detail
