#pragma once

#include <sched.h>
#include <unistd.h>

#include "lodemill/core/detail/control_groups.hpp"
#include "lodemill/core/detail/thread_runtime.hpp"
#include "lodemill/parallel/detail/placement.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// This rank's share of its host, given its control `groups`. Collective.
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

/// See `ContextOptions::threads`.
inline int thread_count(int wanted, const HostShare& host) {
  constexpr int most = 1024;
  if (wanted < 0 || wanted > most)
    fail("threads must be from 1 to ", most, ", or 0 for the default");
  if (thread_runtime.fork == nullptr) return 1;
  if (wanted > 0) return wanted;
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return thread_runtime.default_threads();
  const int own = thread_runtime.processors() / host.overlapping;
  return std::clamp(static_cast<int>(std::min<double>(own, host.processors)), 1,
                    thread_runtime.default_threads());
}

}  // namespace lodemill::detail
