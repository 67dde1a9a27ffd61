#pragma once

#include <sys/resource.h>

#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// This rank's share of the memory, or less if the process has a limit of its own, in bytes.
inline Index memory_share(const Context& context) {
  auto bytes = static_cast<rlim_t>(context.memory());
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<Index>(bytes);
}

/// Throws if `what` cannot fit. The system would grant the memory, and kill the job later.
inline void require_memory(const Context& context, double bytes, std::string_view what) {
  if (const Index share = memory_share(context); bytes > static_cast<double>(share))
    fail(what, " needs ", std::ceil(bytes / 1e8) / 10, " GB on each rank, where there are ",
         std::floor(static_cast<double>(share) / 1e8) / 10);
}

}  // namespace lodemill::detail
