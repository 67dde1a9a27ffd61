#include <lodemill/lodemill.hpp>

#include "support/allocations.hpp"
#include "support/methods.hpp"
#include "support/support.hpp"

namespace {

enum class Cloud { uniform, normal, surface, sheared, cylinder };

/// Points of a cloud, sorted out by a ball in its own coordinates that holds a tenth of them.
struct HoledCloud {
  Eigen::MatrixXd training, held_out, in_hole, beyond;

  HoledCloud(Cloud cloud, Index width) {
    const Index own_width = cloud == Cloud::surface ? width / 3 + 1 : width;
    constexpr Index count = 20'000;
    Eigen::MatrixXd places(count, own_width);
    lm::Random random{static_cast<std::uint64_t>(cloud), width};
    for (double& value : places.reshaped())
      value = cloud == Cloud::normal ? random.normal() : random.uniform(-1, 1);
    Eigen::MatrixXd x(count, width);
    for (Index i = 0; i < width; ++i) {
      const auto turn = static_cast<double>(i);
      x.col(i) =
          i < own_width
              ? places.col(i).eval()
              : (turn * places.col(0) / 2 + places.rowwise().sum()).array().sin().matrix().eval();
      if (cloud == Cloud::sheared) x.col(i) += 1.5 * places.leftCols(i).rowwise().sum();
      x.col(i) = std::pow(10, turn) * (x.col(i).array() + 5);
    }
    const Eigen::VectorXd distances =
        (places.leftCols(cloud == Cloud::cylinder ? 2 : own_width).array() - 0.1)
            .matrix()
            .rowwise()
            .norm();
    Eigen::VectorXd sorted = distances;
    std::ranges::sort(sorted);
    std::array<std::vector<Index>, 3> rows;
    for (Index row = 0; row < count; ++row) {
      if (distances[row] > sorted[count / 10]) rows[row % 3 == 0 ? 1 : 0].push_back(row);
      if (distances[row] < sorted[count / 10] / 2) rows[2].push_back(row);
    }
    training = x(rows[0], Eigen::all);
    beyond = held_out = x(rows[1], Eigen::all);
    in_hole = x(rows[2], Eigen::all);
    for (Index row = 0; row < beyond.rows(); ++row) {
      const auto column = training.col(row % width);
      const double past = random.uniform(0, 0.3) * (column.maxCoeff() - column.minCoeff());
      beyond(row, row % width) = row % 5 < 2 ? column.maxCoeff() + past : column.minCoeff() - past;
    }
  }
};

template <class Model>
double flagged(const Model& model, const lm::Features& x) {
  return static_cast<double>(
             std::ranges::count_if(model.novelty(x), [](double own) { return own > 1; })) /
         static_cast<double>(x.rows());
}

lm::Network with_novelty_of(const Eigen::MatrixXd& x, const lm::Schema& names = {}) {
  return lm::BackPropagation<>{{.hidden = {}, .epochs = 1}}.fit(
      alone(), {x, lm::Features{Eigen::VectorXd::LinSpaced(x.rows(), 0, 1)}, names});
}

}  // namespace

TEST_CASE("Novelty flags rows in a hole and beyond the range, and few others") {
  for (const Cloud cloud :
       {Cloud::uniform, Cloud::normal, Cloud::surface, Cloud::sheared, Cloud::cylinder}) {
    for (const Index width : {2, 6}) {
      CAPTURE(cloud, width);
      const HoledCloud rows{cloud, width};
      const lm::Network network = with_novelty_of(rows.training);
      CHECK(flagged(network, rows.held_out) <= 0.02);
      CHECK(flagged(network, rows.beyond) >= 0.95);
      CHECK(rows.in_hole.rows() > 20);
      CHECK(flagged(network, rows.in_hole) >= 0.95);
    }
  }
}

TEST_CASE("Novelty flags a gap in one feature, a changed constant, and an unseen category or gap") {
  Eigen::MatrixXd x(4000, 8);
  lm::Random random{2, 2};
  for (double& value : x.reshaped()) value = random.uniform();
  x.col(0) = (x.col(0).array() > 0.4).select(x.col(0).array() + 0.1, x.col(0));
  x.col(1).setConstant(7);
  x.col(2) = (2 * x.col(2)).array().floor();
  x.col(3) = (x.col(3).array() < 0.1).select(lm::missing_value, x.col(3));
  const auto network = with_novelty_of(
      x, {.columns = {{"a"}, {"b"}, {"c", {"p", "q", "r"}}, {"d"}, {"e"}, {"f"}, {"g"}, {"h"}},
          .missing = lm::Missing::mean});
  const auto flagged_with = [&](Index column, double value) {
    Eigen::MatrixXd moved = x;
    moved.col(column).setConstant(value);
    return flagged(network, moved);
  };
  CHECK(flagged_with(3, lm::missing_value) < 0.02);
  CHECK(flagged_with(0, 0.45) == 1);
  CHECK(flagged_with(1, 7.001) == 1);
  CHECK(flagged_with(2, 2) == 1);
  CHECK(flagged_with(2, lm::missing_value) == 1);
  CHECK(flagged_with(4, lm::missing_value) == 1);
  CHECK(flagged_with(5, HUGE_VAL) == 1);
}

TEST_CASE("Novelty takes a single row, equal rows, and many sparse features") {
  for (const Index rows : {1, 2, 30}) {
    const auto network = with_novelty_of(Eigen::MatrixXd::Constant(rows, 2, 3));
    CHECK(network.novelty_one(std::array{3.0, 3.0}) <= 1);
    CHECK(network.novelty_one(std::array{3.0, 4.0}) > 1);
  }
  const lm::SparseGenerator generator{{.features = 5000, .density = 0.004}};
  const auto model =
      lm::ParallelSgd<>{{.epochs = 1, .novelty = true}}.fit(alone(), generator({0, 3000}));
  CHECK(flagged(model, generator({3000, 5000}).x) < 0.02);
  CHECK(model.novelty_one(std::vector<double>(5000, 1)) > 1);
}

TEST_CASE("Every supervised method has the same novelty on any ranks, and keeps it in its file",
          "[mpi]") {
  const lm::Dataset all = two_clouds({0, 900});
  const auto check = [&]<class Trainer>(const Trainer& trainer) {
    const auto model = trainer.fit(world(), two_clouds(ragged_share(world(), 900)));
    INFO(model.kind);
    const auto expected = trainer.fit(alone(), all).novelty(all);
    std::vector<double> found(900);
    const Index before = allocations_made;
    model.novelty(all.x, found);
    const double far = model.novelty_one(std::array{9.0, -9.0, 0.0});
    const Index made = allocations_made - before;
    CHECK(made == 0);
    CHECK(far > 2);
    CHECK(found == expected);
    CHECK(found[5] == model.novelty_one(std::array{all.x(5, 0), all.x(5, 1), all.x(5, 2)}));
    CHECK((loaded<typename Trainer::Model>(stored(model)) == model));
    CHECK((lm::ModelFile{"m", lm::to_bytes(model)}.get<typename Trainer::Model>() == model));
  };
  check(lm::DecisionTree<>{{.novelty = true}});
  check(lm::RandomForest<>{{.trees = 2, .novelty = true}});
  check(lm::GradientBoosting<>{{.trees = 2, .novelty = true}});
  check(lm::AveragedSvm<>{{.novelty = true}});
  check(lm::ParallelSgd<>{{.epochs = 1, .novelty = true}});
  check(lm::BackPropagation<>{{.hidden = {4}, .epochs = 1, .novelty = true}});
  CHECK_ERROR("no measure of novelty", lm::DecisionTree<>{}.fit(alone(), all).novelty(all));
}
