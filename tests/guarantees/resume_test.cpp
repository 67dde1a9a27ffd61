#include "support/methods.hpp"
#include "support/support.hpp"

namespace {

/// The largest difference between the numbers of two models.
double gap_between(const Json& first, const Json& second) {
  const Json ours = first.flatten();
  const Json theirs = second.flatten();
  double gap = ours.size() == theirs.size() ? 0 : HUGE_VAL;
  for (const auto& [place, value] : ours.items()) {
    if (value.is_number())
      gap = std::max(gap, std::abs(value.get<double>() - theirs.at(place).get<double>()));
  }
  return gap;
}

/// How far a run that stops on all ranks after `epochs`, and goes on as one process of `threads`,
/// ends from an unbroken one.
template <template <class...> class Trainer, class Options>
double gap_after_resuming(Options options, Index epochs, int threads = 1) {
  const auto context = world();
  const Folder folder;
  const auto own = two_clouds(ragged_share(context, 300));
  const auto unbroken = Trainer<>{options}.fit(context, own);
  options.checkpoint = folder.path() / "state";
  options.resume = true;
  const auto stop = [&](const lm::Progress& progress) {
    return progress.step == epochs ? lm::Verdict::stop : lm::Verdict::proceed;
  };
  CHECK(Trainer<>{options}.train(context, own, stop).report.stopped);
  double gap = 0;
  for (int turn = 0; turn < 2 && context.rank() == 0;
       ++turn) {  // The second finds the run finished.
    Index steps = 0;
    const auto resumed = Trainer<>{options}.train(alone(threads), two_clouds({0, 300}),
                                                  [&](const lm::Progress&) { ++steps; });
    CHECK(steps == (turn == 0 ? resumed.report.epochs - epochs : 0));
    gap = std::max(gap, gap_between(stored(resumed.model), stored(unbroken)));
  }
  return gap;
}

}  // namespace

TEST_CASE("A run resumes on other ranks, and ends as an unbroken one does", "[mpi]") {
  const auto doubles = lm::Precision::float64;
  CHECK(gap_after_resuming<lm::BackPropagation>(
            lm::BpOptions{.hidden = {9}, .epochs = 5, .precision = doubles}, 2) < 1e-9);
  CHECK(gap_after_resuming<lm::BackPropagation>(
            lm::BpOptions{
                .hidden = {9}, .optimizer = lm::Optimizer::sgd, .epochs = 4, .precision = doubles},
            1) < 1e-9);
  CHECK(
      gap_after_resuming<lm::BackPropagation>(
          lm::BpOptions{
              .epochs = 30, .rate = 0.03, .validation = 0.2, .patience = 15, .precision = doubles},
          14) < 1e-7);
  CHECK(gap_after_resuming<lm::SelfOrganizingMap>(lm::SomOptions{.epochs = 5}, 2) == 0);
  CHECK(gap_after_resuming<lm::SelfOrganizingMap>(
            lm::SomOptions{.mode = lm::SomMode::online, .epochs = 2}, 1) == 0);
  CHECK(gap_after_resuming<lm::GradientBoosting>(lm::BoostingOptions{.trees = 9}, 4) == 0);
  CHECK(gap_after_resuming<lm::GradientBoosting>(
            lm::BoostingOptions{.validation = 0.3, .patience = 5}, 6) == 0);
  CHECK(gap_after_resuming<lm::ParallelSgd>(lm::SgdOptions{.epochs = 6}, 3) < 1e-9);
  const int workers = world().size();
  if (alone(workers).threads() != workers) return;
  for (const auto sync : {lm::Sync::periodic, lm::Sync::final})
    CHECK(gap_after_resuming<lm::ParallelSgd>(
              lm::SgdOptions{.sync = sync, .batch = 4, .epochs = 6, .period = 3}, 3, workers) <
          1e-9);
  CHECK(gap_after_resuming<lm::ParallelSgd>(
            lm::SgdOptions{.sync = lm::Sync::stale, .batch = 4, .epochs = 30}, 10) < 0.3);
}

TEST_CASE("A checkpoint of other data, options or workers, or an edited one, is refused", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const auto path = folder.path() / "state";
  const auto own = two_clouds(ragged_share(context, 100));
  auto other = own;
  if (context.rank() == 0) other.y[0] ^= 1;
  lm::SgdOptions options{.sync = lm::Sync::final, .epochs = 2, .checkpoint = path, .resume = true};
  CHECK(contains(lm::ParallelSgd<>{options}.train(context, own).report.notes.back(),
                 "starts afresh"));
  CHECK_ERROR("state: the checkpoint is of a run on other data",
              lm::ParallelSgd<>{options}.fit(context, other));
  CHECK_ERROR("another method",
              lm::SelfOrganizingMap<>{{.checkpoint = path, .resume = true}}.fit(context, own));
  if (world(2).threads() == 2)
    CHECK_ERROR("workers", lm::ParallelSgd<>{options}.fit(world(2), own));
  options.c = 2;
  CHECK_ERROR("another `c`", lm::ParallelSgd<>{options}.fit(context, own));
  options.c = 1;
  const std::string whole = content_of(path);
  const auto resume_from = [&](const std::string& name, const std::string& content) {
    options.checkpoint = folder.write(name, content);
    return lm::ParallelSgd<>{options}.fit(context, own);
  };
  for (const std::size_t place : {std::size_t{22}, std::size_t{60}, whole.size() - 12}) {
    std::string edited = whole;
    edited[place] ^= 1;
    CHECK_ERROR("is damaged", resume_from("edited" + std::to_string(place), edited));
    CHECK_ERROR("cut short", resume_from("cut" + std::to_string(place), whole.substr(0, place)));
  }
  CHECK_ERROR("is damaged", resume_from("longer", whole + "x"));
  CHECK_ERROR("newer", resume_from("newer", "lodemill checkpoint 2\n"));
  CHECK_ERROR("other: this is not a checkpoint", resume_from("other", "{}"));
  options.checkpoint = folder.path() / "absent" / "state";
  CHECK_ERROR("cannot write", lm::ParallelSgd<>{options}.fit(context, own));

  const lm::BackPropagation<> network{
      {.epochs = 1, .checkpoint = folder.path() / "network", .resume = true}};
  const lm::SelfOrganizingMap<> map{
      {.epochs = 1, .checkpoint = folder.path() / "map", .resume = true}};
  CHECK(network.train(context, own).report.epochs + map.train(context, own).report.epochs == 2);
  CHECK_ERROR("other data", network.fit(context, other));
  CHECK_ERROR("other data", map.fit(context, two_clouds(ragged_share(context, 101))));
}
