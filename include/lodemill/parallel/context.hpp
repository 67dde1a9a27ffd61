#pragma once

#include <mpi.h>
#include <sched.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include "lodemill/core/error.hpp"
#include "lodemill/parallel/communicator.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {

struct ContextOptions {
  /// Threads a rank. With 0: `OMP_NUM_THREADS` if it is set, or else the processors that this rank
  /// may run on, divided by the ranks of its host that may run on them too.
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
  [[nodiscard]] int host_leader() const { return host_leader_; }

  /// This rank's place among those of its host, and how many they are.
  [[nodiscard]] int host_rank() const { return host_rank_; }
  [[nodiscard]] int host_size() const { return host_size_; }

  /// Runs `body` on every rank. If it throws on one, all throw the same `Error`. Collective.
  template <class Body>
  decltype(auto) collectively(Body&& body) const {
    return ranks_.collectively(std::forward<Body>(body));
  }

 private:
  /// Where a rank runs: its host, by the lowest rank there, and its processors.
  struct Seat {
    int host = 0;
    std::array<unsigned char, 128> processors = {};

    [[nodiscard]] bool overlaps(const Seat& other) const {
      return host == other.host &&
             !std::ranges::equal(processors, other.processors, [](unsigned mine, unsigned theirs) {
               return (mine & theirs) == 0;
             });
    }
  };

  void settle(ContextOptions options) {
    if (size() > 1) {
      MPI_Comm host = MPI_COMM_NULL;
      MPI_Comm_split_type(ranks_.mpi(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
      MPI_Comm_rank(host, &host_rank_);
      MPI_Comm_size(host, &host_size_);
      host_leader_ =
          boost::mpi::all_reduce({host, boost::mpi::comm_take_ownership}, rank(), Minimum<int>{});
    }
    collectively([&] {
      if (options.threads < 0 || options.threads > max_threads) {
        detail::fail("threads must be from 1 to ", max_threads, ", or 0 for the default");
      }
      const auto own = seat();
      const auto seats = all_gather(ranks_, std::span{&own, 1});
      const auto sharers = std::ranges::count_if(
          seats.all(), [&](const Seat& other) { return own.overlaps(other); });
      threads_ = thread_count(options.threads, static_cast<int>(sharers));
    });
  }

  [[nodiscard]] Seat seat() const {
    Seat own{.host = host_leader_};
    own.processors.fill(0xff);
#ifdef __linux__
    sched_getaffinity(0, own.processors.size(),
                      reinterpret_cast<cpu_set_t*>(own.processors.data()));
#endif
    return own;
  }

  static int thread_count([[maybe_unused]] int wanted, [[maybe_unused]] int sharers) {
#ifdef _OPENMP
    if (wanted > 0) return wanted;
    if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
    return std::clamp(omp_get_num_procs() / sharers, 1, omp_get_max_threads());
#else
    return 1;
#endif
  }

  static constexpr int max_threads = 1024;

  Communicator ranks_;
  int host_leader_ = 0;
  int host_rank_ = 0;
  int host_size_ = 1;
  int threads_ = 1;
};

}  // namespace lodemill
