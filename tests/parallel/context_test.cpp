#ifndef LODEMILL_NO_BOOST_MPI
#include <boost/mpi/communicator.hpp>
#endif
#include <lodemill/parallel/detail/agreement.hpp>
#include <lodemill/parallel/grid.hpp>
#include <new>
#include <stdexcept>

#include "support/support.hpp"

TEST_CASE("a failure between any two collectives is the same error on all ranks", "[mpi]") {
  const auto context = world(2);
  const int model = context.size() % 2 == 0 ? 2 : 1;
  const lm::Grid grid{context.ranks(), {context.size() / model, model}};
  for (int culprit = 0; culprit < context.size(); ++culprit) {
    for (int moment = 0; moment < 4; ++moment) {
      const auto risk = [&](int now) {
        lm::parallel_for(2, 4, [&](Index task, int /*thread*/) {
          if (task == 3 && now == moment && context.rank() == culprit)
            throw std::logic_error{"broken"};
        });
      };
      const auto work = [&] {
        risk(0);
        static_cast<void>(lm::all_gather(grid.across_data(), std::string{"abc"}));
        context.collectively([&] { risk(1); });
        risk(2);
        static_cast<void>(lm::all_reduce<lm::Sum>(grid.across_model(), 1));
        risk(3);
      };
      CHECK(error_of([&] { context.collectively(work); }) == "broken");
    }
  }
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), 1) == context.size());
}

TEST_CASE("of several failures, the lowest rank's is reported", "[mpi]") {
  const auto context = world();
  const auto work = [&] {
    if (context.rank() == 0) throw std::bad_alloc{};
    throw lm::Error{"other"};
  };
  CHECK(error_of([&] { context.collectively(work); }) == "out of memory");
}

#ifndef LODEMILL_NO_BOOST_MPI
TEST_CASE("a context leaves the caller's messages alone", "[mpi]") {
  const boost::mpi::communicator host;
  int sent = 42;
  auto request = host.isend((host.rank() + 1) % host.size(), 0, sent);

  const lm::Context context{host};
  const auto gathered = lm::gather(context.ranks(), std::vector{7});
  CHECK(std::ranges::count(gathered.all(), 7) == (context.rank() == 0 ? context.size() : 0));

  int received = 0;
  host.recv(boost::mpi::any_source, 0, received);
  request.wait();
  CHECK(received == 42);
}
#endif

TEST_CASE("the ranks of a host share out its processors", "[mpi]") {
  const lm::Context context{MPI_COMM_WORLD};
  CHECK(
      context.threads() ==
      std::max(1, lm::Context{}.threads() / (std::getenv("OMP_NUM_THREADS") ? 1 : context.size())));
  CHECK_ERROR("threads must be", lm::Context{MPI_COMM_WORLD, {.threads = -context.rank() - 1}});
}
