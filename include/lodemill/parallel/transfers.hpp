#pragma once

#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/parallel/communicator.hpp"
#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill {

/// One run of values for each rank, stored back to back.
template <class T>
  requires std::is_trivially_copyable_v<T>
class RaggedArray {
 public:
  /// Lays out gathered of the given sizes, with values yet to be written. Keeps its memory.
  void resize(std::span<const Index> sizes) {
    starts_.assign(sizes.size() + 1, 0);
    std::inclusive_scan(sizes.begin(), sizes.end(), starts_.begin() + 1);
    detail::room_for(values_, starts_.back());
  }

  [[nodiscard]] int count() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] Index start(int rank) const { return starts_[rank]; }
  [[nodiscard]] std::span<T> all() { return std::span{values_}.first(starts_.back()); }
  [[nodiscard]] std::span<const T> all() const { return std::span{values_}.first(starts_.back()); }
  std::span<T> operator[](int rank) { return all().subspan(start(rank), size(rank)); }
  std::span<const T> operator[](int rank) const { return all().subspan(start(rank), size(rank)); }

  [[nodiscard]] std::vector<Index> sizes() const {
    std::vector<Index> result(count());
    for (int rank = 0; rank < count(); ++rank) result[rank] = size(rank);
    return result;
  }

  /// All values, without a copy.
  Buffer<T> take() && {
    values_.resize(starts_.back());
    return std::move(values_);
  }

  /// A view of each parcel.
  [[nodiscard]] std::vector<std::span<const T>> views() const {
    std::vector<std::span<const T>> result(count());
    for (int rank = 0; rank < count(); ++rank) result[rank] = (*this)[rank];
    return result;
  }

 private:
  [[nodiscard]] Index size(int rank) const { return starts_[rank + 1] - starts_[rank]; }

  Buffer<T> values_;
  std::vector<Index> starts_ = {0};
};

namespace detail {

template <class T>
auto chars_of(std::span<T> values) {
  using Char = std::conditional_t<std::is_const_v<T>, const char, char>;
  return std::span{reinterpret_cast<Char*>(values.data()), values.size_bytes()};
}

inline void broadcast_chars(const Communicator& ranks, std::span<char> chars, int root) {
  in_messages(ranks, chars, [&](void* data, int count) {
    ranks.check(MPI_Bcast(data, count, MPI_BYTE, root, ranks.mpi()), "MPI_Bcast");
  });
}

/// Every rank's `size`. Collective.
inline std::vector<Index> all_sizes(const Communicator& ranks, Index size) {
  std::vector<Index> sizes(ranks.size(), size);
  if (ranks.size() == 1) return sizes;
  ranks.roll_call();
  ranks.check(MPI_Allgather(&size, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, ranks.mpi()),
              "MPI_Allgather");
  return sizes;
}

/// Removes the first message from `chars`, and returns it.
template <class Char>
std::span<Char> take_message(const Communicator& ranks, std::span<Char>& chars) {
  const auto message = chars.first(std::min(std::ssize(chars), ranks.message_limit()));
  chars = chars.subspan(message.size());
  return message;
}

/// MPI_Alltoallv has `int` offsets, so large exchanges need plain messages anyway. Staged ones go a
/// pair at a time, through the two halves of the buffer.
inline void exchange_chars(const Communicator& ranks,
                           std::span<const std::span<const char>> outgoing,
                           std::span<const std::span<char>> incoming) {
  Index messages = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    messages += ceil_div(std::ssize(outgoing[rank]), ranks.message_limit()) +
                ceil_div(std::ssize(incoming[rank]), ranks.message_limit());
  }
  Requests requests{ranks, messages};
  if (ranks.size() > 1) ranks.roll_call();
  const std::span<char> staging = ranks.staging();
  for (int step = 1; step < ranks.size(); ++step) {
    const int source = (ranks.rank() + ranks.size() - step) % ranks.size();
    const int target = (ranks.rank() + step) % ranks.size();
    auto unsent = outgoing[target];
    for (auto unreceived = incoming[source]; !unsent.empty() || !unreceived.empty();) {
      const auto in = take_message(ranks, unreceived);
      const auto out = take_message(ranks, unsent);
      const bool staged = !staging.empty();
      if (staged) std::ranges::copy(out, staging.last(out.size()).begin());
      if (!in.empty()) requests.receive(staged ? staging.first(in.size()) : in, source, 0);
      if (!out.empty())
        requests.send<const char>(staged ? staging.last(out.size()) : out, target, 0);
      if (!staged) continue;
      requests.wait();
      std::ranges::copy(staging.first(in.size()), in.begin());
    }
  }
  std::ranges::copy(outgoing[ranks.rank()], incoming[ranks.rank()].begin());
  requests.wait();
}

}  // namespace detail

/// Gives every rank the root's string or vector. Collective.
template <class Container>
void broadcast(const Communicator& ranks, Container& values, int root = 0) {
  if (ranks.size() == 1) return;
  values.resize(all_reduce<Maximum>(ranks, ranks.rank() == root ? std::ssize(values) : 0));
  ranks.roll_call();
  detail::broadcast_chars(ranks, detail::chars_of(std::span{values}), root);
}

/// Sends `outgoing[r]` to rank r, and fills `incoming[r]` with what rank r sent here. Collective.
template <std::ranges::random_access_range Outgoing, class T>
void all_to_all(const Communicator& ranks, const Outgoing& outgoing, RaggedArray<T>& incoming) {
  std::vector<std::span<const char>> sent(ranks.size());
  std::vector<Index> sent_sizes(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    sent[rank] = detail::chars_of(std::span<const T>{outgoing[rank]});
    sent_sizes[rank] = std::ssize(outgoing[rank]);
  }
  auto sizes = sent_sizes;
  if (ranks.size() > 1) {
    ranks.roll_call();
    ranks.check(
        MPI_Alltoall(sent_sizes.data(), 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, ranks.mpi()),
        "MPI_Alltoall");
  }
  incoming.resize(sizes);
  std::vector<std::span<char>> received(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) received[rank] = detail::chars_of(incoming[rank]);
  detail::exchange_chars(ranks, sent, received);
}

/// Gives the root every rank's values, and the others nothing. Collective.
template <std::ranges::contiguous_range Values>
[[nodiscard]] auto gather(const Communicator& ranks, const Values& values, int root = 0) {
  using T = std::ranges::range_value_t<Values>;
  std::vector<std::span<const T>> outgoing(ranks.size());
  outgoing[root] = values;
  RaggedArray<T> incoming;
  all_to_all(ranks, outgoing, incoming);
  return incoming;
}

/// Completes `values` on every rank, where each has filled its own run of `own_size`, and the runs
/// follow each other from the start. Collective.
template <class T>
void all_gather_in_place(const Communicator& ranks, std::span<T> values, Index own_size) {
  if (ranks.size() == 1) return;
  const auto sizes = detail::all_sizes(ranks, own_size);
  for (int rank = 0; rank < ranks.size(); values = values.subspan(sizes[rank++])) {
    detail::broadcast_chars(ranks, detail::chars_of(values.first(sizes[rank])), rank);
  }
}

/// Gives every rank every rank's values. Collective.
template <std::ranges::contiguous_range Values>
[[nodiscard]] auto all_gather(const Communicator& ranks, const Values& values) {
  RaggedArray<std::ranges::range_value_t<Values>> gathered;
  gathered.resize(detail::all_sizes(ranks, std::ssize(values)));
  std::ranges::copy(values, gathered[ranks.rank()].begin());
  if (ranks.size() == 1) return gathered;

  std::vector<int> counts(ranks.size());
  std::vector<int> offsets(ranks.size());
  ranks.roll_call();
  if (!ranks.staging().empty() ||
      std::ssize(detail::chars_of(gathered.all())) > ranks.message_limit()) {
    for (int rank = 0; rank < ranks.size(); ++rank) {
      detail::broadcast_chars(ranks, detail::chars_of(gathered[rank]), rank);
    }
    return gathered;
  }
  for (int rank = 0; rank < ranks.size(); ++rank) {
    counts[rank] = static_cast<int>(gathered[rank].size_bytes());
  }
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  ranks.check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, gathered.all().data(), counts.data(),
                             offsets.data(), MPI_BYTE, ranks.mpi()),
              "MPI_Allgatherv");
  return gathered;
}

}  // namespace lodemill
