#include "support/methods.hpp"
#include "support/real_targets.hpp"
#include "support/support.hpp"

namespace {

std::vector<Method> weighing_methods() {
  auto methods = all_methods();
  std::erase_if(methods, [](const Method& method) {
    return method.name == "cluster" || method.name == "dbscan" || method.name == "som";
  });
  return methods;
}

}  // namespace

TEST_CASE("a row of weight 0 is left out, and a bad weight is refused", "[mpi]") {
  const auto context = world();
  const lm::Range own = ragged_share(context, 200);
  for (const Method& method : weighing_methods()) {
    INFO(method.name);
    const auto kept = weighted(two_clouds(own), own);
    Eigen::MatrixXd x = Eigen::MatrixXd::Constant(2 * own.size(), 3, 99);
    std::vector<lm::Label> y(x.rows(), 1);
    std::vector<double> weights(x.rows());
    for (Index row = 0; row < own.size(); ++row) {
      x.row(2 * row) << kept.x(row, 0), kept.x(row, 1), kept.x(row, 2);
      y[2 * row] = kept.y[row];
      weights[2 * row] = kept.weights[row];
    }
    lm::Dataset padded{x, y};
    padded.weights = weights;
    CHECK((method.from_memory(context, padded, 0, {}).model ==
           method.from_memory(context, kept, 0, {}).model));
    for (const double bad : {-1.0, HUGE_VAL, lm::missing_value}) {
      if (context.rank() == 0) weights.back() = bad;
      CHECK_ERROR("has the weight", method.from_memory(context, padded, 0, {}));
    }
  }
}

TEST_CASE("every supervised method follows the heavier of two rows that contradict each other") {
  std::vector<double> x;
  std::vector<int> y;
  std::vector<double> weights;
  for (Index row = 0; row < 2000; ++row) {
    x.push_back(lm::Random{3, row / 2}.uniform(-1, 1));
    y.push_back(static_cast<int>(row % 2));
    weights.push_back((x.back() > 0) == (y.back() == 1) ? 9e6 : 1e6);
  }
  lm::Dataset data{lm::columns(x), y};
  data.weights = weights;
  const auto probes = lm::columns(std::array{-0.6, 0.6});
  const auto check = [&](const auto& trainer) {
    const auto model = trainer.fit(alone(), data);
    CHECK(model.predict(probes) == std::vector<lm::Label>{0, 1});
    const auto [values, probabilities] = lm::class_values(model, lm::Dataset{probes});
    if (probabilities) CHECK(values(1, 1) == Approx(0.87).margin(0.1));
  };
  check(lm::DecisionTree<>{});
  check(lm::DecisionTree<>{{.criterion = lm::Entropy{}}});
  check(lm::RandomForest<>{{.trees = 10, .min_leaf = 50}});
  check(lm::GradientBoosting<>{{.trees = 60, .max_depth = 1}});
  check(lm::AveragedSvm<>{});
  check(lm::AveragedSvm<>{{.subsample_size = 200, .refine = lm::Refine::on}});
  check(lm::ParallelSgd<>{});
  check(lm::BackPropagation<>{{.hidden = {8}, .epochs = 20}});
}

TEST_CASE("the SVM's row weights act as the same weights of classes") {
  auto data = two_clouds({0, 600});
  const auto ones = static_cast<double>(std::ranges::count(data.y, 1));
  lm::SvmOptions options{.c = 600 / (600 + 3 * ones), .class_weights = {.by_name = {{"1", 4}}}};
  const auto expected = lm::AveragedSvm<>{options}.fit(alone(), data).planes()[0].bias;
  std::vector<float> weights;
  for (const lm::Label label : data.y) weights.push_back(label == 1 ? 4 : 1);
  data.weights = weights;
  CHECK(lm::AveragedSvm<>{}.fit(alone(), data).planes()[0].bias == Approx(expected).epsilon(1e-3));
  const lm::AveragedSvm<> refining{{.subsample_size = 100, .refine = lm::Refine::on}};
  CHECK(refining.fit(alone(), data).planes()[0].bias == Approx(expected).epsilon(2e-2));
}
