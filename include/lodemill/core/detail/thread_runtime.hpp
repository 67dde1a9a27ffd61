#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include "lodemill/core/detail/floating_point.hpp"

namespace lodemill::detail {

/// Runs on each thread of a team, with the thread's number and the team's size. It must not throw.
using TeamBody = std::function<void(int member, int members)>;

/// The threading back end. Without OpenMP there is only the calling thread.
///
/// A program may mix units that are compiled with and without OpenMP, and the linker keeps any one
/// copy of an inline function. So no function's text depends on `_OPENMP`; a unit that has it
/// installs it here when the program starts.
struct ThreadRuntime {
  void (*fork)(int threads, const TeamBody& body) = nullptr;
  int (*processors)() = nullptr;
  int (*default_threads)() = nullptr;
};

inline constinit ThreadRuntime thread_runtime;

#ifdef _OPENMP
inline void fork_with_openmp(int threads, const TeamBody& body) {
#pragma omp parallel num_threads(threads)
  {
    const MaskedTraps masked;
    body(omp_get_thread_num(), omp_get_num_threads());
  }
}

inline const ThreadRuntime& openmp_runtime =
    thread_runtime = {fork_with_openmp, omp_get_num_procs, omp_get_max_threads};
#endif

/// The highest instruction set that this thread may use, as a number. See `InstructionScope`.
[[gnu::tls_model("initial-exec")]] inline thread_local int instruction_cap = 127;

/// Runs `body` on up to `threads` threads at once, of which the calling thread is member 0.
inline void fork_join(int threads, const TeamBody& body) {
  if (threads <= 1 || thread_runtime.fork == nullptr) return body(0, 1);
  const HostTraps for_new_threads;
  thread_runtime.fork(threads, [&body, cap = instruction_cap](int member, int members) {
    const int outer = std::exchange(instruction_cap, cap);
    body(member, members);
    instruction_cap = outer;
  });
}

}  // namespace lodemill::detail
