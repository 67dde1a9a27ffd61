#pragma once

#include <mpi.h>

#include "lodemill/parallel/reductions.hpp"

namespace lodemill {

/// One run of values for each rank, stored back to back.
template <class T>
  requires std::is_trivially_copyable_v<T>
class RaggedArray {
 public:
  /// Lays out uninitialised runs of the given sizes, reusing its memory if it can.
  void resize(std::span<const Index> sizes, const Storage& storage = {}) {
    starts_.assign(sizes.size() + 1, 0);
    std::inclusive_scan(sizes.begin(), sizes.end(), starts_.begin() + 1);
    detail::ensure_size(values_, starts_.back(), storage);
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

  /// A view of each run.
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

class Requests;

template <class T>
auto chars_of(std::span<T> values) {
  using Char = std::conditional_t<std::is_const_v<T>, const char, char>;
  return std::span{reinterpret_cast<Char*>(values.data()), values.size_bytes()};
}

LODEMILL_API void broadcast_chars(const Communicator& ranks, std::span<char> chars, int root);

/// The sizes of the ranks' runs in an all-gather, and room for them in MPI's form.
struct AllGatherLayout {
  explicit AllGatherLayout(const Communicator& ranks)
      : bytes(ranks.size()), counts(ranks.size()), offsets(ranks.size()) {}

  /// Completes `all`, in which each rank has filled its own run. It allocates nothing, and makes no
  /// peer check. Collective.
  LODEMILL_API void all_gather(const Communicator& ranks, std::span<char> all);

  std::vector<Index> bytes;
  std::vector<int> counts;
  std::vector<int> offsets;
};

/// Every rank's `size`. Collective.
LODEMILL_API std::vector<Index> all_sizes(const Communicator& ranks, Index size);

/// The prefix sums of every rank's `count`, from 0 to the total. Collective.
LODEMILL_API std::vector<Index> all_starts(const Communicator& ranks, Index count);

/// Sends `outgoing[r]` to rank r, and receives `incoming[r]`, of a known size, from it. Collective.
LODEMILL_API void exchange_chars(const Communicator& ranks,
                                 std::span<const std::span<const char>> outgoing,
                                 std::span<const std::span<char>> incoming);

/// The same, with no allocation and no peer check. `requests` must have room for all messages.
/// Collective.
LODEMILL_API void exchange_chars(const Communicator& ranks,
                                 std::span<const std::span<const char>> outgoing,
                                 std::span<const std::span<char>> incoming, Requests& requests);

}  // namespace detail

/// Gives every rank the root's string or vector. Collective.
template <class Container>
void broadcast(const Communicator& ranks, Container& values, int root = 0) {
  if (ranks.size() == 1) return;
  values.resize(all_reduce<Maximum>(ranks, ranks.rank() == root ? std::ssize(values) : 0));
  ranks.check_peers();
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
    ranks.check_peers();
    ranks.check(
        MPI_Alltoall(sent_sizes.data(), 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, ranks.mpi()),
        "MPI_Alltoall");
  }
  incoming.resize(sizes, ranks.storage());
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

/// Gives every rank every rank's values. Collective.
template <std::ranges::contiguous_range Values>
[[nodiscard]] auto all_gather(const Communicator& ranks, const Values& values) {
  RaggedArray<std::ranges::range_value_t<Values>> gathered;
  gathered.resize(detail::all_sizes(ranks, std::ssize(values)), ranks.storage());
  std::ranges::copy(values, gathered[ranks.rank()].begin());
  if (ranks.size() == 1) return gathered;

  detail::AllGatherLayout layout{ranks};
  for (int rank = 0; rank < ranks.size(); ++rank)
    layout.bytes[rank] = std::ssize(detail::chars_of(gathered[rank]));
  ranks.check_peers();
  layout.all_gather(ranks, detail::chars_of(gathered.all()));
  return gathered;
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/parallel/detail/transfers_impl.hpp"
#endif
