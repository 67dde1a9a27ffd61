#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "lodemill/core/detail/thread_runtime.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// Runs `body(task, thread)` for each task from 0 to `tasks`, on up to `threads` threads that take
/// the tasks in rising order. `thread` is below `threads`, and serves to pick scratch space.
///
/// If tasks throw, the exception of the lowest-numbered one is rethrown, as in a serial loop.
inline void parallel_for(int threads, Index tasks, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next_task = 0;

  std::mutex failure_lock;
  std::exception_ptr failure;
  Index failed_task = tasks;

  const auto work = [&](int thread, int /*threads*/) {
    for (Index task = next_task++; task < tasks; task = next_task++) {
      try {
        body(task, thread);
      } catch (...) {
        next_task = tasks;
        const std::scoped_lock lock{failure_lock};
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
  };

  detail::fork_join(tasks > 1 ? threads : 1, std::cref(work));
  if (failure) std::rethrow_exception(failure);
}

/// Runs `body(range)` over consecutive ranges of `grain` numbers that cover 0 to `size`.
inline void parallel_ranges(int threads, Index size, Index grain,
                            const std::function<void(Range)>& body) {
  if (size <= grain) return size > 0 ? body({0, size}) : void();
  const auto each = [&](Index task, int /*thread*/) {
    body({task * grain, std::min(size, (task + 1) * grain)});
  };
  parallel_for(threads, ceil_div(size, grain), std::cref(each));
}

/// One thread's state, aligned to avoid false sharing.
template <class State>
struct alignas(128) PerThread : State {};

}  // namespace lodemill
