#include <lodemill/bp.hpp>

#include "support/support.hpp"

namespace {

/// A rate that spans eight decades, of a temperature and of a concentration that spans four.
struct Rates {
  Eigen::MatrixXd x;
  Eigen::VectorXd rate;

  explicit Rates(lm::Range rows) : x(rows.size(), 2), rate(rows.size()) {
    for (Index i = 0; i < rows.size(); ++i) {
      lm::Random random{5, rows.begin + i};
      x.row(i) << random.uniform(700, 2500), std::pow(10, random.uniform(-6, -2));
      rate[i] = std::sqrt(x(i, 1)) * std::exp(-13'500 / x(i, 0));
    }
  }

  [[nodiscard]] double share_within_a_tenth(const lm::Network& network) const {
    Eigen::VectorXd found(rate.size());
    network.outputs(x, found);
    return ((found - rate).array().abs() < 0.1 * rate.array().abs()).cast<double>().mean();
  }
};

}  // namespace

TEST_CASE("On a log scale, a target of eight decades is predicted to a tenth", "[mpi]") {
  const Rates own{ragged_share(world(), 3000)};
  const Rates test{{5000, 6000}};
  const auto [network, report] = lm::BackPropagation<>{
      {.input_scale = {lm::Scale::linear, lm::Scale::log},
       .target_scale =
           lm::Scale::log}}.train(world(), own.x, own.rate);
  CHECK(test.rate.maxCoeff() / test.rate.minCoeff() > 3e7);
  CHECK(test.share_within_a_tenth(network) > 0.95);
  CHECK(report.warnings.empty());
  CHECK((loaded<lm::Network>(stored(network)) == network));
  std::array<double, 1> one{};
  network.outputs_one(test.x.row(3), one);
  CHECK(one[0] == network.outputs(test.x)(3, 0));
  const lm::Network& model = network;
  CHECK_ERROR("0 has no logarithm", model.outputs(Eigen::MatrixXd{{1000, 0}}));
  CHECK(network.novelty_one(std::array{1000.0, 0.0}) > 1);
}

TEST_CASE("The report names the scale that a target needs, and the signed log takes any sign") {
  Rates rows{{0, 3000}};
  lm::BpOptions options{.hidden = {32, 32}, .input_scale = lm::Scale::log};
  const auto train = [&] {
    return lm::BackPropagation<>{options}.train(alone(), rows.x, rows.rate);
  };
  const auto [linear, report] = train();
  CHECK(rows.share_within_a_tenth(linear) < 0.6);
  CHECK(contains(report.warnings.at(0), "set `target_scale` to log"));
  rows.rate = -rows.rate;
  CHECK(contains(train().report.warnings.at(0), "set `target_scale` to signed_log"));
  options.target_scale = lm::Scale::signed_log;
  options.start = train().model;
  CHECK(rows.share_within_a_tenth(*options.start) > 0.9);
  options.target_scale = lm::Scale::log;
  CHECK_ERROR("keeps its scales", train());
  options.start.reset();
  CHECK_ERROR("row 0 of rank 0, column \"y0\"", train());
  options.input_scale = {lm::Scale::log, lm::Scale::log, lm::Scale::log};
  CHECK_ERROR("3 scales for 2 columns", train());
}

TEST_CASE("The median relative error is that of the sorted errors") {
  std::array<lm::TargetScore, 2> halves;
  std::vector<double> errors;
  lm::Random random{1, 1};
  for (Index i = 0; i < 1001; ++i) {
    const double truth = std::exp(9 * random.normal()) * (i % 3 == 0 ? -1 : 1);
    halves[i % 2].add(truth * (1 + errors.emplace_back(0.03 * std::exp(random.normal()))), truth);
  }
  halves[0].add(5, 0);
  halves[0].add(halves[1]);
  std::ranges::sort(errors);
  CHECK(halves[0].median_relative_error().value() == Approx(errors[500]).epsilon(0.02));
  CHECK(!lm::TargetScore{}.median_relative_error());
}
