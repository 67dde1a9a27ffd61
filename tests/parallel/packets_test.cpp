#include <lodemill/parallel/packets.hpp>
#include <thread>

#include "support/support.hpp"

TEST_CASE("Every item is done once, and its result comes home", "[mpi][packets]") {
  const auto context = world();
  const Index items = ragged_share(context, 500).size();
  for (const lm::Granularity pace : {lm::Granularity{0, 0}, {1, 1}, {9, 0}, {7, 3}, {1000, 16}}) {
    Index done = 0;
    const auto results = lm::in_packets<Index>(
        context.ranks(), items, 2, pace, [&](lm::Packet packet, std::span<Index> some) {
          for (Index i = 0; i < packet.items.size(); ++i, ++done) {
            some[2 * i] = packet.home;
            some[2 * i + 1] = packet.items.begin + i;
          }
        });
    lm::Buffer<Index> expected;
    for (Index i = 0; i < items; ++i) expected.insert(expected.end(), {context.rank(), i});
    CHECK(std::ranges::equal(results, expected));
    CHECK(lm::all_reduce<lm::Sum>(context.ranks(), done) == 500);
    if (pace.packet == 0) CHECK(done == items);
  }
}

TEST_CASE("The others take over the items of a rank that is stuck on its first", "[mpi][packets]") {
  const auto context = world();
  if (context.size() == 1) return;
  // The first rank only answers, until the second says that it has found no more work.
  Index done = 0;
  Index kept = 0;
  {
    lm::Packets packets{context.ranks(), 100, 8};
    while (const auto some = packets.next(1)) {
      ++done;
      kept += some->home == context.rank() ? 1 : 0;
      for (int finished = context.rank() == 0 && done == 1 ? 0 : 1; finished == 0;
           std::this_thread::yield()) {
        packets.poll();
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &finished, MPI_STATUS_IGNORE);
        if (finished != 0) MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
    if (context.rank() == 1) MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  if (context.rank() == 0) CHECK(kept <= 1);
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), done) == Index{100} * context.size());
}

TEST_CASE("A rank that throws among packets leaves nobody waiting", "[mpi][packets]") {
  const auto context = world();
  CHECK_ERROR("broken", context.collectively([&] {
    return lm::in_packets<char>(
        context.ranks(), 50, 1, {4, 1}, [&](lm::Packet packet, std::span<char>) {
          if (packet.home == context.size() - 1 && packet.items.contains(40))
            throw std::runtime_error{"broken"};
        });
  }));
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), 1) == context.size());
}
