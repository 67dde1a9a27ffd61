#include <lodemill/data/agrawal.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/tree.hpp>
#include <stdexcept>
#include <vector>

#include "support/support.hpp"

TEST_CASE("a malformed row is the same error on all ranks, and the next fit works", "[mpi]") {
  const auto context = world(2);
  const Folder folder;
  const auto rows = [](lm::Range range) {
    return lm::csv_rows(lm::agrawal(range, {.attributes = 3}));
  };
  const std::string header = "salary,commission,loan,group\n";
  const lm::DecisionTree<> trainer;
  const auto good = folder.write("good.csv", header + rows({0, 1000}));
  for (const Index row : {5, 400, 700, 1000}) {
    const auto bad =
        folder.write("bad.csv", header + rows({0, row}) + "1,2,3O,A\n" + rows({row, 1000}));
    CHECK(error_of([&] { return trainer.fit(context, bad); }) ==
          bad.string() + ':' + std::to_string(row + 2) +
              ": column \"loan\": \"3O\" is not a number; name the column in the `categorical` "
              "option if it holds categories, or the word in `missing_values` if it means missing");
    CHECK((trainer.fit(context, good) == trainer.fit(alone(), good)));
  }
}

TEST_CASE("a fault on one rank is an error on all", "[mpi]") {
  const auto context = world(2);
  const bool last = context.rank() == context.size() - 1;
  const std::vector<double> x = {1, 2, 3, 4};
  const std::vector<double> infinite = {1, 2, last ? HUGE_VAL : 3, 4};
  const std::vector<int> y = {0, 1, 0, 1};
  const lm::DecisionTree<lm::ParallelPolicy<lm::Data>> trainer;

  CHECK_ERROR("column \"x1\": inf is not finite",
              trainer.fit(context, lm::columns(x, infinite), y));
  CHECK_ERROR("4 rows, but 3 labels",
              trainer.fit(context, lm::columns(x), std::span{y}.first(last ? 3 : 4)));
  CHECK_ERROR("only one class", trainer.fit(context, lm::columns(x), std::vector{7, 7, 7, 7}));
  CHECK_ERROR("no rows", trainer.fit(context, lm::Dataset{}));
  CHECK_ERROR("no labels", trainer.fit(context, lm::Dataset{lm::columns(x)}));
  CHECK_ERROR("not the number of a category",
              trainer.fit(context, {lm::columns(x), y, {.columns = {{"c", {"p", "q"}}}}}));
  CHECK_ERROR("`min_leaf`",
              lm::DecisionTree<>{{.min_leaf = last ? 0 : 1}}.fit(context, lm::columns(x), y));
  CHECK_ERROR("not a class",
              lm::DecisionTree<>{{.class_weights = {{{"2", 5}}}}}.fit(context, lm::columns(x), y));
  CHECK_ERROR("seen enough",
              trainer.fit(context, lm::columns(x), y, [&](const lm::Progress& progress) {
                if (last && progress.step == 1) throw std::runtime_error{"seen enough"};
              }));
  const auto throwing = [&](const lm::Contingency& /*table*/) {
    return last ? throw std::domain_error{"no score"} : 1.0;
  };
  CHECK_ERROR("no score",
              lm::DecisionTree<lm::ParallelPolicy<lm::Data>>{{.criterion = throwing}}.fit(
                  context, lm::agrawal({100 * context.rank(), 100 * context.rank() + 100})));
  if (context.size() > 1) {
    CHECK_ERROR("another max_depth",
                lm::DecisionTree<>{{.max_depth = last ? 1 : 2}}.fit(context, lm::columns(x), y));
    CHECK_ERROR("1 features, and others 2",
                trainer.fit(context, last ? lm::columns(x, x) : lm::columns(x), y));
  }
  CHECK(trainer.train(context, lm::columns(x), y).report.rows == 4 * context.size());
}
