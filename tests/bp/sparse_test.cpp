#include <lodemill/bp.hpp>

#include "support/support.hpp"

TEST_CASE("a step on very sparse rows updates only their inputs, alike on any layout", "[mpi]") {
  const auto rows = [](lm::Range range) {
    Eigen::SparseMatrix<double, Eigen::RowMajor> x(range.size(), 3000);
    std::vector<int> y;
    for (Index row = range.begin; row < range.end; ++row) {
      y.push_back(static_cast<int>(row % 2));
      x.insert(row - range.begin, row % 40) = 1;
      x.insert(row - range.begin, 100 + row) = 1;
    }
    return lm::Dataset{x, y};
  };
  lm::BpOptions options{.hidden = {40},
                        .epochs = 1,
                        .batch = 20,
                        .rate = 0.01,
                        .schedule = lm::Schedule::constant,
                        .precision = lm::Precision::float64,
                        .keep_state = true};
  const auto data = rows({0, 2000});
  const auto expected = lm::BackPropagation<>{options}.fit(alone(), data);
  CHECK(std::ranges::equal(expected.predict(data.x), data.y));
  // An input of one row has met one gradient g, and no decay: its moments are 0.1 g and 0.001 g^2.
  const lm::OptimizerState& state = expected.parts().state;
  Index decayed = 0;
  for (Index i = Index{100} * 40; i < Index{2100} * 40; ++i)
    decayed += Index{std::abs(state.first[i] * state.first[i] - 10 * state.second[i]) >
                     1e-6 * state.second[i] + 1e-25};
  CHECK(decayed == 0);
  const auto context = world(2);
  for (const lm::Shape shape : {lm::Shape{context.size(), 1}, {1, context.size()}}) {
    options.shape = shape;
    const auto model =
        lm::BackPropagation<>{options}.fit(context, rows(ragged_share(context, 2000)));
    double gap = 0;
    for (Index i = 0; i < model.layers()[0].connections(); ++i)
      gap = std::max(gap, std::abs(model.layers()[0].weights[i] - expected.layers()[0].weights[i]));
    CHECK(gap < 1e-7);
  }
}
