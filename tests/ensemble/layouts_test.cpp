#include <lodemill/boosting.hpp>
#include <lodemill/forest.hpp>
#include <lodemill/tree/detail/choose_bins.hpp>

#include "support/real_targets.hpp"
#include "support/support.hpp"

namespace {

/// Checks that each grid, on uneven and empty shares, gives the file of one thread.
template <template <class...> class Trainer, class Options>
void check_grids(Options options, Index rows, const std::function<lm::Dataset(lm::Range)>& table) {
  const auto context = world(2);
  const auto expected = Trainer<>{options}.fit(alone(), table({0, rows}));
  CHECK(expected.leaves() > expected.trees());
  const auto own = table(ragged_share(context, rows));
  for (int model = 1; model <= context.size(); ++model) {
    if (context.size() % model != 0) continue;
    options.shape = {context.size() / model, model};
    CHECK((lm::to_text(Trainer<>{options}.fit(context, own)) == lm::to_text(expected)));
  }
}

lm::Dataset wide_rows(lm::Range rows) {
  Eigen::MatrixXf x(rows.size(), 35);
  std::vector<int> y;
  for (Index i = 0; i < rows.size(); ++i) {
    lm::Random random{6, rows.begin + i};
    for (float& value : x.row(i)) value = static_cast<float>(random.normal());
    y.push_back(int{x(i, 0) * x(i, 34) + x(i, 20) > 0});
  }
  return {std::move(x), y};
}

}  // namespace

TEST_CASE("ensembles are the same on every grid", "[mpi][grids]") {
  const std::vector<std::function<lm::Dataset(lm::Range)>> tables = {
      [](lm::Range rows) { return random_rows(1, rows, 2); },
      [](lm::Range rows) { return weighted(random_rows(2, rows, 5), rows); },
      [](lm::Range rows) { return weighted(random_targets(3, rows, 2), rows); },
      [](lm::Range rows) { return with_target(mostly_zeros(rows), true); }, wide_rows};
  for (const auto& table : tables) {
    check_grids<lm::RandomForest>(lm::ForestOptions{.trees = 3}, 700, table);
    check_grids<lm::GradientBoosting>(lm::BoostingOptions{.trees = 3}, 700, table);
  }
  check_grids<lm::GradientBoosting>(
      lm::BoostingOptions{.trees = 2, .max_depth = 10, .min_leaf = 1, .quantile = 0.3}, 700,
      tables[2]);
  check_grids<lm::GradientBoosting>(lm::BoostingOptions{.max_depth = 1, .rate = 1, .patience = 2},
                                    200, wide_rows);
  check_grids<lm::GradientBoosting>(lm::BoostingOptions{.trees = 9, .validation = 0.2}, 700,
                                    tables[3]);
}

TEST_CASE("ensembles of many blocks of rows are the same on any threads") {
  const auto data = random_rows(1, {0, 70'000}, 2);
  const lm::GradientBoosting<> boosting{{.trees = 2}};
  CHECK((boosting.fit(alone(1), data) == boosting.fit(alone(3), data)));
  const lm::RandomForest<> forest{{.trees = 2, .max_depth = 9}};
  CHECK((forest.fit(alone(1), data) == forest.fit(alone(3), data)));
}

TEST_CASE("ensembles of dense and of sparse rows predict alike, however they are given them") {
  const Eigen::MatrixXd x = mostly_zeros({0, 1500});
  const auto check = [&](const auto& trainer) {
    const auto model = trainer.fit(alone(), with_target(x, false));
    const lm::RowMatrix outputs = model.outputs(x);
    CHECK(trainer.fit(alone(), with_target(x, true)).outputs(with_target(x, true).x) == outputs);
    CHECK(lm::evaluate(alone(), model, with_target(mostly_zeros({1500, 2500}), false)).score() >
          0.8);
  };
  check(lm::RandomForest<>{{.trees = 10}});
  check(lm::GradientBoosting<>{{.trees = 60, .rate = 0.3, .min_leaf = 3}});
}

TEST_CASE("categorical splits predict alike in a batch and row by row") {
  const auto data = random_rows(1, {0, 900}, 3);
  for (const auto& model : {lm::RandomForest<>{{.trees = 4}}.fit(alone(), data),
                            lm::GradientBoosting<>{{.trees = 4}}.fit(alone(), data)}) {
    const auto all = model.outputs(data);
    Index wrong = 0;
    for (Index row = 0; row < data.rows(); ++row) {
      std::array<double, 3> one{};
      model.outputs_one(std::array{data.x(row, 0), data.x(row, 1), data.x(row, 2), data.x(row, 3),
                                   data.x(row, 4)},
                        one);
      wrong += Index{!std::ranges::equal(one, all.row(row))};
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a value's bin is that of a binary search, at any scale") {
  for (const double scale : {1e-310, 1.0, 1e300}) {
    std::vector<double> edges;
    for (int i = -100; i < 154; ++i) edges.push_back(scale * std::sinh(i / 9.0));
    const lm::detail::BinColumn column{0, false, edges};
    std::vector<double> values{-HUGE_VAL, HUGE_VAL};
    for (const double edge : edges)
      values.insert(values.end(), {edge, std::nextafter(edge, HUGE_VAL)});
    std::vector<std::uint8_t> bins(values.size());
    column.encode(values.data(), 1, std::ssize(values), bins.data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      REQUIRE(bins[i] == 1 + std::ranges::lower_bound(edges, values[i]) - edges.begin());
      REQUIRE(column(values[i]) == bins[i]);
    }
    CHECK(column(lm::missing_value) == 0);
  }
}

TEST_CASE("bins are about equal, and a frequent value has its own") {
  std::vector<lm::detail::Keyed> sorted;
  for (int i = -3000; i < 7000; ++i) sorted.push_back({i + 0.5, 0});
  const auto edges = lm::detail::quantile_edges(sorted, 50'000, 100);
  CHECK(lm::Range{97, 101}.contains(std::ssize(edges)));
  CHECK(std::ranges::count_if(edges, [](double edge) { return std::abs(edge) == 0.25; }) == 2);
  CHECK(edges.back() > 6850);
  CHECK(std::ranges::adjacent_find(
            edges, [](double low, double high) { return high - low > 150; }) == edges.end());
}
