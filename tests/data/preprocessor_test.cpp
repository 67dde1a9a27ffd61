#include <lodemill/data/preprocessor.hpp>
#include <lodemill/lodemill.hpp>

#include "support/support.hpp"

TEST_CASE("a preprocessor gives the same inputs for dense rows, sparse rows and single ones") {
  const lm::Schema schema{.columns = {{"a"}, {"colour", {"red", "green"}}, {"b"}}, .width = 3};
  const lm::Preprocessor preprocessor{schema, {{1, 0, 0}, {2, 1, 10}}, {4, 0, 5}};
  Eigen::Matrix3d x;
  x << 0, 1, 2, lm::missing_value, 7, 0, 3, lm::missing_value, lm::missing_value;
  const std::vector<double> expected = {-2, 0, 1, 20, 6, 0, 0, 0, 4, 0, 0, 50};
  std::vector<double> inputs(12, -1);
  preprocessor.write(x, {0, 3}, inputs.data());
  CHECK(inputs == expected);
  preprocessor.write(Eigen::SparseMatrix<double, Eigen::RowMajor>{x.sparseView()}, {0, 3},
                     inputs.data());
  CHECK(inputs == expected);
  std::ranges::fill(inputs, 0);
  for (Index row = 0; row < 3; ++row)
    preprocessor.for_each_input(lm::RowView{x.row(row)}, [&](Index input, double value) {
      inputs[4 * row + input] = value;
    });
  CHECK(inputs == expected);

  CHECK_ERROR("column \"a\": the value is missing",
              lm::Preprocessor{schema}.number(0, lm::missing_value));
  CHECK_ERROR("column \"b\": 1e+101 is beyond the limit", preprocessor.number(2, 1e101));
  CHECK(std::isnan(lm::Preprocessor::keeping_missing(schema).number(0, lm::missing_value)));
}

TEST_CASE("the linear methods and the network treat a missing category alike") {
  const std::vector<double> colours = {0, 1, lm::missing_value, 0, 1, 0};
  lm::Dataset data{lm::columns(colours),
                   std::vector{0, 1, 1, 0, 1, 0},
                   {.columns = {{"colour", {"red", "green"}}}}};
  const auto check = [&](const auto& trainer) {
    data.schema.missing = {};
    CHECK_ERROR("row 2 of rank 0, column \"colour\": the value is missing",
                trainer.fit(alone(), data));
    data.schema.missing = lm::Missing::drop;
    CHECK(trainer.train(alone(), data).report.rows == 5);
    data.schema.missing = lm::Missing::mean;
    CHECK(trainer.train(alone(), data).report.rows == 6);
  };
  check(lm::AveragedSvm<>{});
  check(lm::ParallelSgd<>{{.epochs = 5}});
  check(lm::BackPropagation<>{{.epochs = 5}});
}

TEST_CASE("members of an array of structs are features, in place") {
  struct Particle {
    std::int32_t id;
    float mass;
    double position[2];  // NOLINT(modernize-avoid-c-arrays): simulations have these.
    std::array<float, 2> velocity;
  };
  std::vector<Particle> particles = {{1, 2, {3, 4}, {5, 6}}, {7, 8, {9, 10}, {11, 12}}};
  const auto x = lm::members(particles, &Particle::position, &Particle::mass, &Particle::velocity);
  particles[1].mass = -8;
  CHECK(lm::csv_rows(lm::Dataset{x}) == "3,4,2,5,6\n9,10,-8,11,12\n");
  CHECK(lm::members(std::vector{particles}, &Particle::mass)(0, 0) == 2);
  CHECK(lm::members(std::span{particles}.first(0), &Particle::position).width() == 2);
}
