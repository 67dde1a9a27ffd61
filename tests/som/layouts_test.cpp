#include "support/map_data.hpp"

namespace {

void check_every_layout(lm::SomOptions options, Index rows, Index width, double gaps) {
  const auto fit = [&](const lm::Context& context) {
    const lm::Range own = ragged_share(context, rows);
    const Eigen::MatrixXd x = map_rows(own, width, 50, gaps);
    std::vector<int> y(own.size());
    for (Index row = 0; row < own.size(); ++row) y[row] = x(row, 0) > 50 ? 7 : 4;
    return lm::to_text(lm::SelfOrganizingMap<>{options}.fit(context, x, y));
  };
  const std::string expected = fit(alone());
  const int ranks = world().size();
  for (int data = 1; data <= (options.mode == lm::SomMode::online ? 1 : ranks); ++data) {
    for (const auto assignment : {lm::Assignment::block, lm::Assignment::skewed}) {
      if (ranks % data != 0) continue;
      options.shape = {data, ranks / data};
      options.assignment = assignment;
      CAPTURE(data, assignment, options.grid, options.toroidal, options.neighbourhood, width);
      CHECK((fit(world(ranks <= 2 && assignment == lm::Assignment::block ? 3 : 1)) == expected));
    }
  }
}

}  // namespace

TEST_CASE("No layout changes a byte of a map", "[mpi][grids]") {
  int turn = 0;
  for (auto options : every_kind_of_map()) {
    options.epochs = 3;
    options.start = ++turn % 3 == 0 ? lm::SomStart::samples : lm::SomStart::components;
    options.standardize = turn > 5;
    check_every_layout(options, 250, 2 + turn, turn % 3 == 1 ? 0.1 : 0);
    options.mode = lm::SomMode::online;
    options.epochs = 1;
    check_every_layout(options, 40, 2 + turn, 0.05);
  }
  check_every_layout({.map = lm::MapSize{1, 2}, .epochs = 2}, 5, 3, 0);
  check_every_layout({.map = lm::MapSize{31, 29}, .epochs = 2}, 200, 100, 0);
  check_every_layout({.map = lm::MapSize{31, 29}, .mode = lm::SomMode::online, .epochs = 1}, 10,
                     100, 0);
}

TEST_CASE("The skewed assignment shares a local update evenly, and blocks do not", "[mpi]") {
  const auto context = world();
  const int ranks = context.size();
  // Every row is won in the first few rows of the map.
  Eigen::MatrixXd places(28 * 28, 2);
  for (Index unit = 0; unit < places.rows(); ++unit)
    places.row(unit) = Eigen::RowVector<Index, 2>{unit / 28, unit % 28}.cast<double>();
  const Eigen::MatrixXd x =
      map_rows(ragged_share(context, 100), 2) * Eigen::Vector2d{0.5, 6}.asDiagonal();
  const auto imbalance = [&](lm::Assignment assignment) {
    const lm::SomOptions options{.map = lm::MapSize{28, 28},
                                 .neighbourhood = lm::Neighbourhood::bubble,
                                 .mode = lm::SomMode::online,
                                 .epochs = 1,
                                 .radius = 3,
                                 .final_radius = 3,
                                 .rate = 0.01,
                                 .final_rate = 0.01,
                                 .codebook = to_rows(places),
                                 .assignment = assignment};
    const auto report = lm::SelfOrganizingMap<lm::ParallelPolicy<lm::Node>>{options}
                            .train(context, (x.rowwise() + Eigen::RowVector2d{1, 14}).eval())
                            .report;
    CHECK(report.own_units <= 28 * lm::ceil_div(28, ranks));
    return static_cast<double>(ranks *
                               lm::all_reduce<lm::Maximum>(context.ranks(), report.unit_updates)) /
           static_cast<double>(lm::all_reduce<lm::Sum>(context.ranks(), report.unit_updates));
  };
  CHECK(imbalance(lm::Assignment::skewed) < 1.1);
  CHECK(imbalance(lm::Assignment::block) > 0.85 * ranks);
}

TEST_CASE("A fault or a stop on one rank reaches all that train a map", "[mpi]") {
  const auto context = world();
  const bool last = context.rank() == context.size() - 1;
  const Eigen::MatrixXd x = map_rows(lm::share({0, 70}, context.size(), context.rank()), 3);
  const lm::SelfOrganizingMap<> trainer;
  Eigen::MatrixXd bad = x;
  if (last) bad(1, 2) = HUGE_VAL;
  CHECK_ERROR("column \"x2\": inf", trainer.fit(context, bad));
  bad.col(2).fill(std::nan(""));
  CHECK_ERROR("has no value", trainer.fit(context, bad));
  CHECK_ERROR("past the limit",
              lm::SelfOrganizingMap<>{{.map = lm::MapSize{30'000, 30'000}}}.fit(context, x));
  if (context.size() > 1)
    CHECK_ERROR(
        "online training needs",
        lm::SelfOrganizingMap<lm::ParallelPolicy<lm::Data>>{{.mode = lm::SomMode::online}}.fit(
            context, x));
  const auto report =
      trainer
          .train(context, x,
                 [&](const lm::Progress& progress) {
                   return last && progress.step == 2 ? lm::Verdict::stop : lm::Verdict::proceed;
                 })
          .report;
  CHECK(report.stopped);
  CHECK(report.epochs == 2);
  CHECK(trainer.train(context, Eigen::MatrixXd::Constant(x.rows(), 2, 0.1).eval())
            .report.quantisation_error == 0);
}
