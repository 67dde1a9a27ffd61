#pragma once

#include "lodemill/parallel/detail/requests.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

LODEMILL_API void broadcast_chars(const Communicator& ranks, std::span<char> chars, int root) {
  in_messages(ranks, chars, [&](void* data, int count) {
    ranks.check(MPI_Bcast(data, count, MPI_BYTE, root, ranks.mpi()), "MPI_Bcast");
  });
}

LODEMILL_API void AllGatherLayout::all_gather(const Communicator& ranks, std::span<char> all) {
  if (!ranks.staging().empty() || std::ssize(all) > ranks.message_limit()) {
    for (int rank = 0; rank < ranks.size(); all = all.subspan(bytes[rank++]))
      broadcast_chars(ranks, all.first(bytes[rank]), rank);
    return;
  }
  std::ranges::transform(bytes, counts.begin(), [](Index size) { return static_cast<int>(size); });
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  ranks.check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), counts.data(), offsets.data(),
                             MPI_BYTE, ranks.mpi()),
              "MPI_Allgatherv");
}

LODEMILL_API std::vector<Index> all_sizes(const Communicator& ranks, Index size) {
  std::vector<Index> sizes(ranks.size(), size);
  if (ranks.size() == 1) return sizes;
  ranks.check_peers();
  ranks.check(MPI_Allgather(&size, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, ranks.mpi()),
              "MPI_Allgather");
  return sizes;
}

LODEMILL_API std::vector<Index> all_starts(const Communicator& ranks, Index count) {
  auto starts = all_sizes(ranks, count);
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Removes the first message from `chars`, and returns it.
template <class Char>
std::span<Char> take_message(const Communicator& ranks, std::span<Char>& chars) {
  const auto message = chars.first(std::min(std::ssize(chars), ranks.message_limit()));
  chars = chars.subspan(message.size());
  return message;
}

LODEMILL_API void exchange_chars(const Communicator& ranks,
                                 std::span<const std::span<const char>> outgoing,
                                 std::span<const std::span<char>> incoming) {
  Index messages = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    messages += ceil_div(std::ssize(outgoing[rank]), ranks.message_limit()) +
                ceil_div(std::ssize(incoming[rank]), ranks.message_limit());
  }
  Requests requests{ranks, messages};
  if (ranks.size() > 1) ranks.check_peers();
  exchange_chars(ranks, outgoing, incoming, requests);
}

/// MPI_Alltoallv has `int` offsets, so large exchanges need plain messages anyway. Staged ones go a
/// pair at a time, through the two halves of the buffer.
LODEMILL_API void exchange_chars(const Communicator& ranks,
                                 std::span<const std::span<const char>> outgoing,
                                 std::span<const std::span<char>> incoming, Requests& requests) {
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
  std::copy(outgoing[ranks.rank()].begin(), outgoing[ranks.rank()].end(),
            incoming[ranks.rank()].begin());
  requests.wait();
}

}  // namespace lodemill::detail
