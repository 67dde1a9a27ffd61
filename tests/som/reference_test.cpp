#include <lodemill/som/detail/online.hpp>
#include <numeric>

#include "support/map_data.hpp"

namespace {

/// All units by their distance from a row, as a plain loop has it.
std::vector<std::pair<double, Index>> ranking(const Eigen::MatrixXd& units,
                                              const Eigen::RowVectorXd& row) {
  std::vector<std::pair<double, Index>> all;
  for (Index unit = 0; unit < units.rows(); ++unit) {
    double sum = 0;
    for (Index i = 0; i < row.size(); ++i)
      sum += std::isnan(row[i]) ? 0 : (row[i] - units(unit, i)) * (row[i] - units(unit, i));
    all.emplace_back(sum, unit);
  }
  std::ranges::sort(all);
  return all;
}

/// The squared distance on the 6 x 11 map, to the nearest copy on a torus.
double map_distance(const lm::SomOptions& options, Index a, Index b) {
  const bool hexagonal = options.grid == lm::MapGrid::hexagonal;
  const auto across = [&](Index unit) {
    return static_cast<double>(unit % 11) + (hexagonal && unit / 11 % 2 == 1 ? 0.5 : 0);
  };
  const Index rise = a / 11 - b / 11;
  double least = HUGE_VAL;
  for (int copy = options.toroidal ? 0 : 4; copy < (options.toroidal ? 9 : 5); ++copy) {
    const int down = copy / 3 - 1;
    least = std::min(least, std::pow(across(a) - across(b) + 11 * (copy % 3 - 1), 2) +
                                (hexagonal ? 0.75 : 1) * std::pow(rise + Index{6} * down, 2));
  }
  return least;
}

double pull(const lm::SomOptions& options, Index a, Index b, double radius) {
  const double squared = map_distance(options, a, b);
  if (options.neighbourhood == lm::Neighbourhood::bubble) return squared <= radius * radius ? 1 : 0;
  return std::exp(-squared / (2 * radius * radius));
}

double gap_from(const lm::SomModel& model, const Eigen::MatrixXd& expected) {
  const lm::RowMatrix codebook = model.codebook();
  return (Eigen::Map<const Eigen::MatrixXd>{codebook.data(), codebook.cols(), codebook.rows()}
              .transpose() -
          expected)
      .cwiseAbs()
      .maxCoeff();
}

lm::SomModel model_of(const Eigen::MatrixXd& units, lm::Lattice lattice) {
  const lm::RowMatrix rows = to_rows(units);
  return lm::SomModel{{.preprocessor = lm::Preprocessor::keeping_missing(
                           {.width = units.cols()}, lm::Standardization::none(units.cols())),
                       .lattice = lattice,
                       .units = {rows.data(), rows.data() + units.size()},
                       .hits = std::vector<Index>(units.rows())}};
}

}  // namespace

TEST_CASE("A batch epoch is the mean of the rows, weighted by their winners' neighbourhood") {
  for (auto options : every_kind_of_map()) {
    for (const auto& [radius, gaps] : {std::pair{1.0, 0.0}, {2.0, 0.1}, {2.7, 0.0}, {6.1, 0.0}}) {
      CAPTURE(options.grid, options.toroidal, options.neighbourhood, radius);
      const Eigen::MatrixXd x = map_rows({0, 50}, 5, 1000, gaps);
      Eigen::MatrixXd units = map_rows({0, 66}, 5, 1000, 0, 9);
      options.codebook = to_rows(units);
      options.epochs = 1;
      options.radius = radius;
      Eigen::MatrixXd sums = 0 * units;
      Eigen::MatrixXd weights = sums;
      for (Index row = 0; row < x.rows(); ++row) {
        const Index winner = ranking(units, x.row(row))[0].second;
        for (Index unit = 0; unit < 66; ++unit) {
          const double weight = pull(options, unit, winner, radius);
          sums.row(unit).array() +=
              x.row(row).array().isNaN().select(0, weight * x.row(row).array());
          weights.row(unit).array() += weight * (!x.row(row).array().isNaN()).cast<double>();
        }
      }
      units = (weights.array() > 0).select(sums.cwiseQuotient(weights), units);
      CHECK(gap_from(lm::SelfOrganizingMap<>{options}.fit(alone(2), x), units) < 1e-10);
    }
  }
}

TEST_CASE("Online steps follow Kohonen's rule") {
  for (auto options : every_kind_of_map()) {
    CAPTURE(options.grid, options.toroidal, options.neighbourhood);
    const Eigen::MatrixXd x = map_rows({0, 40}, 4, 0, 0.05);
    Eigen::MatrixXd units = map_rows({0, 66}, 4, 0, 0, 9);
    options.codebook = to_rows(units);
    options.mode = lm::SomMode::online;
    options.epochs = 2;
    options.radius = 4.2;
    options.final_radius = 0.4;
    for (Index step = 0; step < 80; ++step) {
      const Eigen::RowVectorXd row =
          x.row(lm::detail::OnlineEpochs::order(40, options.seed, step / 40)[step % 40]);
      const double done = static_cast<double>(step) / 79;
      const Index winner = ranking(units, row)[0].second;
      for (Index unit = 0; unit < 66; ++unit) {
        const double share = 0.5 * std::pow(0.02 / 0.5, done) *
                             pull(options, unit, winner, 4.2 * std::pow(0.4 / 4.2, done));
        units.row(unit).array() +=
            row.array().isNaN().select(0, share * (row - units.row(unit)).array());
      }
    }
    CHECK(gap_from(lm::SelfOrganizingMap<>{options}.fit(alone(), x), units) < 1e-7);
  }
}

TEST_CASE("The two best units are those of brute force, wherever the data lies") {
  for (const Index width : {1, 3, 70}) {
    for (const auto& [offset, gaps] : {std::pair{0.0, 0.0}, {1000.0, 0.0}, {1e7, 0.2}}) {
      CAPTURE(width, offset);
      Eigen::MatrixXd units = map_rows({0, 1100}, width, offset, 0, 9);
      units.middleRows(300, 300) =
          units.topRows(300) + 1e-7 * map_rows({0, 300}, width);  // Floats cannot tell these apart.
      units.row(900) = units.row(5);
      units.row(901).array() += 1e9;
      Eigen::MatrixXd x = map_rows({0, 110}, width, offset, width > 1 ? gaps : 0);
      x.row(0) = units.row(5);
      x.row(1) = units.row(901);
      const auto model = model_of(units, {22, 50});
      const auto matches = model.match(x, 2);
      const auto winners = model.predict(x);
      for (Index row = 0; row < x.rows(); ++row) {
        if (x.row(row).array().isNaN().all()) continue;
        const auto expected = ranking(units, x.row(row));
        REQUIRE(std::array{matches[row].best, matches[row].second, winners[row]} ==
                std::array{expected[0].second, expected[1].second, expected[0].second});
        REQUIRE(model.match_one(x.row(row)) == matches[row]);
      }
    }
  }
}

TEST_CASE("A row that floats cannot hold gets its unit, and one with no value none") {
  const auto model = model_of(Eigen::Vector3d{0, 1e-30, 1e30}.replicate(1, 2), {1, 3});
  const Eigen::Matrix<double, 4, 2> x{
      {1e-30, 1e-30}, {1e45, 1e45}, {1e46, 1e46}, {std::nan(""), std::nan("")}};
  CHECK(model.predict(x.topRows(2)) == std::vector<lm::Label>{1, 2});
  CHECK(model.predict(x).back() == lm::no_unit);
  CHECK_ERROR("not finite", model.predict(Eigen::RowVector2d{HUGE_VAL, 0}));
  CHECK_ERROR("1e100", model.predict(Eigen::RowVector2d{1e101, 0}));
}

TEST_CASE("The U-matrix, the hits and the errors are those of their definitions") {
  const Eigen::MatrixXd x = map_rows({0, 300}, 2);
  for (const auto& options : every_kind_of_map()) {
    const auto trained = lm::SelfOrganizingMap<>{options}.train(alone(), x);
    const lm::RowMatrix codebook = trained.model.codebook();
    const Eigen::MatrixXd units =
        Eigen::Map<const Eigen::MatrixXd>{codebook.data(), 2, 66}.transpose();
    const double near = options.grid == lm::MapGrid::hexagonal ? 1.01 : 2.01;
    std::vector<Index> hits(66);
    Eigen::Array2d errors{0, 0};
    for (Index row = 0; row < 300; ++row) {
      const auto best = ranking(units, x.row(row));
      ++hits[best[0].second];
      errors +=
          Eigen::Array2d{std::sqrt(best[0].first),
                         map_distance(options, best[0].second, best[1].second) > near ? 1 : 0} /
          300;
      REQUIRE(trained.report.units[row] == best[0].second);
    }
    CHECK(std::ranges::equal(trained.model.hits(), hits));
    CHECK(errors.isApprox(
        Eigen::Array2d{trained.report.quantisation_error, trained.report.topographic_error}));
    CHECK(errors[0] < 0.35);
    for (const Index unit : {0, 11, 27, 65}) {
      std::vector<double> gaps;
      for (Index other = 0; other < 66; ++other) {
        if (other != unit && map_distance(options, unit, other) < near)
          gaps.push_back((units.row(unit) - units.row(other)).norm());
      }
      CHECK(std::abs(trained.model.u_matrix()[unit] * static_cast<double>(gaps.size()) -
                     std::reduce(gaps.begin(), gaps.end())) < 1e-12);
    }
  }
}

TEST_CASE("The default map suits long data, many units and far values") {
  Eigen::MatrixXd x = map_rows({0, 1000}, 2);
  const auto error = [&](const lm::SomOptions& options, const auto& rows) {
    return lm::SelfOrganizingMap<>{options}.train(alone(), rows).report.topographic_error;
  };
  CHECK(error({}, x * Eigen::Vector2d{10, 1}.asDiagonal()) < 0.08);
  CHECK(error({.map = lm::MapSize{50, 50}}, x.topRows(40)) < 0.15);
  x(7, 0) = 1000;
  const auto scales = lm::SelfOrganizingMap<>{{.standardize = true}}
                          .fit(alone(), x)
                          .parts()
                          .preprocessor.scaling()
                          .scales;
  CHECK(std::abs(scales[0] - 1) < 0.1);
  x(7, 0) = -1e20;
  CHECK_ERROR("the value -1e+20", lm::SelfOrganizingMap<>{}.fit(alone(), x));
}
