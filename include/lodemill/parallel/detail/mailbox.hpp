#pragma once

#include <mpi.h>

#include <deque>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/parallel/communicator.hpp"
#include "lodemill/parallel/detail/requests.hpp"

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
      : ranks_{ranks}, goodbyes_{ranks, ranks.size()}, gone_(ranks.size()) {
    ranks.roll_call();
  }

  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  ~Mailbox() {
    finish_messages(ranks_, [&] {
      send({}, goodbyes_);
      while (departed_ < ranks_.size() - 1) {
        collect([](std::span<const T> /*letter*/) {});
        std::this_thread::yield();
      }
      goodbyes_.wait();
      for (auto& letter : sent_) letter.requests.wait();
    });
  }

  /// Sends a letter that is not empty.
  void post(std::vector<T> items) {
    if (ranks_.size() == 1) return;
    if (std::ssize(items) > ranks_.message_limit() / Index{sizeof(T)})
      fail("an update is too large for one message");
    sent_.emplace_back(std::move(items), ranks_);
    send(sent_.back().items, sent_.back().requests);
  }

  /// Calls `read(letter)` for each letter that has come.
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
        ++departed_;
      }
    }
    while (!sent_.empty() && sent_.front().requests.test()) sent_.pop_front();
  }

  /// Whether a rank has closed its mailbox, so that all its letters have been read.
  [[nodiscard]] bool gone(int rank) const { return gone_[rank]; }

 private:
  static constexpr int tag = 1;

  struct Letter {
    Letter(std::vector<T> content, const Communicator& ranks)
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
  std::deque<Letter> sent_;
  Requests goodbyes_;
  std::vector<T> received_;
  std::vector<bool> gone_;
  int departed_ = 0;
};

}  // namespace lodemill::detail
