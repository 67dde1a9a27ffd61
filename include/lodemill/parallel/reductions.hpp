#pragma once

#include <mpi.h>

#include "lodemill/parallel/communicator.hpp"

namespace lodemill {

/// The ways to combine numbers, as in `all_reduce<Sum>(ranks, values)`.
struct Sum {
  static MPI_Op mpi() { return MPI_SUM; }
};
/// See `Sum`.
struct Minimum {
  static MPI_Op mpi() { return MPI_MIN; }
};
/// See `Sum`.
struct Maximum {
  static MPI_Op mpi() { return MPI_MAX; }
};
/// See `Sum`.
struct BitwiseOr {
  static MPI_Op mpi() { return MPI_BOR; }
};

namespace detail {

template <class Operation, class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
MPI_Datatype mpi_type() {
  static_assert(
      std::is_signed_v<T> || std::same_as<Operation, Sum> || std::same_as<Operation, BitwiseOr>,
      "Open MPI 4.1 compares unsigned numbers as if they were signed, so use a signed type.");
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE;
  const auto types = std::is_signed_v<T>
                         ? std::array{MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T}
                         : std::array{MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T};
  return types[std::countr_zero(sizeof(T))];
}

/// Calls `transfer(data, count)` on pieces of `values` that fit a message. It may read and write
/// them.
template <class T, class Transfer>
void in_messages(const Communicator& ranks, std::span<T> values, Transfer transfer) {
  const Index limit = std::max<Index>(1, ranks.message_limit() / Index{sizeof(T)});
  char* const staging = ranks.staging().data();
  for (Index done = 0; done < std::ssize(values); done += limit) {
    const auto piece = values.subspan(done, std::min(limit, std::ssize(values) - done));
    void* const own = piece.data();
    if (staging != nullptr) std::memcpy(staging, own, piece.size_bytes());
    transfer(staging != nullptr ? staging : own, static_cast<int>(piece.size()));
    if (staging != nullptr) std::memcpy(own, staging, piece.size_bytes());
  }
}

template <class T>
void all_reduce_as(const Communicator& ranks, std::span<T> values, MPI_Datatype type, MPI_Op op) {
  in_messages(ranks, values, [&](void* data, int count) {
    ranks.check(MPI_Allreduce(MPI_IN_PLACE, data, count, type, op, ranks.mpi()), "MPI_Allreduce");
  });
}

/// An `all_reduce` with no peer check, for a place that all ranks are sure to reach. Collective.
template <class Operation, class T>
void all_reduce_unchecked(const Communicator& ranks, std::span<T> values) {
  if (ranks.size() == 1) return;
  ranks.require_working();
  all_reduce_as(ranks, values, mpi_type<Operation, T>(), Operation::mpi());
}

}  // namespace detail

/// Combines each element over the ranks, in place. Collective.
template <class Operation, std::ranges::contiguous_range Values>
void all_reduce(const Communicator& ranks, Values&& values) {
  if (ranks.size() > 1) ranks.check_peers();
  detail::all_reduce_unchecked<Operation>(ranks,
                                          std::span<std::ranges::range_value_t<Values>>{values});
}

/// Combines one number over the ranks. Collective.
template <class Operation, class T>
  requires std::is_arithmetic_v<T>
[[nodiscard]] T all_reduce(const Communicator& ranks, T value) {
  all_reduce<Operation>(ranks, std::span{&value, 1});
  return value;
}

/// Replaces each pair of a `double` and an `int` by its minimum over the ranks (MPI_MINLOC).
/// Collective.
template <class Pair>
  requires(sizeof(Pair) == sizeof(std::pair<double, int>) && std::is_standard_layout_v<Pair>)
void all_reduce_minloc(const Communicator& ranks, std::span<Pair> pairs) {
  if (ranks.size() == 1) return;
  ranks.check_peers();
  detail::all_reduce_as(ranks, pairs, MPI_DOUBLE_INT, MPI_MINLOC);
}

/// Whether `condition` holds on any rank. Collective.
[[nodiscard]] inline bool any_of(const Communicator& ranks, bool condition) {
  return all_reduce<Maximum>(ranks, condition ? 1 : 0) == 1;
}

/// Replaces each element by its reduction over the lower ranks; on rank 0, by `first`. Collective.
template <class Operation, std::ranges::contiguous_range Values>
void exclusive_scan(const Communicator& ranks, Values&& values,
                    std::ranges::range_value_t<Values> first = {}) {
  using T = std::ranges::range_value_t<Values>;
  if (ranks.size() > 1) {
    ranks.check_peers();
    detail::in_messages(ranks, std::span<T>{values}, [&](void* data, int count) {
      ranks.check(MPI_Exscan(MPI_IN_PLACE, data, count, detail::mpi_type<Operation, T>(),
                             Operation::mpi(), ranks.mpi()),
                  "MPI_Exscan");
    });
  }
  if (ranks.rank() == 0) std::ranges::fill(values, first);
}

/// The global indices of this rank's `count` items, numbered in rank order. Collective.
inline Range global_range(const Communicator& ranks, Index count) {
  std::array first{count};
  exclusive_scan<Sum>(ranks, first);
  return {first[0], first[0] + count};
}

}  // namespace lodemill
