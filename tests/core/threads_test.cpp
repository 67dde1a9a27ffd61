#include <lodemill/core/threads.hpp>
#include <vector>

#include "support/support.hpp"

TEST_CASE("parallel_for runs each task once") {
  std::vector<int> runs(1000);
  lm::parallel_for(3, std::ssize(runs),
                   [&](Index task, int thread) { runs[task] += thread < 3 ? 1 : 9; });
  CHECK(runs == std::vector<int>(1000, 1));
}

TEST_CASE("parallel_for rethrows the error of the lowest task") {
  const auto body = [](Index task, int /*thread*/) {
    if (task >= 500) throw lm::Error{std::to_string(task)};
  };
  for (int run = 0; run < 20; ++run)
    CHECK(error_of([&] { lm::parallel_for(3, 1000, body); }) == "500");
}

TEST_CASE("shares cover a range, and differ by at most one") {
  for (Index parts = 1; parts < 12; ++parts) {
    Index next = 5;
    for (Index part = 0; part < parts; ++part) {
      const auto range = lm::share({5, 12}, parts, part);
      CHECK(range.begin == std::exchange(next, range.end));
      CHECK(lm::Range{7 / parts, 7 / parts + 2}.contains(range.size()));
    }
    CHECK(next == 12);
  }
}
