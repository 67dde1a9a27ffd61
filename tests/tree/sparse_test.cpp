#include <lodemill/tree.hpp>

#include "support/allocations.hpp"
#include "support/support.hpp"

namespace {

/// Mostly zeros, with ties, negative and missing values, and one column that every row has.
std::pair<Eigen::MatrixXd, std::vector<int>> thin_rows(lm::Range rows, int classes) {
  Eigen::MatrixXd x = Eigen::MatrixXd::Zero(rows.size(), 60);
  std::vector<int> y;
  for (Index i = 0; i < rows.size(); ++i) {
    lm::Random random{8, rows.begin + i};
    y.push_back(static_cast<int>(random.below(classes)));
    x(i, 59) = random.normal();
    for (int nth = 0; nth < 5; ++nth) {
      const Index column = random.below(1 + random.below(59));
      const bool missing = column % 4 == 0 && random.below(3 + y.back()) == 0;
      x(i, column) =
          missing
              ? lm::missing_value
              : std::round(2 * random.normal() + static_cast<double>((y.back() + column) % 3 - 1));
    }
  }
  return {x, y};
}

/// A criterion with nothing that lets the search skip or update a score.
template <class Score>
struct Plain {
  double operator()(const lm::Contingency& table) const { return Score{}(table); }
};

}  // namespace

TEST_CASE("sparse rows give the tree of their dense twins, on any layout", "[mpi]") {
  const auto context = world(2);
  for (const int classes : {2, 5}) {
    const auto [all, labels] = thin_rows({0, 700}, classes);
    const auto [dense, y] = thin_rows(ragged_share(context, 700), classes);
    const Eigen::SparseMatrix<double, Eigen::RowMajor> x =
        dense.unaryExpr([](double value) { return std::isnan(value) ? 99 : value; })
            .sparseView()
            .unaryExpr([](double value) { return value == 99 ? lm::missing_value : value; });
    for (const lm::TreeOptions& options : {lm::TreeOptions{.prune = lm::Prune::none},
                                           {.criterion = lm::Entropy{}, .min_leaf = 4},
                                           {.criterion = lm::ChiSquare{}, .max_depth = 6}}) {
      const auto expected = stored(lm::DecisionTree<>{options}.fit(alone(), all, labels))["nodes"];
      const auto [model, report] = lm::DecisionTree<>{options}.train(context, x, y);
      CHECK(report.list_bytes <= Index{8} * 6 * 700);
      CHECK((stored(model)["nodes"] == expected));
      CHECK((lm::DecisionTree<lm::TablePolicy<lm::Distributed>>{options}.fit(context, x, y) ==
             model));
    }
  }
}

TEST_CASE("a tree of a million sparse columns needs memory for its non-zeros alone") {
  Eigen::SparseMatrix<float, Eigen::RowMajor> x(20'000, 1'000'000);
  std::vector<int> y;
  for (Index row = 0; row < x.rows(); ++row) {
    x.startVec(row);
    y.push_back(int{row % 3 == 0});
    x.insertBack(row, y.back()) = 1;
    for (Index nth = 0; nth < 10; ++nth)
      x.insertBack(row, 2 + 99'000 * nth + lm::Random{1, 10 * row + nth}.below(99'000)) = 1;
  }
  x.finalize();
  const Index before = most_heap_bytes = heap_bytes.load();
  CHECK(lm::DecisionTree<>{}.fit(alone(), x, y).leaves() == 2);
  CHECK(most_heap_bytes - before < 30'000'000);
}

TEST_CASE("updating the score of many classes finds the cuts that scoring anew does") {
  const auto [x, y] = thin_rows({0, 900}, 40);
  const auto check = [&, &x = x, &y = y]<class Score>(Score score) {
    for (const double weight : {1.0, 1e9}) {
      lm::TreeOptions options{.criterion = score, .max_depth = 7, .prune = lm::Prune::none};
      options.class_weights = {{{"3", weight}}};
      const auto updated = lm::DecisionTree<>{options}.fit(alone(), x, y);
      options.criterion = Plain<Score>{};
      CHECK(updated.predict(x) == lm::DecisionTree<>{options}.fit(alone(), x, y).predict(x));
    }
  };
  check(lm::Gini{});
  check(lm::ChiSquare{});
}

TEST_CASE("hundreds of categories and of classes give a leaf for each class", "[mpi]") {
  const auto context = world();
  const lm::Range own = ragged_share(context, 9000);
  lm::Schema schema{.columns = {{"code"}}};
  for (int i = 0; i < 600; ++i) schema.columns[0].categories.push_back(std::to_string(1000 + i));
  std::vector<double> codes;
  std::vector<lm::Label> y;
  for (Index row = own.begin; row < own.end; ++row) {
    codes.push_back(static_cast<double>(row % 600));
    y.push_back(row % 600 * 7 % 150);
  }
  const auto model = lm::DecisionTree<>{}.fit(context, lm::Dataset{lm::columns(codes), y, schema});
  CHECK(model.predict(lm::columns(codes)) == y);
  CHECK(model.leaves() == 150);
}

TEST_CASE("the rules of a very deep tree grow only with its nodes") {
  std::vector<double> x(3000);
  std::iota(x.begin(), x.end(), 0);
  std::vector<int> y;
  for (const double value : x) y.push_back(static_cast<int>(value) % 2);
  const auto model = lm::DecisionTree<>{{.prune = lm::Prune::none}}.fit(alone(), lm::columns(x), y);
  REQUIRE(model.depth() > 1000);
  CHECK(lm::to_rules(model).size() < 200 * model.nodes().size());
}
