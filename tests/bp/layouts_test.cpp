#include <lodemill/parallel/detail/agreement.hpp>

#include <lodemill/io/detail/settings.hpp>

#include "support/network_data.hpp"

namespace {

template <class Fit>
void check_every_shape(lm::BpOptions options, Fit fit) {
  options.precision = lm::Precision::float64;
  const lm::Network expected = fit(alone(), options);
  const int ranks = world().size();
  for (int data = 1; data <= (options.batch == 1 ? 1 : ranks); ++data) {
    if (ranks % data != 0) continue;
    options.shape = {data, ranks / data};
    CAPTURE(data, options.hidden, options.batch.value_or(-1));
    CHECK(largest_gap(fit(world(), options), expected) < 1e-9);
  }
}

}  // namespace

TEST_CASE("Every grid gives the same weights, with uneven widths and an empty rank",
          "[mpi][grids]") {
  const auto classify = [](const lm::Context& context, const lm::BpOptions& options) {
    const Examples own{ragged_share(context, 101)};
    return lm::BackPropagation<>{options}.fit(context, own.x, own.y);
  };
  const auto regress = [](const lm::Context& context, const lm::BpOptions& options) {
    const Examples own{ragged_share(context, options.batch == lm::full_batch ? 2500 : 101)};
    return lm::BackPropagation<>{options}.fit(context, own.x, own.targets);
  };
  const auto sgd = lm::Optimizer::sgd;
  check_every_shape({.hidden = {37}, .epochs = 4, .batch = 16}, classify);
  check_every_shape({.hidden = {}, .epochs = 3, .batch = 3}, classify);
  check_every_shape({.hidden = {19, 3, 11},
                     .activation = lm::Activation::sigmoid,
                     .epochs = 3,
                     .validation = 0.2},
                    classify);
  check_every_shape({.hidden = {13, 5},
                     .activation = lm::Activation::tanh,
                     .optimizer = sgd,
                     .epochs = 3,
                     .weight_decay = 0.01},
                    regress);
  check_every_shape({.hidden = {13}, .optimizer = sgd, .epochs = 2, .batch = 1, .momentum = 0},
                    regress);
  check_every_shape({.hidden = {7}, .epochs = 3, .batch = lm::full_batch}, regress);
}

TEST_CASE("Sparse rows train as their dense twins do, on every grid", "[mpi][grids]") {
  const auto fit = [](const lm::Context& context, const lm::BpOptions& options) {
    const Examples own{ragged_share(context, 90), 41, 0.9};
    if (options.shape == lm::Shape{})
      return lm::BackPropagation<>{options}.fit(context, own.x, own.y);
    const Eigen::SparseMatrix<double, Eigen::RowMajor> x = own.x.sparseView();
    auto trained = lm::BackPropagation<>{options}.train(context, x, own.y);
    CHECK(trained.report.sparse);
    return trained.model;
  };
  check_every_shape({.hidden = {21}, .epochs = 3, .rate = 0.01, .standardize = false}, fit);
  check_every_shape({.hidden = {21, 6},
                     .optimizer = lm::Optimizer::sgd,
                     .epochs = 3,
                     .rate = 0.1,
                     .momentum = 0,
                     .standardize = false},
                    fit);
}

TEST_CASE("Threads give the same weights, and a run repeats exactly", "[mpi][grids]") {
  const Examples own{ragged_share(world(), 500), 40};
  const Examples all{{0, 500}, 40};
  const int ranks = world().size();
  for (const auto shape : {lm::Shape{ranks, 1}, lm::Shape{1, ranks}}) {
    const lm::BpOptions options{.hidden = {150, 70},
                                .epochs = 2,
                                .batch = 250,
                                .precision = lm::Precision::float64,
                                .shape = shape};
    const auto threaded = lm::BackPropagation<>{options}.train(world(3), own.x, own.y);
    if (ranks <= 2) CHECK(threaded.report.busy_threads == world(3).threads());
    auto single = options;
    single.shape = {};
    CHECK(largest_gap(threaded.model, lm::BackPropagation<>{single}.fit(alone(), all.x, all.y)) <
          1e-9);
    CHECK(threaded.model == lm::BackPropagation<>{options}.fit(world(3), own.x, own.y));
  }
}

TEST_CASE("Under Node a rank holds its share of the weights, and under Data all", "[mpi]") {
  const auto context = world();
  const Examples own{ragged_share(context, 60)};
  const lm::BpOptions options{.hidden = {210}, .epochs = 1};
  const auto node =
      lm::BackPropagation<lm::ParallelPolicy<lm::Node>>{options}.train(context, own.x, own.y);
  const auto data =
      lm::BackPropagation<lm::ParallelPolicy<lm::Data>>{options}.train(context, own.x, own.y);
  CHECK(data.report.own_weights == data.model.connections());
  CHECK(node.report.own_weights <= node.model.connections() / context.size() + 12);
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), node.report.own_weights) ==
        node.model.connections());
}

TEST_CASE("Online updates are planned for one data part, and refused for more", "[mpi]") {
  const auto context = world();
  const Examples own{ragged_share(context, 40)};
  const lm::BpOptions options{.hidden = {4}, .epochs = 1, .batch = 1};
  CHECK(lm::BackPropagation<>{options}.train(context, own.x, own.y).report.shape ==
        lm::Shape{1, context.size()});
  if (context.size() > 1)
    CHECK_ERROR(
        "online training needs",
        lm::BackPropagation<lm::ParallelPolicy<lm::Data>>{options}.fit(context, own.x, own.y));
}

TEST_CASE("A fault or a stop on one rank reaches all that train a network", "[mpi]") {
  const auto context = world();
  const bool last = context.rank() == context.size() - 1;
  const Examples own{lm::share({0, 70}, context.size(), context.rank())};
  const lm::BackPropagation<> trainer{{.hidden = {6}, .epochs = 5}};
  Examples bad = own;
  if (last) bad.x(1, 2) = bad.targets(0, 1) = std::nan("");
  CHECK_ERROR("column \"x2\": the value is missing", trainer.fit(context, bad.x, own.y));
  CHECK_ERROR("target \"y1\": the value is missing", trainer.fit(context, own.x, bad.targets));
  CHECK_ERROR("rows of targets",
              trainer.fit(context, own.x, own.targets.topRows(own.x.rows() - (last ? 1 : 0))));
  CHECK_ERROR("enough", trainer.fit(context, own.x, own.y, [&](const lm::Progress&) {
    if (last) throw std::runtime_error{"enough"};
  }));
  CHECK_ERROR("diverged", lm::BackPropagation<>{{.optimizer = lm::Optimizer::sgd, .rate = 50}}.fit(
                              context, own.x, own.targets));
  const auto report =
      trainer
          .train(context, own.x, own.y,
                 [&](const lm::Progress& progress) {
                   return last && progress.step == 2 ? lm::Verdict::stop : lm::Verdict::proceed;
                 })
          .report;
  CHECK(report.stopped);
  CHECK(report.epochs == 2);
}

TEST_CASE("The planner weighs the exchanges, and respects the memory") {
  lm::NetworkWork work{.widths = {784, 256, 10}, .rows = 60'000, .batch = 32};
  const auto best = [&](const lm::Machine& machine, int ranks) {
    return lm::plan_network(work, machine, ranks).front().shape;
  };
  CHECK(lm::plan_network(work, {}, 1024).size() == 11);
  CHECK(best({}, 2) == lm::Shape{1, 2});
  CHECK(best({.memory = 120e6}, 2) == lm::Shape{2, 1});
  work.batch = work.rows;
  CHECK(best({}, 2) == lm::Shape{2, 1});
  work.batch = 2048;
  CHECK(std::min(best({}, 64).data, best({}, 64).model) > 1);
}

TEST_CASE("All ranks measure the same machine", "[mpi]") {
  const auto context = world();
  const lm::Machine machine = lm::measure_machine(context);
  CHECK_NOTHROW(machine.check());
  CHECK_NOTHROW(context.collectively(
      [&] { lm::detail::require_same(context.ranks(), lm::detail::settings_of(machine)); }));
}
