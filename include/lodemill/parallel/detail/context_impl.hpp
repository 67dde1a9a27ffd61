#pragma once

#include "lodemill/kernels/detail/dispatch.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/detail/host_share.hpp"

namespace lodemill {

LODEMILL_API void Context::initialize(ContextOptions options) {
  const detail::MaskedTraps masked;
  collectively([&] {
    host_ = detail::share_of_host(ranks_, detail::control_groups());
    threads_ = detail::thread_count(options.threads, host_);
    instructions_ = static_cast<Instructions>(
        all_reduce<Minimum>(ranks_, static_cast<int>(detail::instructions())));
  });
}

}  // namespace lodemill
