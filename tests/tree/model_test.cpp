#include <array>
#include <lodemill/core/eigen.hpp>
#include <lodemill/data/agrawal.hpp>
#include <lodemill/plot/tree.hpp>
#include <lodemill/tree.hpp>
#include <lodemill/tree/detail/prune.hpp>
#include <vector>

#include "support/random_data.hpp"
#include "support/support.hpp"

namespace {

/// Small things stay. Of the large ones, the red ones leave and most others stay.
lm::TreeModel small_tree(lm::TreeOptions options = {}, const std::string& colour = "colour") {
  options.prune = lm::Prune::none;
  const lm::Dataset data{lm::columns(std::vector{1.0, 1.0, 1.0, 1.0, 1.0, 4.0, 4.0, 4.0, 4.0, 4.0},
                                     std::vector{0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 2.0, 2.0}),
                         std::array{0, 0, 0, 0, 0, 1, 1, 0, 0, 1},
                         {.columns = {{"size"}, {colour, {"red", "green", "blue"}}},
                          .classes = {{"stays", "leaves"}}}};
  return lm::DecisionTree<>{options}.fit(alone(), data);
}

}  // namespace

TEST_CASE("rules, probabilities and importance match a tree worked out by hand") {
  const auto model = small_tree({.max_depth = 2});
  CHECK(lm::to_rules(model) ==
        "size <= 2.5 or unknown: stays (5 rows)\n"
        "size > 2.5\n"
        "|   colour = red: leaves (2 rows)\n"
        "|   colour in {green, blue} or unknown: stays (3 rows, 1 wrong)\n");
  CHECK(lm::to_rules(model, 1) ==
        "size <= 2.5 or unknown: stays (5 rows)\nsize > 2.5: ... (5 rows)\n");
  CHECK(model.depth() == 2);
  CHECK(model.predict_one(std::array{4.0, 0.0}) == 1);
  CHECK(model.predict_one(std::array{4.0, 17.0}) == 0);
  CHECK(model.predict_one(Eigen::RowVector2f{NAN, 0}) == 0);
  CHECK_ERROR("3 features, where 2", model.predict_one(std::array{1, 2, 3}));
  // The fraction goes from 0.3 to 0.6 in a child of 5 rows, and then to 1/3 in one of 3.
  CHECK(model.probabilities(Eigen::RowVector2d{4, 2})(0, 1) ==
        Approx(0.3 + 0.3 * 5 / 6 + (1.0 / 3 - 0.6) * 3 / 4));
  // Of the impurity of 2.4 in 5 rows, 1 lies within the 3 colours.
  const double within = (1 / 2.4 * 4 + 0.75) / (2 + 0.75);
  // The impurity falls from 4.2 to 2.4, and then to 4/3 by the best of 3 subsets.
  CHECK(model.importance()[0] == Approx(1.8 / (4.2 - 4.0 / 3 - within * 2 * 0.48 * std::log(3))));
}

TEST_CASE("class weights move predictions and probabilities") {
  const auto model = small_tree({.max_depth = 0, .class_weights = {{{"leaves", 7}}}});
  CHECK(lm::to_rules(model) == "always: leaves (10 rows, 7 wrong)\n");
  CHECK(model.probabilities(Eigen::RowVector2d{0, 0})(0, 1) == Approx(0.75));
  CHECK(small_tree({.max_depth = 0, .class_weights = {.balanced = true}})
            .probabilities(Eigen::RowVector2d{0, 0})(0, 1) == Approx(0.5));
}

TEST_CASE("names stay text in Graphviz and SVG") {
  const auto model = small_tree({}, "<b>\"&\\N\n");
  CHECK(contains(lm::to_graphviz(model), R"(label="<b>\"&amp;\\N\\n\n5 rows")"));
  CHECK(contains(lm::plot(model), R"(&lt;b&gt;"&amp;\N\n = red)"));
}

TEST_CASE("dense, sparse and column input give one tree, and labels come back as given") {
  Eigen::MatrixXf x(300, 4);
  std::vector<short> y(300);
  for (Index row = 0; row < x.rows(); ++row) {
    lm::Random random{5, row};
    for (float& value : x.row(row))
      value = random.below(2) == 0 ? 0 : static_cast<float>(random.uniform(-1, 1));
    x(row, 1) = 0;
    y[row] = x(row, 0) + x(row, 3) > 0.1 ? -5 : 300;
  }
  const Eigen::SparseMatrix<float, Eigen::RowMajor> sparse = x.sparseView();
  const auto column = [&](Index i) { return std::span{x.col(i).data(), 300}; };
  const lm::DecisionTree<> trainer{{.prune = lm::Prune::none}};
  const auto model = trainer.fit(alone(), x, y);
  CHECK(std::ranges::equal(model.predict(x), y));
  CHECK(model.predict(sparse) == model.predict(x));
  CHECK(lm::to_rules(trainer.fit(alone(), sparse, y)) == lm::to_rules(model));
  CHECK(
      (trainer.fit(alone(), lm::columns(column(0), column(1), column(2), column(3)), y) == model));
}

TEST_CASE("a tree as deep as it has rows trains, predicts and prints") {
  std::vector<double> x(3000);
  std::vector<lm::Label> y(x.size());
  for (Index row = 0; row < std::ssize(x); ++row)
    std::tie(x[row], y[row]) = std::pair{row, row % 2};
  const auto model = lm::DecisionTree<>{{.prune = lm::Prune::none}}.fit(alone(), lm::columns(x), y);
  CHECK(model.depth() == 2999);
  CHECK(model.predict(lm::columns(x)) == y);
  CHECK(std::ranges::count(lm::to_rules(model), '\n') == 2 * 2999);
}

TEST_CASE("pruning shrinks a tree of noisy rows, and improves it") {
  const auto train = lm::agrawal({0, 20'000}, {.perturbation = 0.2});
  const auto test = lm::agrawal({20'000, 60'000}, {.perturbation = 0.2});
  const auto full = lm::DecisionTree<>{{.prune = lm::Prune::none}}.fit(alone(), train);
  const auto pruned = lm::DecisionTree<>{}.fit(alone(), train);
  CHECK(2 * pruned.leaves() < full.leaves());
  CHECK(lm::score(pruned, test).accuracy().value() >
        lm::score(full, test).accuracy().value() + 0.02);
}

TEST_CASE("pessimistic errors are close to the exact binomial limit") {
  const lm::detail::PessimisticErrors expected_errors{0.05};
  for (const auto& [rows, errors] : {std::pair{6, 0}, {16, 1}, {100, 30}, {1000, 12}}) {
    // At the limit, that many errors or fewer have a chance of 5%.
    const double rate = expected_errors(rows, errors) / rows;
    double chance = 0;
    double term = std::pow(1 - rate, rows);
    for (int k = 0; k <= errors; term *= rate / (1 - rate) * (rows - k) / (k + 1), ++k)
      chance += term;
    CHECK(chance == Approx(0.05).margin(0.012));
  }
}

TEST_CASE("a saved tree loads equal, and an edited one is refused or safe") {
  const Folder folder;
  const auto data = random_rows(6, {0, 200}, 3);
  const auto model =
      lm::DecisionTree<>{{.category_split = lm::CategorySplit::multiway}}.fit(alone(), data);
  lm::save(model, folder.path() / "tree.json");
  CHECK((lm::load<lm::TreeModel>(folder.path() / "tree.json") == model));

  const std::string text = lm::to_text(model);
  int refused = 0;
  for (Index trial = 0; trial < 1500; ++trial) {
    lm::Random random{7, trial};
    std::string edited = text;
    const auto place = text.find_first_of("0123456789", random.below(std::ssize(text) - 20));
    edited.replace(place, 1,
                   std::array{"0", "1", "9", "-1", "77777777777", "[]", ""}.at(random.below(7)));
    refused += int{"(no error)" != error_of([&] {
                     const auto loaded =
                         lm::load<lm::TreeModel>(folder.write("edited.json", edited));
                     return std::pair{loaded.probabilities(data), lm::to_rules(loaded)};
                   })};
  }
  CHECK(refused > 500);
}
