#include <lodemill/bp.hpp>

#include "support/allocations.hpp"
#include "support/network_data.hpp"

namespace {

/// The largest error of a row's Jacobian against central differences, over the largest of those.
double jacobian_error(const lm::Network& network, const Eigen::RowVectorXd& row) {
  const lm::RowMatrix jacobian = network.jacobian(row);
  double worst = 0;
  for (Index output = 0; output < jacobian.rows(); ++output) {
    double error = 0;
    double size = 1e-300;
    for (Index feature = 0; feature < row.size(); ++feature) {
      Eigen::MatrixXd moved = row.replicate(2, 1);
      const double step = 1e-6 * std::abs(row[feature]);
      moved.col(feature) += Eigen::Vector2d{step, -step};
      const lm::RowMatrix ends = network.outputs(moved);
      error = std::max(error, std::abs(ends(0, output) - ends(1, output) -
                                       2 * step * jacobian(output, feature)));
      size = std::max(size, std::abs(ends(0, output) - ends(1, output)));
    }
    worst = std::max(worst, error / size);
  }
  return worst;
}

}  // namespace

TEST_CASE("A Jacobian follows the finite differences, in the data's units and on any scale") {
  using enum lm::Activation;
  for (const Index width : {3, 40}) {
    Examples rows{{0, 200}, width};
    rows.x.col(0) = 1e-9 * (3 * rows.x.col(0)).array().exp();
    rows.x.col(1) *= 1e6;
    Eigen::MatrixXd targets = rows.targets.replicate(1, 2);
    lm::Scales inputs;
    inputs.resize(width);
    std::tie(inputs[0], inputs[2]) = std::pair{lm::Scale::log, lm::Scale::signed_log};
    for (const lm::Activation activation : {sigmoid, tanh, relu, linear, gelu, silu}) {
      CAPTURE(width, activation);
      lm::BpOptions options{.hidden = {37, 9},
                            .activation = activation,
                            .epochs = 3,
                            .precision = lm::Precision::float64,
                            .input_scale = inputs};
      const auto classifier = lm::BackPropagation<>{options}.fit(alone(), rows.x, rows.y);
      options.target_scale = {lm::Scale::log, lm::Scale::signed_log, lm::Scale::linear,
                              lm::Scale::linear};
      const auto regression = lm::BackPropagation<>{options}.fit(alone(), rows.x, targets);
      for (Index row = 0; row < 4; ++row) {
        CHECK(jacobian_error(classifier, rows.x.row(row)) < 2e-6);
        CHECK(jacobian_error(regression, rows.x.row(row)) < 2e-6);
      }
    }
  }
}

TEST_CASE("A batch's Jacobians are its rows', and their products are those of the matrices") {
  for (const Index width : {2, 7}) {
    const Examples rows{{0, 150}, 7};
    const Eigen::MatrixXd x = rows.x.leftCols(width);
    const auto network =
        lm::BackPropagation<>{{.activation = lm::Activation::gelu, .epochs = 2}}.fit(alone(), x,
                                                                                     rows.targets);
    const lm::RowMatrix all = network.jacobians(x, 2);
    const Eigen::MatrixXd forward = 1e50 * x.reverse();
    const Eigen::MatrixXd backward = rows.x.rightCols(2);
    Eigen::MatrixXd pushed(150, 2);
    Eigen::MatrixXd pulled(150, width);
    Eigen::MatrixXd jacobian(2, width);
    Eigen::VectorXd one(width);
    network.vjp(x, backward, pulled);
    const Index before = allocations_made;
    network.jvp(x, forward, pushed);
    network.vjp(x, backward, pulled);
    network.jacobian(x.row(0), jacobian);
    const Index made = allocations_made - before;
    CHECK(made == 0);
    for (Index row = 0; row < 150; row += 7) {
      network.jacobian(x.row(row), jacobian);
      CHECK(std::ranges::equal(jacobian.transpose().reshaped(), all.row(row)));
      const Eigen::VectorXd bound = jacobian.cwiseAbs() * forward.row(row).cwiseAbs().transpose();
      CHECK(((jacobian * forward.row(row).transpose() - pushed.row(row).transpose()).array() /
             bound.array())
                .abs()
                .maxCoeff() < 1e-3);
      CHECK((backward.row(row) * jacobian).isApprox(pulled.row(row), 1e-4));
      network.vjp_one(x.row(row), backward.row(row), one);
      CHECK(one == pulled.row(row).transpose());
    }
    CHECK_ERROR("each of the 2 outputs, not 7", network.vjp(x, rows.x, pulled));
  }
}

TEST_CASE("A category and a missing value have no derivative") {
  Examples rows{{0, 100}, 3};
  for (Index row = 0; row < 100; ++row) rows.x(row, 1) = rows.y[row];
  const lm::Dataset data{
      rows.x,
      lm::Features{rows.targets},
      {.columns = {{"a"}, {"b", {"p", "q", "r"}}, {"c"}}, .missing = lm::Missing::mean}};
  const auto network = lm::BackPropagation<>{{.epochs = 2}}.fit(alone(), data);
  const lm::RowMatrix jacobian = network.jacobian(std::array{lm::missing_value, 2.0, 0.5});
  CHECK(jacobian(0, 0) == 0);
  CHECK(jacobian(0, 1) == 0);
  CHECK(jacobian(0, 2) != 0);
}

TEST_CASE("GELU and SiLU follow their definitions") {
  for (const auto precision : {lm::Precision::float32, lm::Precision::float64}) {
    for (const auto activation : {lm::Activation::gelu, lm::Activation::silu}) {
      const lm::Network network{
          {.preprocessor =
               lm::Preprocessor{{.width = 1, .targets = {"y"}}, lm::Standardization::none(1)},
           .layers = {{1, 1, activation, {1, 0}}, {1, 1, lm::Activation::linear, {1, 0}}},
           .targets = lm::Standardization::none(1),
           .precision = precision}};
      const Eigen::VectorXd z = Eigen::VectorXd::LinSpaced(1601, -50, 50);
      const lm::RowMatrix found = network.outputs(z);
      double worst = 0;
      for (Index i = 0; i < z.size(); ++i) {
        const double gate = activation == lm::Activation::gelu ? std::erfc(-z[i] / std::sqrt(2)) / 2
                                                               : 1 / (1 + std::exp(-z[i]));
        worst = std::max(worst, std::abs(found(i, 0) - z[i] * gate) / (1 + std::abs(z[i])));
      }
      CHECK(worst < (precision == lm::Precision::float32 ? 3e-7 : 2e-15));
    }
  }
}
