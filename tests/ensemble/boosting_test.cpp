#include <lodemill/boosting.hpp>

#include "support/real_targets.hpp"
#include "support/support.hpp"

namespace {

/// Boosting as the textbook has it: doubles, and every threshold of features with few values.
struct PlainBoosting {
  const Eigen::MatrixXd& x;
  Eigen::MatrixXd y;  // The targets, or the indicators of the classes.
  Eigen::VectorXd weights;
  lm::BoostingLoss loss;
  double quantile = 0.5;
  Eigen::MatrixXd scores = Eigen::MatrixXd::Zero(y.rows(), y.cols());

  [[nodiscard]] Eigen::MatrixXd outputs() const {
    if (loss == lm::BoostingLoss::logistic) return (1 + (-scores.array()).exp()).inverse();
    if (loss != lm::BoostingLoss::softmax) return scores;
    return scores.array().exp().colwise() / scores.array().exp().rowwise().sum();
  }

  [[nodiscard]] double quantile_of(std::vector<Index> rows) const {
    const Eigen::VectorXd residuals = y - scores;
    std::ranges::sort(rows, {}, [&](Index row) { return residuals[row]; });
    double wanted = quantile * weights(rows).sum();
    return residuals[*std::ranges::find_if(
        rows, [&](Index row) { return (wanted -= weights[row]) <= 0; })];
  }

  /// The two sides of the best split of `rows`, or them alone.
  [[nodiscard]] std::vector<std::vector<Index>> split(const std::vector<Index>& rows,
                                                      const Eigen::VectorXd& g,
                                                      const Eigen::VectorXd& h) const {
    const auto worth = [&](const std::vector<Index>& some) {
      return std::pow(g(some).sum(), 2) / (h(some).sum() + 1);
    };
    std::vector<std::vector<Index>> best{rows};
    double most = worth(rows);
    for (Index choice = 0; choice < 24 * x.cols(); ++choice) {
      std::vector<std::vector<Index>> sides(2);
      for (const Index row : rows) {
        const double value = x(row, choice / 24);
        sides[(std::isnan(value) ? choice % 2 == 1
                                 : 2 * value >= static_cast<double>(choice % 24 - choice % 2))
                  ? 1
                  : 0]
            .push_back(row);
      }
      if (sides[0].empty() || sides[1].empty() || worth(sides[0]) + worth(sides[1]) <= most)
        continue;
      most = worth(sides[0]) + worth(sides[1]);
      best = sides;
    }
    return best;
  }

  void run(Index rounds) {
    std::vector<Index> all(x.rows());
    std::iota(all.begin(), all.end(), 0);
    const bool classifies = loss >= lm::BoostingLoss::logistic;
    const bool by_quantile = !classifies && loss != lm::BoostingLoss::squared;
    Eigen::ArrayXd base = y.transpose() * weights / weights.sum();
    if (classifies)
      base = (loss == lm::BoostingLoss::softmax ? base : (base / (1 - base)).eval()).log();
    if (by_quantile) base[0] = quantile_of(all);
    scores.rowwise() = base.matrix().transpose();
    for (Index round = 0; round < rounds; ++round) {
      const Eigen::ArrayXXd now = outputs();
      for (Index k = 0; k < y.cols(); ++k) {
        Eigen::ArrayXd g = y.col(k).array() - now.col(k);
        if (by_quantile)
          g = (g > 0).cast<double>() * quantile + (g < 0).cast<double>() * (quantile - 1);
        Eigen::ArrayXd h = weights;
        if (classifies) h *= now.col(k) * (1 - now.col(k)) * (y.cols() == 1 ? 1 : 1.5);
        g *= weights.array();
        for (const auto& half : split(all, g, h)) {
          for (const auto& leaf : split(half, g, h))
            scores(leaf, k).array() +=
                0.3 * (by_quantile ? quantile_of(leaf) : g(leaf).sum() / (h(leaf).sum() + 1));
        }
      }
    }
  }
};

lm::Dataset friedman(lm::Range rows, double noise) {
  Eigen::MatrixXd x(rows.size(), 5);
  Eigen::MatrixXd y(rows.size(), 1);
  for (Index i = 0; i < rows.size(); ++i) {
    lm::Random random{5, rows.begin + i};
    for (double& value : x.row(i)) value = random.uniform();
    y(i) = 10 * std::sin(3 * x(i, 0) * x(i, 1)) + 10 * x(i, 2) + noise * random.normal();
  }
  return {std::move(x), lm::Features{std::move(y)}};
}

}  // namespace

TEST_CASE("boosting equals a plain reference for every loss, with weights and heavy tails") {
  using Loss = lm::BoostingLoss;
  for (const auto& [loss, weighs, heavy] : {std::tuple{Loss::squared, false, false},
                                            {Loss::squared, false, true},
                                            {Loss::squared, true, false},
                                            {Loss::absolute, false, true},
                                            {Loss::quantile, true, false},
                                            {Loss::logistic, false, false},
                                            {Loss::logistic, true, false},
                                            {Loss::softmax, false, false}}) {
    CAPTURE(name_of(loss), weighs, heavy);
    constexpr Index rows = 501;
    Eigen::MatrixXd x(rows, 3);
    Eigen::MatrixXd y = Eigen::MatrixXd::Zero(rows, loss == Loss::softmax ? 3 : 1);
    std::vector<int> labels;
    for (Index row = 0; row < rows; ++row) {
      lm::Random random{8, row};
      for (double& value : x.row(row)) value = static_cast<double>(random.below(11));
      const double signal = x(row, 0) * x(row, 1) / 10 - x(row, 2) + 2 * random.normal();
      if (random.below(6) == 0) x(row, 2) = lm::missing_value;
      labels.push_back(int{signal > -2} + int{signal > 1 && loss == Loss::softmax});
      y(row, loss == Loss::softmax ? labels.back() : 0) = loss == Loss::softmax    ? 1
                                                          : loss == Loss::logistic ? labels.back()
                                                                                   : signal;
      if (heavy) y(row) += std::pow(random.uniform(), -2);
    }
    lm::Dataset data =
        loss >= Loss::logistic ? lm::Dataset{x, labels} : lm::Dataset{x, lm::Features{y}};
    if (weighs) data = weighted(data, {0, rows});
    Eigen::VectorXd weights = Eigen::VectorXd::NullaryExpr(
        rows, [&](Index row) { return data.weights.size() > 0 ? data.weights[row] : 1; });
    lm::BoostingOptions options{.trees = 4,
                                .max_depth = 2,
                                .rate = 0.3,
                                .min_leaf = 1,
                                .l2 = 1,
                                .row_fraction = 1,
                                .feature_fraction = 1,
                                .loss = loss};
    if (loss == Loss::quantile) options.quantile = 0.8;
    PlainBoosting plain{x, y, weights / weights.mean(), loss, options.quantile.value_or(0.5)};
    plain.run(4);
    const auto outputs = lm::GradientBoosting<>{options}.fit(alone(), data).outputs(x);
    const Eigen::MatrixXd expected = plain.outputs();
    double gap = 0;
    for (Index i = 0; i < expected.size(); ++i)
      gap = std::max(
          gap, std::abs(outputs(i % rows, loss == Loss::logistic ? 1 : i / rows) - expected(i)));
    CHECK(gap < 1e-4);
  }
}

TEST_CASE("boosting stops by itself, keeps to its limits, and covers with quantiles") {
  const auto train = friedman({0, 1500}, 1);
  const auto test = friedman({1500, 3500}, 1);
  const auto [model, report] = lm::GradientBoosting<>{{.max_depth = 3}}.train(alone(), train);
  CHECK(lm::evaluate(alone(), model, test).targets.targets[0].rmse() < 1.2);
  CHECK(model.trees() == report.best_epoch);
  CHECK(std::ssize(report.validation_losses) == report.best_epoch + 30);
  CHECK(model.importance()[4] < 0.01);

  const auto small =
      lm::GradientBoosting<>{{.trees = 3, .max_depth = 12, .max_leaves = 11}}.fit(alone(), train);
  CHECK(small.leaves() == 33);
  const auto upper = lm::GradientBoosting<>{{.trees = 150, .max_depth = 2, .quantile = 0.9}}
                         .fit(alone(), train)
                         .outputs(test);
  Index covered = 0;
  for (Index row = 0; row < test.rows(); ++row)
    covered += Index{test.targets(row, 0) <= upper(row, 0)};
  CHECK(lm::Range{1680, 1860}.contains(covered));
  CHECK_ERROR("does not suit real targets",
              lm::GradientBoosting<>{{.loss = lm::BoostingLoss::softmax}}.fit(alone(), train));
}

TEST_CASE("training on from boosted trees equals one longer run, and learns from other rows") {
  const auto data = random_rows(1, {0, 700}, 3);
  const auto first = lm::GradientBoosting<>{{.trees = 3}}.fit(alone(), data);
  CHECK((lm::GradientBoosting<>{{.trees = 4, .start = first}}.fit(alone(), data) ==
         lm::GradientBoosting<>{{.trees = 7}}.fit(alone(), data)));
  const auto further = lm::GradientBoosting<>{{.trees = 9, .start = first}}.fit(
      alone(), random_rows(2, {0, 700}, 3));
  const auto test = random_rows(3, {0, 700}, 3);
  CHECK(lm::score(further, test).log_loss() < lm::score(first, test).log_loss().value_or(0) - 0.1);
  CHECK_ERROR("has no class \"k3\"",
              lm::GradientBoosting<>{{.start = first}}.fit(alone(), random_rows(2, {0, 50}, 4)));
}

TEST_CASE("boosting learns from mostly zero targets, periodic rows and a dozen rows") {
  std::vector<double> place;
  std::vector<double> day;
  for (int row = 0; row < 1000; ++row) {
    place.push_back(row);
    day.push_back(row % 5);
  }
  const auto explained = [](const lm::BoostingOptions& options, const lm::Dataset& data) {
    return lm::evaluate(alone(), lm::GradientBoosting<>{options}.fit(alone(), data), data).score();
  };
  for (const double divisor : {3, 7, 13}) {
    std::vector<double> claims;
    for (const double own : place) claims.push_back(own < 700 ? 0 : own / divisor);
    CHECK(explained({.trees = 60, .loss = lm::BoostingLoss::absolute},
                    {lm::columns(place), lm::columns(claims)}) > 0.95);
  }
  CHECK(explained({.validation = 0.2}, {lm::columns(day), lm::columns(day)}) > 0.999);
  place.resize(12);
  CHECK(explained({}, {lm::columns(place), lm::columns(place)}) > 0.9);
}
