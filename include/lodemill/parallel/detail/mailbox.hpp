#pragma once

#include <mpi.h>

#include <deque>
#include <thread>

#include "lodemill/parallel/detail/requests.hpp"

namespace lodemill::detail {

/// Non-blocking broadcasts from each rank to all others. One rank's messages arrive in order.
///
/// All ranks open a mailbox together. Its destructor sends an empty message, and receives until
/// it has one from every rank. So none is left pending, and a rank that throws blocks nobody.
template <class T>
class Mailbox {
 public:
  /// Collective.
  explicit Mailbox(const Communicator& ranks)
      : ranks_{ranks}, closing_{ranks, ranks.size()}, gone_(ranks.size()) {
    ranks.check_peers();
  }

  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  ~Mailbox() {
    finish_messages(ranks_, [&] {
      send({}, closing_);
      while (closed_ < ranks_.size() - 1) {
        collect([](std::span<const T> /*message*/) {});
        std::this_thread::yield();
      }
      closing_.wait();
      for (auto& message : sent_) message.requests.wait();
    });
  }

  /// Sends `items`, which must not be empty, to all other ranks.
  void post(std::vector<T> items) {
    if (ranks_.size() == 1) return;
    if (std::ssize(items) > ranks_.message_limit() / Index{sizeof(T)})
      fail("an update is too large for one message");
    sent_.emplace_back(std::move(items), ranks_);
    send(sent_.back().items, sent_.back().requests);
  }

  /// Calls `read(message)` for each message that has arrived.
  template <class Read>
  void collect(Read read) {
    for (int waiting = ranks_.size() > 1 ? 1 : 0; waiting != 0;) {
      MPI_Status status;
      ranks_.check(MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks_.mpi(), &waiting, &status), "MPI_Iprobe");
      if (waiting == 0) break;
      int bytes = 0;
      ranks_.check(MPI_Get_count(&status, MPI_BYTE, &bytes), "MPI_Get_count");
      received_.resize(bytes / sizeof(T));
      ranks_.check(MPI_Recv(received_.data(), bytes, MPI_BYTE, status.MPI_SOURCE, tag, ranks_.mpi(),
                            MPI_STATUS_IGNORE),
                   "MPI_Recv");
      if (bytes > 0) {
        read(std::span<const T>{received_});
      } else {
        gone_[status.MPI_SOURCE] = true;
        ++closed_;
      }
    }
    while (!sent_.empty() && sent_.front().requests.test()) sent_.pop_front();
  }

  /// Whether a rank has closed its mailbox, so that all its messages have been read.
  [[nodiscard]] bool gone(int rank) const { return gone_[rank]; }

 private:
  static constexpr int tag = 1;

  struct Message {
    Message(std::vector<T> content, const Communicator& ranks)
        : items{std::move(content)}, requests{ranks, ranks.size()} {}
    std::vector<T> items;
    Requests requests;
  };

  void send(std::span<const T> items, Requests& requests) const {
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (rank != ranks_.rank()) requests.send(items, rank, tag);
    }
  }

  const Communicator& ranks_;
  std::deque<Message> sent_;
  Requests closing_;
  std::vector<T> received_;
  std::vector<bool> gone_;
  int closed_ = 0;
};

}  // namespace lodemill::detail
