#pragma once

#include <cstdio>
#include <cstdlib>
#include <thread>

#include <mpi.h>

#include "lodemill/core/report.hpp"
#include "lodemill/parallel/detail/placement.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {

/// Runs MPI for as long as it lives, for a program that does not start MPI itself.
///
/// It asks for `MPI_THREAD_FUNNELED`, as a process with threads must. It keeps MPI's default error
/// handler, so a failure of MPI ends the whole job, and leaves no rank waiting. So does an
/// exception that destroys it on some ranks only: the job is aborted when such a rank exits, after
/// its `catch` has printed the message.
class Environment {
 public:
  Environment() {
    int provided = 0;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
      detail::fail("MPI does not start");
    static_cast<void>(MPI_Comm_dup(MPI_COMM_WORLD, &world_));
  }

  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment() {
    if (all_ranks_arrive()) {
      static_cast<void>(MPI_Comm_free(&world_));
      static_cast<void>(MPI_Finalize());
      return;
    }
    static_cast<void>(std::atexit([] {
      static_cast<void>(std::fflush(nullptr));
      static_cast<void>(MPI_Abort(MPI_COMM_WORLD, 1));
    }));
  }

 private:
  /// Whether all ranks reach a barrier. A rank that is throwing waits for three seconds, and any
  /// other for as long as it takes.
  [[nodiscard]] bool all_ranks_arrive() const {
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Ibarrier(world_, &request) != MPI_SUCCESS) return false;
    const bool throwing = std::uncaught_exceptions() > exceptions_;
    const double start = MPI_Wtime();
    int arrived = 0;
    while (MPI_Test(&request, &arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived == 0) {
      const double waited = MPI_Wtime() - start;
      if (throwing && waited > 3) break;
      if (waited > 0.01) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return arrived != 0;
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  int exceptions_ = std::uncaught_exceptions();
};

/// The settings of a `Context`.
struct ContextOptions {
  /// Threads per rank. With 0: `OMP_NUM_THREADS` if it is set, or else the CPUs that this rank
  /// may run on, within its control group's quota, divided among the ranks that share them.
  int threads = 0;
};

/// The ranks and threads that a collective call runs on. Copies share one private communicator, so
/// use a context and its copies from one thread at a time. It may outlive `MPI_Finalize`.
class Context {
 public:
  /// One process. Needs no `MPI_Init`.
  Context() : Context{ContextOptions{}} {}
  explicit Context(ContextOptions options) { initialize(options); }

  /// The ranks of an `MPI_Comm` or a `boost::mpi::communicator`, which is duplicated. Collective.
  explicit Context(MPI_Comm communicator, ContextOptions options = {}) : ranks_{communicator} {
    initialize(options);
  }

  [[nodiscard]] int rank() const { return ranks_.rank(); }
  [[nodiscard]] int size() const { return ranks_.size(); }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  /// The widest instruction set that all ranks have.
  [[nodiscard]] Instructions instructions() const { return instructions_; }

  /// The same context, with another storage for the large arrays of its ranks.
  [[nodiscard]] Context with_storage(const Storage& storage) const {
    Context copy = *this;
    copy.ranks_ = ranks_.with_storage(storage);
    return copy;
  }

  /// The lowest rank on this rank's host.
  [[nodiscard]] int host_leader() const { return host_.leader; }

  /// This rank's index among the ranks of its host, and their number.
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
  LODEMILL_API void initialize(ContextOptions options);

  Communicator ranks_;
  detail::HostShare host_;
  int threads_ = 1;
  Instructions instructions_ = {};
};

}  // namespace lodemill

#if !defined(LODEMILL_COMPILED) && !defined(LODEMILL_NO_BOOST_MPI)
#include <boost/mpi/communicator.hpp>  // It converts to the MPI_Comm that a Context takes.
#endif

#ifndef LODEMILL_COMPILED
#include "lodemill/parallel/detail/context_impl.hpp"
#endif
