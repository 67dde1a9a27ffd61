#pragma once

#include <mpi.h>

#include <thread>

#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {

/// A range of the work items of rank `home`, which numbers its own from 0.
struct Packet {
  int home = 0;
  Range items = {};
};

/// Work stealing between ranks: balances items that any rank can process.
///
///     Packets packets{ranks, own_items, 1000};
///     while (const auto some = packets.next(100)) work_on(some->home, some->items);
///
/// Each rank starts on its own items, from the front. Before it runs out it asks another for a
/// packet from the back of that one's. So there is no master, and little moves between equal ranks.
/// A rank answers in `next`, which it should call every few milliseconds. Messages are two-sided,
/// since a one-sided counter waits for its target over TCP.
///
/// The destructor serves requests until all ranks have finished, so one that throws leaves nobody
/// waiting. Call no collective while a `Packets` lives.
class Packets {
 public:
  /// This rank asks for `packet_size` items at a time, or with 0 for none. Collective.
  Packets(const Communicator& ranks, Index own_items, Index packet_size)
      : ranks_{ranks},
        own_{0, own_items},
        packet_size_{packet_size},
        reserve_{std::min(packet_size / 2, own_items / 8)},
        asked_{packet_size > 0 ? 1 : ranks.size()} {
    ranks.check_peers();
  }

  Packets(const Packets&) = delete;
  Packets& operator=(const Packets&) = delete;

  ~Packets() {
    detail::finish_messages(ranks_, [&] {
      own_ = {};
      packet_size_ = 0;
      while (!request_.empty()) wait_a_little();
      MPI_Request barrier = MPI_REQUEST_NULL;
      ranks_.check(MPI_Ibarrier(ranks_.mpi(), &barrier), "MPI_Ibarrier");
      for (int all_done = 0; all_done == 0;) {
        wait_a_little();
        ranks_.check(MPI_Test(&barrier, &all_done, MPI_STATUS_IGNORE), "MPI_Test");
      }
    });
  }

  /// Up to `most` items to do now, or nothing when no rank has any left to give.
  std::optional<Packet> next(Index most) {
    for (poll(); own_.empty() && held_ == 0; wait_a_little()) {
      if (request_.empty() && asked_ == ranks_.size()) return {};
    }
    const bool own = !own_.empty();
    Range& items = own ? own_ : taken_[0].items;
    const Packet packet{own ? ranks_.rank() : taken_[0].home,
                        {items.begin, items.begin + std::clamp<Index>(most, 1, items.size())}};
    items.begin = packet.items.end;
    if (!own) held_ -= packet.items.size();
    if (!own && items.empty()) taken_[0] = std::exchange(taken_[1], {});
    poll();
    return packet;
  }

  /// Serves requests for work, and sends one if running low. Only the constructing thread acts.
  void poll() {
    if (ranks_.size() == 1 || std::this_thread::get_id() != thread_) return;
    serve_requests();
    if (!request_.empty() && request_.test()) {
      taken_[held_ > 0 ? 1 : 0] = {victim(), received_};
      held_ += received_.size();
      if (received_.empty()) ++asked_;
    }
    const bool runs_low = own_.size() + held_ <= reserve_ && taken_[1].items.empty();
    if (runs_low && packet_size_ > 0 && request_.empty() && asked_ < ranks_.size()) {
      wanted_ = packet_size_;
      request_.receive(std::span{&received_, 1}, victim(), reply_tag);
      request_.send(std::span{&wanted_, 1}, victim(), request_tag);
    }
  }

 private:
  static constexpr int request_tag = 2;
  static constexpr int reply_tag = 3;

  [[nodiscard]] int victim() const { return (ranks_.rank() + asked_) % ranks_.size(); }

  void wait_a_little() {
    std::this_thread::yield();
    poll();
  }

  /// A rank gives no more than half of what it has left, so packets shrink towards the end. The
  /// asker has posted its receive, so the send returns at once.
  void serve_requests() {
    // A probe may only make progress on an arrived message, and report it at the next call.
    for (int misses = 0; misses < 2;) {
      int waiting = 0;
      MPI_Status status;
      ranks_.check(MPI_Iprobe(MPI_ANY_SOURCE, request_tag, ranks_.mpi(), &waiting, &status),
                   "MPI_Iprobe");
      misses += 1 - waiting;
      if (waiting == 0) continue;
      Index wanted = 0;
      ranks_.check(MPI_Recv(&wanted, sizeof wanted, MPI_BYTE, status.MPI_SOURCE, request_tag,
                            ranks_.mpi(), MPI_STATUS_IGNORE),
                   "MPI_Recv");
      const Range given{own_.end - std::min(wanted, ceil_div(own_.size(), 2)), own_.end};
      own_.end = given.begin;
      ranks_.check(
          MPI_Send(&given, sizeof given, MPI_BYTE, status.MPI_SOURCE, reply_tag, ranks_.mpi()),
          "MPI_Send");
    }
  }

  const Communicator& ranks_;
  std::thread::id thread_ = std::this_thread::get_id();
  Range own_;
  Index packet_size_;
  Index reserve_;  // Steals with this many items left; any earlier, slow ranks would steal too.
  int asked_;      // The offset of the rank to ask next; those before it have no work left.
  std::array<Packet, 2> taken_{};  // The current stolen packet, and the next.
  Index held_ = 0;                 // The number of items in `taken_`.
  Index wanted_ = 0;
  Range received_;
  detail::Requests request_{ranks_, 2};  // Sends `wanted_`, and receives the answer.
};

/// The granularity of `in_packets`, in items.
struct Granularity {
  Index packet = 0;  ///< The items to steal at a time. With 0, no work is stolen.
  Index block = 0;   ///< The items to process between two polls; by default a packet.
};

/// The results of this rank's items, `each` values per item, whichever rank computed them.
/// `work(packet, results)` fills in those of a packet. Collective.
template <class T, class Work>
Buffer<T> in_packets(const Communicator& ranks, Index own_items, Index each, Granularity pace,
                     Work work) {
  Buffer<T> own(own_items * each);
  std::vector<std::vector<Range>> places(ranks.size());
  std::vector<Buffer<T>> foreign(ranks.size());
  {
    Packets packets{ranks, own_items, pace.packet};
    const Index block = pace.block > 0 ? pace.block : pace.packet;
    while (const auto some =
               packets.next(ranks.size() > 1 && pace.packet > 0 ? block : own_items)) {
      const auto [home, items] = *some;
      if (home != ranks.rank()) {
        places[home].push_back(items);
        foreign[home].resize(foreign[home].size() + items.size() * each);
      }
      work(*some, home == ranks.rank()
                      ? std::span{own}.subspan(items.begin * each, items.size() * each)
                      : std::span{foreign[home]}.last(items.size() * each));
    }
  }
  RaggedArray<Range> done;
  RaggedArray<T> results;
  all_to_all(ranks, places, done);
  all_to_all(ranks, foreign, results);
  auto next = results.all().begin();
  for (const Range items : done.all())
    next = std::ranges::copy_n(next, items.size() * each, own.begin() + items.begin * each).in;
  return own;
}

}  // namespace lodemill
