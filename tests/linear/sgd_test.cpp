#include <atomic>
#include <chrono>
#include <lodemill/io/write.hpp>
#include <lodemill/linear/detail/sgd_training.hpp>
#include <lodemill/sgd.hpp>
#include <lodemill/training/detail/memory_rows.hpp>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/linear_data.hpp"
#include "support/random_data.hpp"

namespace {

constexpr std::array all_syncs = {lm::Sync::bulk, lm::Sync::periodic, lm::Sync::final,
                                  lm::Sync::stale};

auto watched_training(const lm::Context& context, const lm::SgdOptions& options,
                      const lm::Dataset& data, const lm::detail::StepWatcher& watcher) {
  return context.collectively([&] {
    lm::detail::MemoryRows rows{context, data};
    return lm::detail::SgdTraining{context, options, rows, {}, watcher}.run();
  });
}

}  // namespace

TEST_CASE("SGD on whole batches is gradient descent, written out by hand") {
  const auto data = sparse_rows({0, 200}, {.features = 5, .density = 0.6});
  constexpr Index epochs = 4;
  std::vector<double> weights(7);  // The bias is last.
  for (Index epoch = 0; epoch < epochs; ++epoch) {
    const double rate = 0.8 * (1 - static_cast<double>(epoch) / epochs);
    auto next = weights;
    for (Index row = 0; row < 200; ++row) {
      const auto input = [&](Index i) { return i < 6 ? data.x(row, i) : 1; };
      const auto side = static_cast<double>(data.y[row]);
      double value = 0;
      for (Index i = 0; i < 7; ++i) value += weights[i] * input(i);
      for (Index i = 0; i < 7; ++i)
        next[i] += rate / 200 * side * input(i) / (1 + std::exp(side * value));
    }
    for (Index i = 0; i < 7; ++i) weights[i] = next[i] / (1 + rate / (0.1 * 200));
  }
  const auto model =
      lm::ParallelSgd<>{
          {.c = 0.1, .batch = 200, .epochs = epochs, .rate = 0.8, .standardize = false}}
          .fit(alone(), data);
  CHECK(model.planes()[0].bias == Approx(weights[6]).margin(1e-6));
  for (Index i = 0; i < 6; ++i)
    CHECK(model.planes()[0].weights[i] == Approx(weights[i]).margin(1e-6));
}

TEST_CASE("bulk SGD equals one worker to rounding, and repeats exactly", "[mpi]") {
  const auto context = world(2);
  const Folder folder;
  // A narrow model's changes travel as an array, and a wide one's as a list.
  for (const lm::SparseOptions kind : {lm::SparseOptions{.features = 100, .density = 0.9},
                                       {.features = 200'000, .density = 0.0004}}) {
    const lm::ParallelSgd<> trainer{{.batch = 900, .epochs = 3}};
    const auto all = sparse_rows({0, 2000}, kind);
    const auto expected = trainer.fit(alone(), all);
    const auto own = sparse_rows(uneven_share(context, 2000), kind);
    const auto [model, report] = trainer.train(context, own);
    CHECK(report.workers == context.size() * context.threads());
    CHECK(distance(model, expected) < 1e-10);
    CHECK((trainer.fit(context, own) == model));
    CHECK(distance(trainer.fit(context, folder.write("a.svm", lm::libsvm_rows(all))), expected) <
          1e-10);
  }
}

TEST_CASE("every mode learns from rows that are sorted by class", "[mpi]") {
  const auto context = world(2);
  std::vector<double> x;
  std::vector<int> y;
  const auto own = lm::share({0, 3000}, context.size(), context.rank());
  for (Index row = own.begin; row < own.end; ++row) {
    y.push_back(static_cast<int>(row / 1500));
    x.push_back(lm::Random{1, row}.normal() + 4 * y.back());
  }
  for (const auto sync : all_syncs) {
    for (const auto loss : {lm::Loss::logistic, lm::Loss::hinge}) {
      const auto model = lm::ParallelSgd<>{{.loss = loss, .sync = sync, .epochs = 8}}.fit(
          context, lm::columns(x), y);
      CHECK(-model.planes()[0].bias / model.planes()[0].weights[0] == Approx(2).margin(0.15));
      const auto texts = lm::all_gather(context.ranks(), lm::to_text(model));
      CHECK(std::ranges::equal(texts[0], texts[context.rank()]));
    }
  }
}

TEST_CASE("the mixing modes agree where their definitions meet", "[mpi]") {
  const auto context = world(2);
  const Index workers = Index{context.size()} * context.threads();
  const auto own = sparse_rows(uneven_share(context, 40 * workers));
  const auto fit = [&](lm::Sync sync, Index batch, Index period) {
    return lm::ParallelSgd<>{
        {.sync = sync, .batch = batch, .epochs = 1, .rate = 0.5, .period = period}}
        .fit(context, own);
  };
  // One long period is one average at the end, and one averaged step is a step on all rows.
  CHECK(distance(fit(lm::Sync::periodic, 4, 1000), fit(lm::Sync::final, 4, 1)) < 1e-12);
  CHECK(distance(fit(lm::Sync::periodic, 40, 1), fit(lm::Sync::bulk, 40 * workers, 1)) < 1e-12);
  if (workers > 1)
    CHECK(distance(fit(lm::Sync::periodic, 4, 2), fit(lm::Sync::final, 4, 1)) > 1e-4);
}

TEST_CASE("with one worker slowed, the others run ahead, but only by the staleness", "[mpi]") {
  const auto context = world(2);
  const Index workers = Index{context.size()} * context.threads();
  if (workers == 1) return;
  constexpr Index staleness = 3;
  constexpr Index steps = 12;
  // Workers show the steps that they have begun as files, which all ranks of this host can see.
  const Folder folder;
  const auto mark = [&](Index worker, Index step) {
    return folder.path() / (std::to_string(worker) + '-' + std::to_string(step));
  };
  std::atomic<int> too_far = 0;
  const auto watcher = [&](Index worker, Index step) {
    std::ofstream{mark(worker, step)}.close();
    if (worker != workers - 1) return;
    // The slow worker waits until all others are as far ahead as they may be; else the test hangs.
    for (Index other = 0; other < worker; ++other) {
      while (!std::filesystem::exists(mark(other, std::min(step + staleness, steps - 1))))
        std::this_thread::yield();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    for (Index other = 0; other < worker; ++other)
      too_far += int{std::filesystem::exists(mark(other, step + staleness + 1))};
  };
  const lm::SgdOptions options{
      .sync = lm::Sync::stale, .batch = 5, .epochs = 1, .staleness = staleness};
  const auto trained = watched_training(
      context, options, sparse_rows(uneven_share(context, 5 * steps * workers)), watcher);
  CHECK(too_far == 0);
  CHECK(trained.report.most_lead == staleness);
}

TEST_CASE("a worker that throws ends the run on all ranks, in every mode", "[mpi]") {
  const auto context = world(2);
  const auto own = sparse_rows(uneven_share(context, 3000));
  for (const auto sync : all_syncs) {
    const auto watcher = [&](Index /*worker*/, Index step) {
      if (step == 7 && context.rank() == context.size() - 1) throw std::runtime_error{"tripped"};
    };
    CHECK(error_of([&] {
            return watched_training(context, {.sync = sync, .batch = 4, .period = 2}, own, watcher);
          }) == "tripped");
  }
  const auto stop = [&](const lm::Progress& progress) {
    return progress.step == 2 && context.rank() == 0 ? lm::Verdict::stop : lm::Verdict::proceed;
  };
  CHECK(lm::ParallelSgd<>{}.train(context, own, stop).report.epochs == 2);
}

TEST_CASE("rereading the rows gives the model of keeping them") {
  const Folder folder;
  const auto path = folder.write(
      "a.svm", lm::libsvm_rows(sparse_rows({0, 700'000}, {.features = 8, .density = 0.5})));
  const auto kept = lm::ParallelSgd<>{{.epochs = 2}}.train(alone(2), path);
  const auto reread = lm::ParallelSgd<>{{.epochs = 2, .cache_mb = 0}}.train(alone(2), path);
  CHECK(kept.report.in_memory);
  CHECK(!reread.report.in_memory);
  CHECK((kept.model == reread.model));
}

TEST_CASE("the default rate copes with any scale and a stray value, and a wild one is an error") {
  for (const auto& [offset, first, second] :
       {std::array{0.0, 1.0, 1e7}, {0, 1e-6, 1}, {1.7e9, 30, 1}}) {
    const auto model =
        lm::ParallelSgd<>{}.fit(alone(), scaled_rows({0, 8000}, offset, first, second));
    CHECK(accuracy_of(model, scaled_rows({8000, 20'000}, offset, first, second)) > 0.91);
  }
  const Folder folder;
  const auto data = scaled_rows({0, 3000}, 0, 1, 1);
  const auto stray = folder.write("a.csv", lm::csv_header(data) + lm::csv_rows(data) + "1e9,0,0\n");
  CHECK(accuracy_of(lm::ParallelSgd<>{}.fit(alone(), stray), data) > 0.91);
  CHECK_ERROR("diverge",
              lm::ParallelSgd<>{{.c = 1e9, .epochs = 2, .rate = 1e5}}.fit(alone(), data));
  CHECK_ERROR("diverge", lm::ParallelSgd<>{{.rate = 1e200}}.fit(alone(), data));
}

TEST_CASE("logistic probabilities are calibrated") {
  std::vector<double> x;
  std::vector<int> y;
  for (Index row = 0; row < 40'000; ++row) {
    lm::Random random{1, row};
    x.push_back(random.uniform(-2, 2));
    y.push_back(random.uniform() < 1 / (1 + std::exp(1 - 2 * x.back())) ? 1 : 0);
  }
  const auto chances = lm::ParallelSgd<>{}
                           .fit(alone(), lm::columns(x), y)
                           .probabilities(lm::columns(std::vector{0.5, 1.0}));
  CHECK(chances(0, 1) == Approx(0.5).margin(0.02));
  CHECK(chances(1, 0) == Approx(1 / (1 + std::exp(1))).margin(0.02));
}

TEST_CASE("the default batch grows with the rows, and converges as a small one does", "[mpi]") {
  const auto context = world();
  const lm::SparseGenerator generator{{.features = 12, .density = 0.5}};
  const auto rows = generator(lm::share({0, 204'800}, context.size(), context.rank()));
  const auto [model, report] = lm::ParallelSgd<>{}.train(context, rows);
  const auto small = lm::ParallelSgd<>{{.batch = 32}}.train(alone(), generator({0, 204'800}));
  CHECK(report.batch == 100);
  CHECK(report.epochs == small.report.epochs);
  CHECK(report.losses.back() == Approx(small.report.losses.back()).epsilon(0.01));
}
