#include <lodemill/forest.hpp>

#include "support/real_targets.hpp"
#include "support/support.hpp"

TEST_CASE("a forest's out-of-bag scores are those of new rows") {
  const auto [classifier, report] =
      lm::RandomForest<>{{.trees = 40}}.train(alone(), random_rows(1, {0, 3000}, 3));
  CHECK(report.oob_rows == 3000);
  CHECK(
      report.oob_accuracy.value_or(0) ==
      Approx(lm::evaluate(alone(), classifier, random_rows(2, {0, 3000}, 3)).score()).margin(0.03));
  CHECK(report.oob_accuracy > 0.8);
  const auto trained =
      lm::RandomForest<>{{.trees = 40}}.train(alone(), random_targets(1, {0, 3000}, 1));
  CHECK(trained.report.oob_r_squared.at(0) ==
        Approx(lm::evaluate(alone(), trained.model, random_targets(5, {0, 3000}, 1)).score())
            .margin(0.06));
}

TEST_CASE("a forest's outputs keep a linear constraint, and spread where the targets are noisy") {
  Eigen::MatrixXd x(2000, 2);
  Eigen::MatrixXd y(2000, 3);
  for (Index row = 0; row < x.rows(); ++row) {
    lm::Random random{2, row};
    x.row(row) << random.uniform(), random.uniform();
    y.row(row).head(2) << 1000 * x(row, 1), x(row, 0) > 0.5 ? random.normal() : 0;
    y(row, 2) = 7 - y(row, 0) - y(row, 1);
  }
  const auto model = lm::RandomForest<>{{.trees = 30}}.fit(alone(), x, y);
  const Eigen::Matrix2d places{{0.1, 0.4}, {0.9, 0.4}};
  const auto outputs = model.outputs(places);
  for (const Index row : {0, 1}) {
    CHECK(outputs(row, 0) == Approx(400).margin(20));
    CHECK(outputs(row, 0) + outputs(row, 1) + outputs(row, 2) == Approx(7).margin(1e-6));
  }
  CHECK(model.spread(places)(0, 1) < 0.1);
  CHECK(model.spread(places)(1, 1) > 0.3);
}

TEST_CASE("a forest finds informative categories among many, and ignores those of noise") {
  lm::Schema schema{.columns = {{"town"}, {"noise"}}};
  for (Index i = 0; i < 600; ++i) {
    for (auto& column : schema.columns) column.categories.push_back(std::to_string(i));
  }
  Eigen::MatrixXd x(9000, 2);
  std::vector<int> y;
  for (Index row = 0; row < x.rows(); ++row) {
    lm::Random random{4, row};
    x.row(row) << static_cast<double>(random.below(600)), static_cast<double>(random.below(600));
    y.push_back(static_cast<int>(lm::Random{5, static_cast<Index>(x(row, 0))}.below(2)));
  }
  const auto [model, report] = lm::RandomForest<>{{.trees = 9, .feature_fraction = 1}}.train(
      alone(), lm::Dataset{x, y, schema});
  CHECK(report.oob_accuracy > 0.98);
  CHECK(model.importance()[0] > 0.95);
}
