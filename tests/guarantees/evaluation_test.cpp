#include "support/methods.hpp"
#include "support/real_targets.hpp"
#include "support/support.hpp"

TEST_CASE("log-loss, AUC and confusion follow their definitions on any ranks", "[mpi]") {
  const auto context = world();
  const auto model = lm::GradientBoosting<>{{.trees = 5, .max_depth = 2}}.fit(
      alone(), random_rows(1, {0, 300}, 3));
  const auto test = random_rows(2, {0, 200}, 3);
  const auto shares = model.probabilities(test);
  const auto labels = model.predict(test);
  double loss = 0;
  double area = 0;
  Index confused = 0;
  for (Index row = 0; row < 200; ++row) {
    const lm::Label own = test.y[row];
    const auto rows = static_cast<double>(std::ranges::count(test.y, own));
    loss -= std::log(shares(row, own)) / 200;
    confused += Index{own == 2 && labels[row] == 1};
    for (Index other = 0; other < 200; ++other) {
      const double gap = shares(row, own) - shares(other, own);
      if (test.y[other] != own)
        area += (gap > 0 ? 1 : gap == 0 ? 0.5 : 0) / rows / (200 - rows) / 3;
    }
  }
  const auto scores =
      lm::evaluate(context, model, random_rows(2, ragged_share(context, 200), 3)).classes;
  CHECK(scores.log_loss().value_or(0) == Approx(loss));
  CHECK(scores.auc().value_or(0) == Approx(area));
  CHECK(scores.confusion(2, 1) == confused);
}

TEST_CASE("the AUC of many distinct scores is bounded in memory, and needs no probabilities") {
  lm::detail::Ranking ranking{1};
  for (Index row = 0; row < 200'000; ++row)
    ranking.add(lm::Random{1, row}.normal() + static_cast<double>(row % 2), row % 2 == 1);
  CHECK(ranking.cells().size() <= 32768);
  CHECK(ranking.area().value_or(0) == Approx(std::erfc(-0.5) / 2).margin(0.003));
  const auto data = two_clouds({0, 400});
  const auto scores = lm::score(lm::AveragedSvm<>{}.fit(alone(), data), data);
  CHECK(scores.auc() > 0.98);
  CHECK(!scores.log_loss());
}

TEST_CASE("folds share each class evenly, hold each row out once, and do not depend on the ranks",
          "[mpi]") {
  const auto context = world();
  const auto whole = random_rows(1, {0, 203}, 4);
  const auto own = random_rows(1, ragged_share(context, 203), 4);
  Index held = 0;
  lm::detail::for_each_fold(context, own, 5, 1,
                            [&](const lm::Dataset& training, const lm::Dataset& held_out) {
                              CHECK(training.rows() + held_out.rows() == own.rows());
                              held += held_out.rows();
                              for (const lm::Label label : {0, 1, 2, 3}) {
                                const Index rows = lm::all_reduce<lm::Sum>(
                                    context.ranks(), Index{std::ranges::count(held_out.y, label)});
                                CHECK(std::abs(5 * rows - std::ranges::count(whole.y, label)) < 10);
                              }
                            });
  CHECK(held == own.rows());
  const lm::DecisionTree<> trainer{{.prune = lm::Prune::none}};
  const auto found = lm::cross_validate(context, trainer, own);
  CHECK(found.classes.rows() == 203);
  CHECK(found.score() == lm::cross_validate(alone(), trainer, whole).score());
  CHECK(found.score() < 0.9);
  CHECK_ERROR("from 2", lm::cross_validate(context, trainer, own, 204));
}

TEST_CASE("shuffling a feature costs what it explains, on any ranks and in sparse rows", "[mpi]") {
  const auto context = world();
  const auto model =
      lm::RandomForest<>{{.trees = 5}}.fit(alone(), with_target(mostly_zeros({0, 1500}), true));
  const auto expected =
      lm::permutation_importance(alone(), model, with_target(mostly_zeros({1500, 1900}), false));
  CHECK(expected[7] > 0.2);
  CHECK(std::abs(expected[30]) < 0.02);
  const lm::Range own = ragged_share(context, 400);
  const auto found = lm::permutation_importance(
      context, model, with_target(mostly_zeros({1500 + own.begin, 1500 + own.end}), true));
  for (Index feature = 0; feature < 40; ++feature)
    CHECK(found[feature] == Approx(expected[feature]).margin(1e-9));
}
