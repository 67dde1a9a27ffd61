#include <lodemill/training/detail/shuffle.hpp>
#include <numeric>

#include "support/network_data.hpp"

namespace {

using lm::Activation;
using lm::NetworkLoss;

double loss_of(const lm::Network& network, const Eigen::MatrixXd& x,
               const Eigen::MatrixXd& targets) {
  const lm::RowMatrix outputs = network.outputs(x);
  const bool softmax = network.layers().back().activation == Activation::softmax;
  double sum = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index i = 0; i < targets.cols(); ++i) {
      const double y = outputs(row, i);
      const double t = targets(row, i);
      sum += network.parts().loss == NetworkLoss::squared_error
                 ? (y - t) * (y - t) / 2
                 : -t * std::log(y) - (softmax ? 0 : (1 - t) * std::log(1 - y));
    }
  }
  return sum / static_cast<double>(x.rows());
}

/// Each weight's slope, by central differences.
std::vector<double> slopes_of(const lm::Network& network, const Eigen::MatrixXd& x,
                              const Eigen::MatrixXd& targets) {
  std::vector<double> slopes;
  for (std::size_t layer = 0; layer < network.layers().size(); ++layer) {
    for (Index i = 0; i < network.layers()[layer].connections(); ++i) {
      const auto moved = [&](double step) {
        auto parts = network.parts();
        parts.layers[layer].weights[i] += step;
        return loss_of(lm::Network{parts}, x, targets);
      };
      slopes.push_back((moved(1e-6) - moved(-1e-6)) / 2e-6);
    }
  }
  return slopes;
}

Eigen::ArrayXd flat(const lm::Network& network) {
  std::vector<double> all;
  for (const auto& layer : network.layers())
    all.insert(all.end(), layer.weights.begin(), layer.weights.end());
  return Eigen::Map<Eigen::ArrayXd>(all.data(), std::ssize(all));
}

struct Problem {
  Examples rows{{0, 13}};
  Eigen::MatrixXd shares = (rows.x.leftCols(3).array().exp().colwise() /
                            rows.x.leftCols(3).array().exp().rowwise().sum())
                               .matrix();

  [[nodiscard]] lm::BpOptions start(Activation hidden, Activation output, NetworkLoss loss) const {
    lm::BpOptions options{.hidden = {9, 4},
                          .activation = hidden,
                          .output_activation = output,
                          .loss = loss,
                          .epochs = 1,
                          .batch = lm::full_batch,
                          .rate = 0.05,
                          .schedule = lm::Schedule::constant,
                          .standardize = false,
                          .precision = lm::Precision::float64};
    options.start = fit(options);
    return options;
  }

  [[nodiscard]] auto train(const lm::BpOptions& options) const {
    return lm::BackPropagation<>{options}.train(alone(), rows.x, shares);
  }
  [[nodiscard]] lm::Network fit(const lm::BpOptions& options) const {
    return lm::BackPropagation<>{options}.fit(alone(), rows.x, shares);
  }

  [[nodiscard]] Eigen::ArrayXd slopes(const lm::Network& network) const {
    auto values = slopes_of(network, rows.x, shares);
    return Eigen::Map<Eigen::ArrayXd>(values.data(), std::ssize(values));
  }
};

}  // namespace

TEST_CASE("A step of SGD follows the finite differences of every activation and loss") {
  using enum Activation;
  const Problem problem;
  for (const Activation hidden : {sigmoid, tanh, relu, linear, gelu, silu}) {
    for (const Activation output : {sigmoid, tanh, relu, linear, softmax}) {
      for (const NetworkLoss loss : {NetworkLoss::squared_error, NetworkLoss::cross_entropy}) {
        if (loss == NetworkLoss::cross_entropy && output != sigmoid && output != softmax) continue;
        CAPTURE(hidden, output, loss);
        auto options = problem.start(hidden, output, loss);
        const lm::Network before = options.start.value();
        options.optimizer = lm::Optimizer::sgd;
        options.momentum = 0;
        const auto trained = problem.train(options);
        const Eigen::ArrayXd expected = problem.slopes(before);
        CHECK(expected.abs().maxCoeff() > 1e-3);
        CHECK(((flat(before) - flat(trained.model)) / 0.05 - expected).abs().maxCoeff() < 1e-8);
        CHECK(std::abs(trained.report.losses[0] - loss_of(before, problem.rows.x, problem.shares)) <
              1e-12);
      }
    }
  }
}

TEST_CASE("Momentum, Adam, weight decay and the falling rate follow their formulas") {
  const Problem problem;
  for (const auto optimizer : {lm::Optimizer::sgd, lm::Optimizer::adam}) {
    auto options = problem.start(Activation::tanh, Activation::linear, NetworkLoss::squared_error);
    options.optimizer = optimizer;
    options.weight_decay = 0.3;
    options.schedule = lm::Schedule::linear;
    options.epochs = 3;
    auto parts = options.start.value().parts();
    Eigen::ArrayXd weights = flat(lm::Network{parts});
    Eigen::ArrayXd first = 0 * weights;
    Eigen::ArrayXd second = first;
    for (int step = 1; step <= 3; ++step) {
      const Eigen::ArrayXd slopes = problem.slopes(lm::Network{parts});
      const double rate = 0.05 * (4 - step) / 3;
      first = 0.9 * first + slopes;
      second = 0.999 * second + 0.001 * slopes.square();
      const Eigen::ArrayXd adam = 0.1 * first / (1 - std::pow(0.9, step)) /
                                  ((second / (1 - std::pow(0.999, step))).sqrt() + 1e-8);
      weights -= rate * (0.3 * weights + (optimizer == lm::Optimizer::adam ? adam : first));
      Index next = 0;
      for (auto& layer : parts.layers) {
        for (double& weight : layer.weights) weight = weights[next++];
      }
    }
    CHECK(largest_gap(problem.fit(options), lm::Network{parts}) < 1e-6);
  }
}

TEST_CASE("Every row is in one batch of an epoch, whatever the shares") {
  for (const auto& [rows, batch] :
       {std::pair<Index, Index>{103, 10}, {103, 1}, {103, 103}, {130, 128}, {7, 2}}) {
    lm::detail::Shuffle whole{rows, batch, {0, rows}};
    whole.start_epoch(1, 4);
    std::vector<Index> all;
    for (Index step = 0; step < whole.steps(); ++step) {
      std::vector<Index> joined;
      for (Index part = 0; part < 9; ++part) {
        const lm::Range own = lm::share({0, rows}, 9, part);
        lm::detail::Shuffle some{rows, batch, own};
        some.start_epoch(1, 4);
        for (const Index row : some.own_rows(step)) joined.push_back(own.begin + row);
      }
      CHECK(std::ranges::equal(joined, whole.own_rows(step)));
      CHECK(std::ssize(joined) == whole.batch(step));
      CHECK(whole.batch(step) <= batch);
      all.insert(all.end(), joined.begin(), joined.end());
    }
    std::vector<Index> expected(rows);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(std::ranges::is_permutation(all, expected));
  }
}
