#include <lodemill/parallel/grid.hpp>
#include <lodemill/parallel/reductions.hpp>
#include <lodemill/parallel/transfers.hpp>
#include <numeric>
#include <vector>

#include "support/support.hpp"

namespace {

std::vector<Index> counting(Index first, Index size) {
  std::vector<Index> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace

TEST_CASE("collectives give the same whole or cut into small messages", "[mpi]") {
  for (const Index limit : {lm::Communicator::default_message_limit, Index{24}}) {
    const lm::Communicator ranks{MPI_COMM_WORLD, limit};
    const Index rank = ranks.rank();

    auto sums = counting(rank, 10);
    auto below = sums;
    lm::all_reduce<lm::Sum>(ranks, sums);
    lm::exclusive_scan<lm::Sum>(ranks, below);
    for (Index i = 0; i < 10; ++i) {
      CHECK(sums[i] == ranks.size() * i + ranks.size() * (ranks.size() - 1) / 2);
      CHECK(below[i] == rank * i + rank * (rank - 1) / 2);
    }

    auto shared = counting(rank, 7 + rank);
    lm::broadcast(ranks, shared, ranks.size() - 1);
    CHECK(shared == counting(ranks.size() - 1, 6 + ranks.size()));

    std::vector<std::vector<Index>> outgoing(ranks.size());
    for (Index to = 0; to < ranks.size(); ++to)
      outgoing[to] = counting(100 * rank + to, 4 * to + rank);
    lm::RaggedArray<Index> incoming;
    lm::all_to_all(ranks, outgoing, incoming);
    const auto gathered = lm::all_gather(ranks, counting(rank, 5 * rank));
    for (int from = 0; from < ranks.size(); ++from) {
      CHECK(std::ranges::equal(incoming[from], counting(100 * from + rank, 4 * rank + from)));
      CHECK(std::ranges::equal(gathered[from], counting(from, 5 * from)));
    }
  }
}

TEST_CASE("a grid's groups hold the ranks of one part", "[mpi]") {
  const auto context = world();
  for (int model = 1; model <= context.size(); ++model) {
    if (context.size() % model != 0) continue;
    const lm::Grid grid{context.ranks(), {context.size() / model, model}};
    CHECK(grid.rank_at(grid.data_part(), grid.model_part()) == context.rank());
    CHECK(lm::all_reduce<lm::Minimum>(grid.across_data(), context.rank()) == grid.model_part());
    CHECK(lm::all_reduce<lm::Sum>(grid.across_model(), 1) == model);
  }
  CHECK_ERROR("does not fit", lm::Grid{context.ranks(), {context.size(), 2}});
}

TEST_CASE("staged transfers give what direct ones do", "[mpi]") {
  const lm::Communicator ranks{MPI_COMM_WORLD};
  const auto transfers = [&] {
    std::vector<std::vector<int>> outgoing;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      auto& values = outgoing.emplace_back((7 * rank + 31 * ranks.rank()) % 50);
      std::iota(values.begin(), values.end(), 100 * ranks.rank());
    }
    lm::RaggedArray<int> incoming;
    lm::all_to_all(ranks, outgoing, incoming);
    std::vector<int> all(incoming.all().begin(), incoming.all().end());
    const auto gathered = lm::all_gather(ranks, all);
    all.assign(gathered.all().begin(), gathered.all().end());
    lm::all_reduce<lm::Sum>(ranks, all);
    return all;
  };
  const auto direct = transfers();
  const lm::StagedTransfers staged{ranks, 64};
  CHECK(transfers() == direct);
}

TEST_CASE("Model parts may be out of step, and a failure in one is an error on all",
          "[mpi][grids]") {
  const auto context = world();
  const int parts = context.size() % 2 == 0 ? 2 : 1;
  const lm::Grid grid{context.ranks(), {context.size() / parts, parts}};
  const auto count = [&](bool fails) {
    int sum = 0;
    grid.out_of_step([&] {
      for (int step = 0; step < 1 + 2 * grid.model_part(); ++step) {
        if (fails && context.rank() == context.size() - 1) throw lm::Error{"one part"};
        sum += lm::all_reduce<lm::Sum>(grid.apart(), 1);
      }
    });
    return sum;
  };
  CHECK_ERROR("one part", context.collectively([&] { return count(true); }));
  CHECK(context.collectively([&] { return count(false); }) ==
        grid.shape().data * (1 + 2 * grid.model_part()));
}
