#pragma once

#include <cfenv>

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

inline bool all_finite(std::span<const double> values) {
  std::size_t non_finite = 0;
  for (const double value : values)
    non_finite += std::size_t{!(std::abs(value) <= std::numeric_limits<double>::max())};
  return non_finite == 0;
}

/// While it lives, floating-point exceptions do not trap on this thread. Simulations often run with
/// traps, and the library computes with NaN and infinity on purpose. It then restores the host's
/// environment, flags included. Without traps it costs one read of a register.
class MaskedTraps {
 public:
  MaskedTraps() {
    if (!any_enabled()) [[likely]]
      return;
    masked_ = true;
    outer_ = std::exchange(host_, &saved_);
    std::feholdexcept(&saved_);
  }

  MaskedTraps(const MaskedTraps&) = delete;
  MaskedTraps& operator=(const MaskedTraps&) = delete;
  ~MaskedTraps() {
    if (!masked_) return;
    host_ = outer_;
    std::fesetenv(&saved_);
  }

 private:
  friend class HostTraps;

  static bool any_enabled() {
#ifdef __SSE2__
    // `fegetexcept` reads only the x87 unit, and a host may have unmasked only the vector unit's.
    constexpr unsigned all_masked = 0x1f80;
    return (__builtin_ia32_stmxcsr() & all_masked) != all_masked;
#else
    return fegetexcept() > 0;
#endif
  }

  static inline thread_local const std::fenv_t* host_ = nullptr;
  bool masked_ = false;
  const std::fenv_t* outer_ = nullptr;
  std::fenv_t saved_;
};

/// Undoes a `MaskedTraps` while it lives: to call the host's code, and to start threads, which
/// inherit the environment and may serve the host later.
class HostTraps {
 public:
  HostTraps() {
    if (MaskedTraps::host_ == nullptr) return;
    std::fegetenv(&masked_);
    std::fesetenv(MaskedTraps::host_);
  }

  HostTraps(const HostTraps&) = delete;
  HostTraps& operator=(const HostTraps&) = delete;
  ~HostTraps() {
    if (MaskedTraps::host_ != nullptr) std::fesetenv(&masked_);
  }

 private:
  std::fenv_t masked_;
};

}  // namespace lodemill::detail
