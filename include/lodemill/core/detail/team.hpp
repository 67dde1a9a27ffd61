#pragma once

#include <atomic>
#include <exception>
#include <thread>

#include "lodemill/core/detail/thread_runtime.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Threads that run at the same time, and so may wait for each other. If one throws, the others
/// leave at their next wait, and `run` rethrows.
class Team {
 public:
  /// OpenMP may grant fewer than `wanted`, such as within a parallel region of the host program.
  explicit Team(int wanted) {
    fork_join(wanted, [&](int member, int members) {
      if (member == 0) size_ = members;
    });
  }

  [[nodiscard]] int size() const { return size_; }

  /// Runs `body(member)` on each thread. Member 0 is the calling thread.
  void run(const std::function<void(int)>& body) {
    arrived_ = 0;
    failed_ = false;
    std::exception_ptr failure;
    const auto work = [&](int member, int members) {
      try {
        if (members != size_) fail("OpenMP changed the number of threads; unset OMP_DYNAMIC");
        body(member);
      } catch (...) {
        if (!failed_.exchange(true)) failure = std::current_exception();
      }
    };
    fork_join(size_, std::cref(work));
    if (failure) std::rethrow_exception(failure);
  }

  /// Waits until `ready()`. It spins briefly, and then yields.
  template <class Ready>
  void wait_until(Ready ready) const {
    for (unsigned spins = 0; !ready(); ++spins) {
      if (failed_.load(std::memory_order_relaxed)) fail("another thread has failed");
      if (spins >= 2000) std::this_thread::yield();
    }
  }

  /// Waits until all threads of the team have reached the barrier.
  void barrier() {
    if (size_ == 1) return;
    const auto goal = (arrived_.fetch_add(1) / size_ + 1) * size_;
    wait_until([&] { return arrived_.load() >= goal; });
  }

 private:
  int size_ = 1;
  std::atomic<bool> failed_ = false;
  alignas(128) std::atomic<Index> arrived_ = 0;
};

}  // namespace lodemill::detail
