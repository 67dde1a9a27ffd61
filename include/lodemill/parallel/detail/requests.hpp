#pragma once

#include <mpi.h>

#include "lodemill/parallel/communicator.hpp"

namespace lodemill::detail {

/// Non-blocking messages that are waited for together. Those that an `MpiError` leaves pending are
/// cancelled, since their buffers are about to be freed.
class Requests {
 public:
  /// Allocates room for `capacity` messages.
  Requests(const Communicator& ranks, Index capacity) : ranks_{ranks} {
    requests_.reserve(capacity);
  }

  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests() {
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL && MPI_Cancel(&request) == MPI_SUCCESS)
        static_cast<void>(MPI_Request_free(&request));
    }
  }

  [[nodiscard]] bool empty() const { return requests_.empty(); }

  template <class T>
  void send(std::span<T> values, int target, int tag) {
    ranks_.check(MPI_Isend(values.data(), static_cast<int>(values.size_bytes()), MPI_BYTE, target,
                           tag, ranks_.mpi(), &requests_.emplace_back(MPI_REQUEST_NULL)),
                 "MPI_Isend");
  }

  template <class T>
  void receive(std::span<T> values, int source, int tag) {
    ranks_.check(MPI_Irecv(values.data(), static_cast<int>(values.size_bytes()), MPI_BYTE, source,
                           tag, ranks_.mpi(), &requests_.emplace_back(MPI_REQUEST_NULL)),
                 "MPI_Irecv");
  }

  /// Whether all messages are complete, which leaves it empty.
  bool test() {
    int complete = 0;
    ranks_.check(MPI_Testall(count(), requests_.data(), &complete, MPI_STATUSES_IGNORE),
                 "MPI_Testall");
    if (complete != 0) requests_.clear();
    return complete != 0;
  }

  void wait() {
    if (empty()) return;
    ranks_.check(MPI_Waitall(count(), requests_.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
    requests_.clear();
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(requests_.size()); }

  const Communicator& ranks_;
  std::vector<MPI_Request> requests_;
};

/// Runs the last messages of a destructor, unless MPI has failed. If it fails now, the job's next
/// collective throws that.
template <class Finish>
void finish_messages(const Communicator& ranks, Finish finish) noexcept {
  if (ranks.size() == 1) return;
  try {
    ranks.require_working();
    finish();
  } catch (const MpiError&) {
    return;
  }
}

}  // namespace lodemill::detail
