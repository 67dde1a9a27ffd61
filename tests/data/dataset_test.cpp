#include <array>
#include <cmath>
#include <lodemill/data/agrawal.hpp>
#include <lodemill/data/conform.hpp>
#include <lodemill/data/metrics.hpp>
#include <lodemill/io/write.hpp>
#include <vector>

#include "support/support.hpp"

TEST_CASE("columns, categories and classes are matched by name") {
  const lm::Schema schema{.columns = {{"size"}, {"colour", {"red", "green"}}},
                          .classes = {{"no", "yes"}, {0, 1}},
                          .width = 2};
  const lm::Dataset other{lm::columns(std::vector{0.0, 1.0, 2.0}, std::vector{7.0, 8.0, 9.0}),
                          std::vector{0, 1, 2},
                          {.columns = {{"colour", {"green", "blue", "red"}}, {"size"}},
                           .classes = {{"yes", "maybe", "no"}}}};
  const auto data = lm::conform(other, schema);
  CHECK(lm::csv_header(data) + lm::csv_rows(data) ==
        "size,colour,label\n7,green,yes\n8,,maybe\n9,red,no\n");
  CHECK(data.y == std::vector<lm::Label>{1, 2, 0});
  CHECK_ERROR("no column \"weight\"", lm::conform(other, {.columns = {{"weight"}}, .width = 1}));
  CHECK_ERROR("numbers in one data set", lm::conform(other, {.columns = {{"colour"}}, .width = 1}));
}

TEST_CASE("scores match a count by hand") {
  lm::Scores scores{{{"a", "b"}, {0, 1}}};
  const lm::Dataset truth{lm::columns(std::vector<double>(5)),
                          std::array{0, 0, 1, 1, 2},
                          {.classes = {{"b", "a", "c"}}}};
  scores.add(std::vector<lm::Label>{1, 0, 0, 0, 0}, truth);
  CHECK(scores.accuracy() == 0.6);
  CHECK(scores.classes()[0].precision() == 0.5);
  CHECK(scores.classes()[0].recall() == 1.0);
  CHECK(scores.classes()[1].recall() == 0.5);
  CHECK(scores.classes()[2].name == "c");
  CHECK(!scores.classes()[2].precision());
}

TEST_CASE("Agrawal rows are the same however they are shared out") {
  const lm::AgrawalOptions options{.function = 2, .attributes = 12};
  std::string shared;
  for (Index part = 0; part < 7; ++part)
    shared += lm::csv_rows(lm::agrawal(lm::share({0, 100}, 7, part), options));
  CHECK(shared == lm::csv_rows(lm::agrawal({0, 100}, options)));
  CHECK(shared !=
        lm::csv_rows(lm::agrawal({0, 100}, {.function = 2, .attributes = 12, .seed = 2})));
  CHECK(lm::csv_header(lm::agrawal({}, {.attributes = 4})) == "salary,commission,age,loan,group\n");
}

TEST_CASE("Agrawal labels follow the published rules") {
  const auto accuracy = [](const lm::AgrawalOptions& options, auto in_group_a) {
    const auto data = lm::agrawal({0, 200'000}, options);
    double right = 0;
    for (Index row = 0; row < data.rows(); ++row) {
      right += in_group_a(data.x(row, 0), data.x(row, 1), data.x(row, 2), data.x(row, 8)) ==
                       (data.y[row] == 0)
                   ? 1
                   : 0;
    }
    return right / 200'000;
  };
  const auto f2 = [](double salary, double /*commission*/, double age, double /*loan*/) {
    const double low = age < 40 ? 50e3 : age < 60 ? 75e3 : 25e3;
    return salary >= low && salary <= low + 50e3;
  };
  const auto f7 = [](double salary, double commission, double /*age*/, double loan) {
    return 2 * (salary + commission) / 3 - loan / 5 - 20e3 > 0;
  };
  CHECK(accuracy({.function = 2, .perturbation = 0}, f2) > 0.9999);
  CHECK(accuracy({.perturbation = 0}, f7) > 0.9999);
  CHECK(accuracy({}, f7) == Approx(0.9684).margin(0.002));
}
