#include <array>
#include <lodemill/plot/linear.hpp>
#include <lodemill/svm.hpp>
#include <vector>

#include "support/linear_data.hpp"
#include "support/reading.hpp"

TEST_CASE("a linear model decides as worked out by hand") {
  const lm::Schema schema{.columns = {{"size"}, {"colour", {"red", "green"}}},
                          .classes = {{"a", "b", "c"}, {3, 5, 9}},
                          .width = 2};
  const std::vector<lm::Hyperplane> planes = {{0, {1, 0, 0}}, {1, {0, 2, 0}}, {2, {-1, 0, 4}}};
  const lm::LinearModel model{schema, lm::Loss::hinge, planes, {10, 0}};
  const auto x = lm::columns(std::vector{4.0, 2.0, 1.0, lm::missing_value},
                             std::vector{0.0, 0.0, 1.0, lm::missing_value});
  CHECK(model.predict(x) == std::vector<lm::Label>{3, 5, 9, 3});
  CHECK(std::ranges::equal(model.decision_values(x).row(2), std::array{1, 1, 5}));
  CHECK(model.predict_one(std::array{0.5, 7.0}) == 9);
  CHECK(model.input_name(2) == "colour = green");
  CHECK_ERROR("not been trained", lm::to_liblinear(lm::LinearModel{}));
  CHECK(lm::to_liblinear(model) ==
        "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 3\nlabel 3 5 9\nnr_feature 3\nbias 1\nw\n"
        "1 0 -1 \n0 2 0 \n0 0 4 \n0 1 2 \n");
  CHECK(contains(lm::plot(model), ">colour = green<"));
  CHECK((loaded<lm::LinearModel>(stored(model)) == model));
  CHECK_ERROR("logistic", model.probabilities(x));
  CHECK_ERROR("column \"size\": the value is missing",
              lm::LinearModel{schema, lm::Loss::hinge, planes}.predict(x));
  CHECK_ERROR("each of the 3 inputs", lm::LinearModel{schema, lm::Loss::hinge, {{}, {}, {}}});
}

TEST_CASE("the picture of a boundary has it where the plane is zero") {
  const lm::LinearModel model{
      {.classes = {{"a", "b"}, {0, 1}}, .width = 2}, lm::Loss::hinge, {{-5, {1, 0}}}};
  const lm::Dataset rows{lm::columns(std::vector{0.0, 10.0}, std::vector{0.0, 10.0}),
                         std::array{0, 1}};
  CHECK(contains(lm::plot(model, rows), "points=\"340,540 340,20 \""));
}

TEST_CASE("missing values are refused by cell, dropped or filled in", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const std::string rows = "x,c,y\n" + repeat(20, "1,p,a\n2,q,a\n8,p,b\n9,q,b\n");
  const auto gaps = folder.write("gaps.csv", rows + "?,p,a\n");
  const lm::AveragedSvm<> trainer;
  CHECK_ERROR(
      "gaps.csv:82: column \"x\": the value is missing or NaN, and this method cannot use that; "
      "set the "
      "`missing` option",
      trainer.fit(context, gaps));
  const auto clean = trainer.fit(context, folder.write("clean.csv", rows));
  CHECK_ERROR("gaps.csv:82: column \"x\"", lm::read(context, gaps, clean.schema()));
  CHECK(clean.predict(lm::read(alone(), folder.write("new.csv", "x,c\n9,unseen\n"),
                               clean.schema())) == std::vector<lm::Label>{1});

  const auto [dropped, report] = trainer.train(context, {gaps, {.missing = lm::Missing::drop}});
  CHECK(report.rows == 80);
  CHECK(distance(dropped, clean) == 0);
  const auto filled = trainer.fit(context, {gaps, {.missing = lm::Missing::mean}});
  CHECK(distance(filled, trainer.fit(context, folder.write("mean.csv", rows + "5,p,a\n"))) < 1e-9);
  CHECK(filled.predict(lm::read(alone(), gaps, filled.schema())).back() ==
        filled.predict_one(std::array{5, 0}));
  CHECK_ERROR(
      "row 1 of rank 0, column \"x0\": the value is missing",
      trainer.fit(context, lm::columns(std::vector{1.0, lm::missing_value}), std::array{0, 1}));
}

TEST_CASE("a kept index is used, and rebuilt when it is stale or damaged", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const lm::AveragedSvm<> keeping{{.index = folder.path() / "index"}};
  const auto run = [&](const std::filesystem::path& path) {
    const auto [model, report] = keeping.train(context, path);
    CHECK((model == lm::AveragedSvm<>{}.fit(context, path)));
    return report.notes.back();
  };
  const auto path = folder.write("a.svm", repeat(500, "1 1:1\n2 2:1\n"));
  CHECK(contains(run(path), "built"));
  CHECK(contains(run(path), "read from"));
  CHECK(std::filesystem::file_size(folder.path() / "index") < 10 * 1000 + 2000);

  // The same size and the same time of modification, but other labels.
  const auto time = std::filesystem::last_write_time(path);
  std::filesystem::last_write_time(folder.write("a.svm", repeat(500, "2 1:1\n1 2:1\n")), time);
  CHECK(contains(run(path), "built"));

  auto bytes = content_of(folder.path() / "index");
  bytes[bytes.size() - 9] ^= 1;
  static_cast<void>(folder.write("index", bytes));
  CHECK(contains(run(path), "built"));

  CHECK_ERROR("this is not an index",
              keeping.fit(context, (static_cast<void>(folder.write("index", "my thesis")), path)));
  CHECK(content_of(folder.path() / "index") == "my thesis");
}
