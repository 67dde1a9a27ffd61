#include <lodemill/data/agrawal.hpp>
#include <lodemill/tree.hpp>

#include "support/support.hpp"

TEST_CASE("A tree whose lists lie in files is the same tree, and leaves no file", "[mpi]") {
  const auto context = world(2);
  const Folder scratch;
  const auto own = lm::agrawal(ragged_share(context, 150'000), {.attributes = 5});
  const auto expected = lm::DecisionTree<>{{.max_depth = 6}}.fit(context, own);
  const lm::TreeOptions options{
      .max_depth = 6, .memory_limit = 32 << 20, .scratch = scratch.path()};
  const auto trained = lm::DecisionTree<lm::TablePolicy<lm::Distributed>>{options}.train(
      context, own, [&](const lm::Progress&) { CHECK(std::filesystem::is_empty(scratch.path())); });
  CHECK((trained.model == expected));
  CHECK(trained.report.scratch_bytes > 0);
  CHECK_ERROR(
      "the scratch folder /absent: No such",
      lm::DecisionTree<>{{.memory_limit = 1 << 30, .scratch = "/absent"}}.fit(context, own));
}
