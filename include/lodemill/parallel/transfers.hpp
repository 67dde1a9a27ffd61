#pragma once

#include <mpi.h>

#include <algorithm>
#include <boost/mpi/collectives/all_gather.hpp>
#include <boost/mpi/collectives/all_to_all.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <numeric>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/parallel/communicator.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill {

/// One run of values for each rank, stored back to back.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Parcels {
 public:
  /// Lays out parcels of the given sizes, with values yet to be written. Keeps its memory.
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
  in_messages(ranks, chars, [&](char* data, int count) {
    boost::mpi::broadcast(ranks.mpi(), data, count, root);
  });
}

/// MPI_Alltoallv has `int` offsets, so large exchanges need plain messages anyway.
inline void exchange_chars(const Communicator& ranks,
                           std::span<const std::span<const char>> outgoing,
                           std::span<const std::span<char>> incoming) {
  Index messages = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    messages += ceil_div(std::ssize(outgoing[rank]), ranks.message_limit()) +
                ceil_div(std::ssize(incoming[rank]), ranks.message_limit());
  }
  std::vector<MPI_Request> requests;
  requests.reserve(messages);
  if (ranks.size() > 1) ranks.roll_call();
  for (int step = 1; step < ranks.size(); ++step) {
    const int source = (ranks.rank() + ranks.size() - step) % ranks.size();
    const int target = (ranks.rank() + step) % ranks.size();
    in_messages(ranks, incoming[source], [&](char* data, int count) {
      MPI_Irecv(data, count, MPI_BYTE, source, 0, ranks.mpi(), &requests.emplace_back());
    });
    in_messages(ranks, outgoing[target], [&](const char* data, int count) {
      MPI_Isend(data, count, MPI_BYTE, target, 0, ranks.mpi(), &requests.emplace_back());
    });
  }
  std::ranges::copy(outgoing[ranks.rank()], incoming[ranks.rank()].begin());
  if (requests.empty()) return;
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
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
void all_to_all(const Communicator& ranks, const Outgoing& outgoing, Parcels<T>& incoming) {
  std::vector<std::span<const char>> sent(ranks.size());
  std::vector<Index> sent_sizes(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    sent[rank] = detail::chars_of(std::span<const T>{outgoing[rank]});
    sent_sizes[rank] = std::ssize(outgoing[rank]);
  }
  auto sizes = sent_sizes;
  if (ranks.size() > 1) {
    ranks.roll_call();
    boost::mpi::all_to_all(ranks.mpi(), sent_sizes.data(), sizes.data());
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
  Parcels<T> incoming;
  all_to_all(ranks, outgoing, incoming);
  return incoming;
}

/// Completes `values` on every rank, where each has filled its own run of `own_size`, and the runs
/// follow each other from the start. Collective.
template <class T>
void all_gather_in_place(const Communicator& ranks, std::span<T> values, Index own_size) {
  if (ranks.size() == 1) return;
  std::vector<Index> sizes(ranks.size());
  ranks.roll_call();
  boost::mpi::all_gather(ranks.mpi(), own_size, sizes.data());
  for (int rank = 0; rank < ranks.size(); values = values.subspan(sizes[rank++])) {
    detail::broadcast_chars(ranks, detail::chars_of(values.first(sizes[rank])), rank);
  }
}

/// Gives every rank every rank's values. Collective.
template <std::ranges::contiguous_range Values>
[[nodiscard]] auto all_gather(const Communicator& ranks, const Values& values) {
  std::vector<Index> sizes(ranks.size(), std::ssize(values));
  if (ranks.size() > 1) {
    ranks.roll_call();
    boost::mpi::all_gather(ranks.mpi(), Index{std::ssize(values)}, sizes.data());
  }
  Parcels<std::ranges::range_value_t<Values>> parcels;
  parcels.resize(sizes);
  std::ranges::copy(values, parcels[ranks.rank()].begin());
  if (ranks.size() == 1) return parcels;

  std::vector<int> counts(ranks.size());
  std::vector<int> offsets(ranks.size());
  ranks.roll_call();
  if (std::ssize(detail::chars_of(parcels.all())) > ranks.message_limit()) {
    for (int rank = 0; rank < ranks.size(); ++rank) {
      detail::broadcast_chars(ranks, detail::chars_of(parcels[rank]), rank);
    }
    return parcels;
  }
  for (int rank = 0; rank < ranks.size(); ++rank) {
    counts[rank] = static_cast<int>(parcels[rank].size_bytes());
  }
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, parcels.all().data(), counts.data(), offsets.data(),
                 MPI_BYTE, ranks.mpi());
  return parcels;
}

}  // namespace lodemill
