#include <cmath>
#include <lodemill/cluster.hpp>
#include <lodemill/data/blobs.hpp>
#include <vector>

#include "support/support.hpp"

namespace {

struct Hat {
  int level = 1;
  Index place = 0;

  double operator()(double x) const {
    return std::max(0.0, 1 - std::abs(std::ldexp(x, level) - static_cast<double>(2 * place + 1)));
  }
};

/// The hats of each grid point, one a dimension.
std::vector<std::vector<Hat>> hats_of(const lm::detail::SparseGrid& grid) {
  std::vector<std::vector<Hat>> all;
  grid.for_each_subspace([&](const auto& subspace, auto raised) {
    for (Index point = 0; point < Index{1} << subspace.bits; ++point) {
      auto& hats = all.emplace_back(grid.dimensions());
      for (const auto& each : raised)
        hats[each.dimension] = {each.level,
                                (point >> (subspace.bits - each.bits)) % (1 << (each.level - 1))};
    }
  });
  return all;
}

/// By Simpson's rule, which is exact on cells where both hats are linear.
double product_of(Hat a, Hat b) {
  const int cells = 1 << std::max(a.level, b.level);
  const auto at = [&](double cell) { return a(cell / cells) * b(cell / cells); };
  double sum = 0;
  for (int cell = 0; cell < cells; ++cell) sum += at(cell) + 4 * at(cell + 0.5) + at(cell + 1);
  return sum / (6 * cells);
}

}  // namespace

TEST_CASE("grids have the known numbers of points, and one too large is refused") {
  for (const auto& [dimensions, level, points] :
       {std::array{2, 3, 17}, {3, 5, 351}, {2, 15, 458'753}, {10, 6, 77'505}, {10, 7, 397'825}}) {
    CHECK(lm::detail::SparseGrid{dimensions, level}.size() == points);
    CHECK(lm::detail::SparseGrid::count(dimensions, level) == points);
  }
  CHECK_ERROR("set `level` to at most 7", lm::detail::SparseGrid{20, 20});
}

TEST_CASE("the sweeps multiply as the explicit matrix does") {
  for (const auto& [dimensions, level] : {std::pair{1, 7}, {2, 5}, {3, 4}, {5, 4}, {4, 1}}) {
    const lm::detail::SparseGrid grid{dimensions, level};
    const auto hats = hats_of(grid);
    lm::Random random{1, level};
    std::vector<double> vector(grid.size());
    for (double& value : vector) value = random.normal();
    auto image = vector;
    lm::detail::MassMatrix{grid, 2}.multiply(image);
    double worst = 0;
    for (Index row = 0; row < grid.size(); ++row) {
      double expected = 0;
      for (Index column = 0; column < grid.size(); ++column) {
        double entry = 1;
        for (int i = 0; i < dimensions && entry != 0; ++i)
          entry *= 3 * product_of(hats[row][i], hats[column][i]);
        expected += entry * vector[column];
      }
      worst = std::max(worst, std::abs(image[row] - expected));
    }
    CHECK(worst < 1e-13);
  }
}

TEST_CASE("a density is the sum of its hats, and its marginal their integral") {
  const lm::detail::SparseGrid grid{3, 4};
  const auto hats = hats_of(grid);
  lm::Random random{1, 0};
  std::vector<double> coefficients(grid.size());
  for (double& value : coefficients) value = random.normal();
  const lm::Density density{{{0, 1}, {10, 12}, {0, 1}}, 4, coefficients};
  const auto at = [&](double x, double y, double z) {
    return density(lm::columns(std::array{x}, std::array{10 + 2 * y}, std::array{z}))[0];
  };
  for (int trial = 0; trial < 50; ++trial) {
    const std::array point{random.uniform(-0.1, 1.1), random.uniform(),
                           trial % 2 == 0 ? 0.5 : random.uniform()};
    double expected = 0;
    for (Index i = 0; i < grid.size(); ++i)
      expected +=
          coefficients[i] * hats[i][0](point[0]) * hats[i][1](point[1]) * hats[i][2](point[2]);
    CHECK(at(point[0], point[1], point[2]) == Approx(expected).margin(1e-12));
    double integral = 0;
    for (int cell = 0; cell < 16; ++cell)
      integral += at(point[0], (cell + 0.5) / 16, point[2]) / 16;
    CHECK(density.marginal({0, 2})(lm::columns(std::array{point[0]}, std::array{point[2]}))[0] ==
          Approx(integral).margin(1e-12));
  }
  CHECK_ERROR("distinct columns", density.marginal({0, 0}));
  CHECK_ERROR("distinct columns", density.marginal({3}));
  const auto centre = lm::columns(std::array{0.5}, std::array{11.0}, std::array{0.5});
  CHECK(density(centre, 0) == density(centre));
}

TEST_CASE("five points give the reference density", "[mpi]") {
  const auto context = world();
  const auto own = lm::share({0, 5}, context.size(), context.rank());
  const std::array xs{.2, .25, .3, .7, .8};
  const std::array ys{.3, .35, .2, .8, .6};
  const auto x = lm::columns(std::span{xs}.subspan(own.begin, own.size()),
                             std::span{ys}.subspan(own.begin, own.size()));
  const std::vector<lm::Bounds> cube(2);
  CHECK(lm::detail::hat_means({context, {2, 3}, {}, true}, {2, 3}, cube, x)[0] ==
        Approx(0.278).epsilon(1e-12));
  const lm::SparseGridClustering<> trainer{
      {.level = 3, .lambda = 0.001, .tolerance = 1e-14, .bounds = cube}};
  const auto values = trainer.estimate_density(context, x)
                          .model(lm::columns(std::array{.25, .5, .75}, std::array{.25, .5, .7}));
  CHECK(values[0] == Approx(15.185728370977).epsilon(1e-11));
  CHECK(values[1] == Approx(-0.598663522567).epsilon(1e-11));
  CHECK(values[2] == Approx(6.048615830173).epsilon(1e-11));

  const auto unfinished = lm::SparseGridClustering<>{{.level = 4, .max_iterations = 1}}
                              .estimate_density(context, x)
                              .report;
  CHECK(!unfinished.converged);
  CHECK(contains(unfinished.warnings.at(0), "did not converge"));
}
