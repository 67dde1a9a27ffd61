#pragma once

#include <mpi.h>

#include <deque>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/parallel/communicator.hpp"

namespace lodemill::detail {

/// Letters from each rank to all others, with no waiting. Those of one rank arrive in order.
///
/// All ranks open a mailbox together. Its destructor says goodbye to the others, and reads on until
/// they all have. So no message is left behind, and a rank that has thrown leaves nobody waiting.
template <class T>
class Mailbox {
 public:
  /// Collective.
  explicit Mailbox(const Communicator& ranks)
      : ranks_{ranks}, goodbyes_(ranks.size(), MPI_REQUEST_NULL), gone_(ranks.size()) {
    ranks.roll_call();
  }

  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  ~Mailbox() {
    if (ranks_.size() == 1) return;
    send(std::span<const T>{}, goodbyes_);
    while (departed_ < ranks_.size() - 1) {
      collect([](std::span<const T> /*letter*/) {});
      std::this_thread::yield();
    }
    MPI_Waitall(ranks_.size(), goodbyes_.data(), MPI_STATUSES_IGNORE);
    for (auto& letter : sent_)
      MPI_Waitall(ranks_.size(), letter.requests.data(), MPI_STATUSES_IGNORE);
  }

  /// Sends a letter that is not empty.
  void post(std::vector<T> items) {
    if (ranks_.size() == 1) return;
    if (std::ssize(items) > ranks_.message_limit() / Index{sizeof(T)})
      fail("an update is too large for one message");
    sent_.push_back({std::move(items), std::vector<MPI_Request>(ranks_.size(), MPI_REQUEST_NULL)});
    send(sent_.back().items, sent_.back().requests);
  }

  /// Calls `read(letter)` for each letter that has come.
  template <class Read>
  void collect(Read read) {
    for (int waiting = ranks_.size() > 1 ? 1 : 0; waiting != 0;) {
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks_.mpi(), &waiting, &status);
      if (waiting == 0) break;
      int bytes = 0;
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      received_.resize(bytes / sizeof(T));
      MPI_Recv(received_.data(), bytes, MPI_BYTE, status.MPI_SOURCE, tag, ranks_.mpi(),
               MPI_STATUS_IGNORE);
      if (bytes > 0) {
        read(std::span<const T>{received_});
      } else {
        gone_[status.MPI_SOURCE] = true;
        ++departed_;
      }
    }
    for (int done = 1; done != 0 && !sent_.empty();) {
      MPI_Testall(ranks_.size(), sent_.front().requests.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0) sent_.pop_front();
    }
  }

  /// Whether a rank has closed its mailbox, so that all its letters have been read.
  [[nodiscard]] bool gone(int rank) const { return gone_[rank]; }

 private:
  static constexpr int tag = 1;

  struct Letter {
    std::vector<T> items;
    std::vector<MPI_Request> requests;
  };

  void send(std::span<const T> items, std::vector<MPI_Request>& requests) const {
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (rank == ranks_.rank()) continue;
      MPI_Isend(items.data(), static_cast<int>(items.size_bytes()), MPI_BYTE, rank, tag,
                ranks_.mpi(), &requests[rank]);
    }
  }

  const Communicator& ranks_;
  std::deque<Letter> sent_;
  std::vector<MPI_Request> goodbyes_;
  std::vector<T> received_;
  std::vector<bool> gone_;
  int departed_ = 0;
};

}  // namespace lodemill::detail
