#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>

#include "lodemill/core/detail/thread_runtime.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/parallel/communicator.hpp"
#include "lodemill/parallel/detail/host_share.hpp"
#include "lodemill/parallel/environment.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {

struct ContextOptions {
  /// Threads a rank. With 0: `OMP_NUM_THREADS` if it is set, or else the processors that this rank
  /// may run on, within its control group's quota, divided among the ranks that share them.
  int threads = 0;
};

/// The ranks and threads that a collective call runs on. Copies share one private communicator, so
/// use a context and its copies from one thread at a time. It may outlive `MPI_Finalize`.
class Context {
 public:
  /// One process. Needs no `MPI_Init`.
  Context() : Context{ContextOptions{}} {}
  explicit Context(ContextOptions options) { settle(options); }

  /// The ranks of an `MPI_Comm` or a `boost::mpi::communicator`, which is duplicated. Collective.
  explicit Context(MPI_Comm communicator, ContextOptions options = {}) : ranks_{communicator} {
    settle(options);
  }

  [[nodiscard]] int rank() const { return ranks_.rank(); }
  [[nodiscard]] int size() const { return ranks_.size(); }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  /// The lowest rank on this rank's host.
  [[nodiscard]] int host_leader() const { return host_.leader; }

  /// This rank's place among those of its host, and how many they are.
  [[nodiscard]] int host_rank() const { return host_.rank; }
  [[nodiscard]] int host_size() const { return host_.size; }

  /// This rank's share of the bytes of memory that its host and its control groups allow.
  [[nodiscard]] Index memory() const { return static_cast<Index>(host_.bytes); }

  /// Runs `body` on every rank. If it throws on one, all throw the same `Error`. Collective.
  template <class Body>
  decltype(auto) collectively(Body&& body) const {
    return ranks_.collectively(std::forward<Body>(body));
  }

 private:
  void settle(ContextOptions options) {
    const detail::MaskedTraps masked;
    collectively([&] {
      if (options.threads < 0 || options.threads > max_threads) {
        detail::fail("threads must be from 1 to ", max_threads, ", or 0 for the default");
      }
      host_ = detail::share_of_host(ranks_, detail::control_groups());
      threads_ = thread_count(options.threads);
    });
  }

  [[nodiscard]] int thread_count(int wanted) const {
    const detail::ThreadRuntime& runtime = detail::thread_runtime;
    if (runtime.fork == nullptr) return 1;
    if (wanted > 0) return wanted;
    if (std::getenv("OMP_NUM_THREADS") != nullptr) return runtime.default_threads();
    const int own = runtime.processors() / host_.overlapping;
    return std::clamp(static_cast<int>(std::min<double>(own, host_.processors)), 1,
                      runtime.default_threads());
  }

  static constexpr int max_threads = 1024;

  Communicator ranks_;
  detail::HostShare host_;
  int threads_ = 1;
};

}  // namespace lodemill
