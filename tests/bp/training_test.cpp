#include <lodemill/parallel/detail/memory.hpp>

#include <lodemill/plot/bp.hpp>

#include "support/network_data.hpp"

TEST_CASE("With no options, a network learns classes, and targets of any size") {
  const Examples seen{{0, 3000}};
  const Examples unseen{{5000, 5500}};
  const auto classifier = lm::BackPropagation<>{}.fit(alone(), 1e4 * seen.x.array() + 1e9, seen.y);
  CHECK(lm::score(classifier, lm::Dataset{1e4 * unseen.x.array() + 1e9, unseen.y}).accuracy() >
        0.96);

  const auto surrogate = lm::BackPropagation<>{}.fit(alone(), seen.x, seen.targets);
  lm::TargetScores scores{2};
  scores.add(surrogate.outputs(unseen.x), unseen.targets);
  for (const auto& score : scores.targets) CHECK(score.r_squared() > 0.98);
  CHECK_ERROR("ask for its outputs", surrogate.predict(unseen.x));

  std::array<double, 2> one{};
  surrogate.outputs_one(unseen.x.row(3), one);
  CHECK(std::ranges::equal(one, surrogate.outputs(unseen.x).row(3)));
  CHECK(classifier.predict_one(unseen.x.row(3)) == classifier.predict(unseen.x)[3]);
}

TEST_CASE("Training on with the optimiser's state equals one longer run", "[mpi]") {
  const auto context = world();
  const Examples own{ragged_share(context, 120)};
  for (const auto optimizer : {lm::Optimizer::adam, lm::Optimizer::sgd}) {
    lm::BpOptions options{.hidden = {9},
                          .optimizer = optimizer,
                          .epochs = 5,
                          .schedule = lm::Schedule::constant,
                          .shape = {1, context.size()},
                          .keep_state = true};
    const auto whole = lm::BackPropagation<>{options}.fit(context, own.x, own.targets);
    options.epochs = 2;
    options.start = loaded<lm::Network>(
        stored(lm::BackPropagation<>{options}.fit(context, own.x, own.targets)));
    options.epochs = 3;
    CHECK(largest_gap(lm::BackPropagation<>{options}.fit(context, own.x, own.targets), whole) <
          1e-12);
    options.standardize = false;
    const auto shifted =
        lm::BackPropagation<>{options}.fit(context, own.x.array() + 1, own.targets);
    CHECK(shifted.parts().preprocessor == whole.parts().preprocessor);
    CHECK(shifted.parts().targets == whole.parts().targets);
  }
}

TEST_CASE("Training on takes some of the classes, but no new one") {
  const Examples rows{{0, 60}};
  const lm::BackPropagation<> trainer{
      {.epochs = 1, .start = lm::BackPropagation<>{{.epochs = 1}}.fit(alone(), rows.x, rows.y)}};
  CHECK(trainer.fit(alone(), rows.x, std::vector(60, 2)).predict(rows.x).size() == 60);
  CHECK_ERROR("has no class \"7\"", trainer.fit(alone(), rows.x, std::vector(60, 7)));
  CHECK_ERROR("0 real targets", trainer.fit(alone(), rows.x, rows.targets));
}

TEST_CASE("Early stopping returns the network of the best epoch") {
  Examples rows{{0, 200}};
  lm::Random{1, 1}.shuffle(std::span{rows.y});
  lm::BpOptions options{
      .epochs = 200, .schedule = lm::Schedule::constant, .validation = 0.3, .patience = 4};
  const auto trained = lm::BackPropagation<>{options}.train(alone(), rows.x, rows.y);
  const auto& report = trained.report;
  CHECK(report.epochs == report.best_epoch + 4);
  CHECK(report.validation_losses[report.best_epoch - 1] ==
        std::ranges::min(report.validation_losses));
  options.epochs = report.best_epoch;
  CHECK(lm::BackPropagation<>{options}.fit(alone(), rows.x, rows.y) == trained.model);
}

TEST_CASE("A missing number is the mean, or drops its row") {
  Examples rows{{0, 50}};
  const Examples rest{{1, 50}};
  const lm::BackPropagation<> trainer{
      {.hidden = {5}, .epochs = 2, .precision = lm::Precision::float64}};
  rows.x(0, 3) = rest.x.col(3).mean();
  const Eigen::MatrixXd filled = rows.x;
  rows.x(0, 3) = std::nan("");
  const auto dropped =
      trainer.fit(alone(), lm::Dataset{rows.x, rows.y, {.missing = lm::Missing::drop}});
  CHECK(largest_gap(dropped, trainer.fit(alone(), rest.x, rest.y)) < 1e-12);
  const auto model =
      trainer.fit(alone(), lm::Dataset{rows.x, rows.y, {.missing = lm::Missing::mean}});
  CHECK(std::abs(model.outputs(rows.x)(0, 1) - model.outputs(filled)(0, 1)) < 1e-12);
  CHECK_ERROR("missing", trainer.fit(alone(), rest.x, rest.y).predict(rows.x));
}

TEST_CASE("A network's file holds all of it, and damage is refused") {
  const Examples rows{{0, 50}};
  const auto model = lm::BackPropagation<>{{.hidden = {3}, .epochs = 1, .keep_state = true}}.fit(
      alone(), rows.x, rows.y);
  CHECK(loaded<lm::Network>(stored(model)) == model);
  CHECK(contains(lm::plot(model), "3 softmax"));
  for (const char* place :
       {"/layers/0/inputs", "/layers/1/outputs", "/features/scales/0", "/state/second/0"}) {
    auto json = stored(model);
    json[Json::json_pointer{place}] = -4;
    CHECK_THROWS_AS(loaded<lm::Network>(json), lm::Error);
  }
  CHECK_ERROR("cannot reach",
              lm::BackPropagation<>{{.output_activation = lm::Activation::sigmoid}}.fit(
                  alone(), rows.x, rows.targets));
}

TEST_CASE("The default rate of SGD copes with skewed and correlated features") {
  const Examples rows{{0, 900}, 40};
  const Eigen::MatrixXd x = (rows.x.colwise() + 2 * rows.x.col(0)).array().exp();
  for (const Index batch : {Index{1}, Index{128}, lm::full_batch}) {
    const auto report = lm::BackPropagation<>{{.hidden = {32},
                                               .optimizer = lm::Optimizer::sgd,
                                               .epochs = 8,
                                               .batch = batch,
                                               .momentum = 0}}
                            .train(alone(), x, x.col(1))
                            .report;
    CHECK(report.losses.back() < report.losses.front());
  }
}

TEST_CASE("A ruined or useless network is never returned in silence") {
  Examples rows{{0, 300}};
  const auto start = lm::BackPropagation<>{{.epochs = 3}}.fit(alone(), rows.x, rows.targets);
  CHECK_ERROR("diverged", lm::BackPropagation<>{{.epochs = 1, .rate = 30, .start = start}}.fit(
                              alone(), rows.x, rows.targets));
  CHECK_ERROR("GB on each rank", lm::detail::require_memory(alone(), 1e18, "it"));
  const auto warnings = [&](const auto& x) {
    return Json(lm::BackPropagation<>{{.epochs = 5}}.train(alone(), x, rows.y).report.warnings)
        .dump();
  };
  CHECK(warnings(rows.x) == "[]");
  CHECK(contains(warnings(0 * rows.x), "no better than a constant"));
  rows.x(4, 1) = 1e6;
  CHECK(contains(warnings(rows.x), "1e+06, far from all others"));
  rows.targets.col(1).fill(1e-9);
  CHECK(std::abs(lm::BackPropagation<>{{.epochs = 2}}
                     .fit(alone(), rows.x, rows.targets)
                     .outputs(rows.x)(0, 1) -
                 1e-9) < 1e-15);
}

TEST_CASE("Training on refreshes the scaling, and keeps the function", "[mpi]") {
  const auto context = world();
  const Examples all{lm::share({0, 600}, context.size(), context.rank())};
  const Eigen::MatrixXd narrow = all.x / 50;
  const Eigen::MatrixXd low = all.targets / 20;
  const auto first = lm::BackPropagation<>{{.epochs = 3, .precision = lm::Precision::float64}}.fit(
      context, narrow, low);
  const Eigen::MatrixXd shifted = all.x.array() + 3;
  const auto second = lm::BackPropagation<>{
      {.epochs = 1,
       .rate = 1e-30,
       .precision = lm::Precision::float64,
       .start = first}}.fit(context, shifted, all.targets);
  CHECK(second.parts().preprocessor.scaling().scales[0] <
        first.parts().preprocessor.scaling().scales[0] / 20);
  CHECK(second.parts().targets.offsets[0] > 500);
  const auto before = first.outputs(shifted);
  const auto after = second.outputs(shifted);
  for (Index row = 0; row < shifted.rows(); ++row) {
    for (const Index target : {0, 1})
      REQUIRE(after(row, target) == Approx(before(row, target)).epsilon(1e-9));
  }
}

TEST_CASE("A class weight counts as that many copies of the class's rows") {
  const Examples rows{{0, 90}};
  std::vector<Index> copies;
  std::vector<int> labels;
  for (Index row = 0; row < 90; ++row) copies.insert(copies.end(), rows.y[row] == 2 ? 3 : 1, row);
  labels.reserve(copies.size());
  for (const Index row : copies) labels.push_back(rows.y[row]);
  const Eigen::MatrixXd repeated = rows.x(copies, Eigen::all);
  lm::BpOptions options{.hidden = {7},
                        .epochs = 20,
                        .batch = lm::full_batch,
                        .rate = 0.01,
                        .standardize = false,
                        .precision = lm::Precision::float64};
  const auto plain = lm::BackPropagation<>{options}.fit(alone(), repeated, labels);
  options.class_weights.by_name = {{"2", 3}};
  CHECK(largest_gap(plain, lm::BackPropagation<>{options}.fit(alone(), rows.x, rows.y)) < 1e-9);
  CHECK_ERROR("need classes", lm::BackPropagation<>{options}.fit(alone(), rows.x, rows.targets));
}
