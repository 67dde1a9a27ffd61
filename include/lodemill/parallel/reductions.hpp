#pragma once

#include <mpi.h>

#include <algorithm>
#include <boost/mpi/datatype.hpp>
#include <boost/mpi/operations.hpp>
#include <cstring>
#include <functional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "lodemill/core/index.hpp"
#include "lodemill/parallel/communicator.hpp"

namespace lodemill {

/// The operations that Boost.MPI hands to MPI itself, as in `all_reduce<Sum>(ranks, values)`.
template <class T>
using Sum = std::plus<T>;
// Only of signed types: Open MPI 4.1 compares `unsigned long` as if it were signed.
template <class T>
  requires std::is_signed_v<T>
using Minimum = boost::mpi::minimum<T>;
template <class T>
  requires std::is_signed_v<T>
using Maximum = boost::mpi::maximum<T>;
template <class T>
using BitwiseOr = boost::mpi::bitwise_or<T>;

namespace detail {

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

}  // namespace detail

/// Combines each element over the ranks, in place. Collective.
template <template <class> class Operation, std::ranges::contiguous_range Values>
void all_reduce(const Communicator& ranks, Values&& values) {
  using T = std::ranges::range_value_t<Values>;
  if (ranks.size() == 1) return;
  ranks.roll_call();
  detail::in_messages(ranks, std::span<T>{values}, [&](void* data, int count) {
    ranks.check(MPI_Allreduce(MPI_IN_PLACE, data, count, boost::mpi::get_mpi_datatype(T{}),
                              boost::mpi::is_mpi_op<Operation<T>, T>::op(), ranks.mpi()),
                "MPI_Allreduce");
  });
}

/// Combines one number over the ranks. Collective.
template <template <class> class Operation, class T>
  requires std::is_arithmetic_v<T>
[[nodiscard]] T all_reduce(const Communicator& ranks, T value) {
  all_reduce<Operation>(ranks, std::span{&value, 1});
  return value;
}

/// Replaces each pair of a `double` and an `int` by the least over the ranks, in the order of both.
/// Collective.
template <class Pair>
  requires(sizeof(Pair) == sizeof(std::pair<double, int>) && std::is_standard_layout_v<Pair>)
void all_reduce_least(const Communicator& ranks, std::span<Pair> pairs) {
  if (ranks.size() == 1) return;
  ranks.roll_call();
  detail::in_messages(ranks, pairs, [&](void* data, int count) {
    ranks.check(MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE_INT, MPI_MINLOC, ranks.mpi()),
                "MPI_Allreduce");
  });
}

/// Whether `condition` holds on any rank. Collective.
[[nodiscard]] inline bool any_of(const Communicator& ranks, bool condition) {
  return all_reduce<Maximum>(ranks, condition ? 1 : 0) == 1;
}

/// Replaces each element by its combination over the lower ranks, or by `first` on the first.
/// Collective.
template <template <class> class Operation, std::ranges::contiguous_range Values>
void exclusive_scan(const Communicator& ranks, Values&& values,
                    std::ranges::range_value_t<Values> first = {}) {
  using T = std::ranges::range_value_t<Values>;
  if (ranks.size() > 1) {
    ranks.roll_call();
    detail::in_messages(ranks, std::span<T>{values}, [&](void* data, int count) {
      ranks.check(MPI_Exscan(MPI_IN_PLACE, data, count, boost::mpi::get_mpi_datatype(T{}),
                             boost::mpi::is_mpi_op<Operation<T>, T>::op(), ranks.mpi()),
                  "MPI_Exscan");
    });
  }
  if (ranks.rank() == 0) std::ranges::fill(values, first);
}

}  // namespace lodemill
