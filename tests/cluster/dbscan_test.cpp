#include <lodemill/dbscan.hpp>
#include <numeric>

#include "support/points.hpp"
#include "support/stored.hpp"

namespace {

struct PlainDbscan {
  std::vector<bool> core;
  std::vector<lm::Label> labels;

  /// DBSCAN as its definition reads.
  PlainDbscan(const lm::Features& x, const lm::DbscanOptions& options)
      : core(x.rows()), labels(x.rows(), lm::noise) {
    const auto coordinate = [&](Index row, Index i) {
      const double length = options.periodic[i];
      return length > 0 ? x(row, i) - length * std::floor(x(row, i) / length) : x(row, i);
    };
    std::vector<std::vector<std::tuple<double, std::vector<double>, Index>>> near(x.rows());
    for (Index row = 0; row < x.rows(); ++row) {
      std::vector<double> own(x.width());
      for (Index i = 0; i < x.width(); ++i) own[i] = coordinate(row, i);
      for (Index other = 0; other < x.rows(); ++other) {
        double sum = 0;
        for (Index i = 0; i < x.width(); ++i) {
          const double gap = x(row, i) - x(other, i);
          sum +=
              std::pow(options.periodic[i] > 0 ? std::remainder(gap, options.periodic[i]) : gap, 2);
        }
        if (std::sqrt(sum) <= options.radius) near[other].emplace_back(sum, own, row);
      }
    }
    for (Index row = 0; row < x.rows(); ++row)
      core[row] = std::ssize(near[row]) >= options.min_points;
    std::vector<Index> first(x.rows(), -1);
    for (Index start = 0; start < x.rows(); ++start) {
      for (std::vector open{start}; !open.empty();) {
        const Index row = open.back();
        open.pop_back();
        if (!core[row] || first[row] >= 0) continue;
        first[row] = start;
        for (const auto& neighbour : near[row]) open.push_back(std::get<2>(neighbour));
      }
    }
    for (Index row = 0; row < x.rows(); ++row) {
      std::erase_if(near[row],
                    [&](const auto& neighbour) { return !core[std::get<2>(neighbour)]; });
      if (!core[row] && !near[row].empty())
        first[row] = first[std::get<2>(std::ranges::min(near[row]))];
    }
    number(first, options.min_size);
  }

  void number(const std::vector<Index>& first, Index min_size) {
    std::vector<std::pair<Index, Index>> groups;
    for (Index row = 0; row < std::ssize(first); ++row) {
      if (const Index size = std::ranges::count(first, row); size >= min_size)
        groups.emplace_back(-size, row);
    }
    std::ranges::sort(groups);
    for (std::size_t row = 0; row < first.size(); ++row) {
      const auto found = std::ranges::find(groups, first[row], &std::pair<Index, Index>::second);
      if (found != groups.end()) labels[row] = found - groups.begin();
    }
  }
};

template <class T>
std::vector<T> slice_of(const std::vector<T>& all, lm::Range rows) {
  return {all.begin() + rows.begin, all.begin() + rows.end};
}

}  // namespace

TEST_CASE("DBSCAN equals brute force, with ties, duplicates, tiny boxes and empty ranks", "[mpi]") {
  const auto context = world(2);
  for (Index seed = 0; seed < (context.size() == 1 ? 120 : 30); ++seed) {
    CAPTURE(seed);
    lm::Random random{11, seed};
    const Index width = 1 + seed % 5;
    const Index rows = 1 + random.below(seed % 7 == 0 ? 8 : 400);
    const double radius = 1 + static_cast<double>(random.below(4));
    const double side =
        std::ceil(radius * std::pow(static_cast<double>(rows), 1 / static_cast<double>(width)) *
                  random.uniform(0.3, 2));
    lm::DbscanOptions options{.radius = radius,
                              .min_points = seed % 3 == 0 ? 1 : 2 + random.below(9),
                              .min_size = 1 + random.below(3)};
    for (Index i = 0; i < width; ++i)
      options.periodic.push_back(
          std::array{0.0, side, side, 1.0, 3.0}.at(random.below(seed % 4 == 0 ? 5 : 3)));
    const double steps = random.below(2) == 0 ? 1 : 64;
    const bool sorted = random.below(2) == 0;
    const auto coordinate = [&](Index row, Index column) {
      const double share =
          sorted && column == 0
              ? static_cast<double>(row) / static_cast<double>(rows)
              : lm::Random{static_cast<std::uint64_t>(seed), 10 * row + column}.uniform();
      return std::round(steps * side * (row % 3 == 0 && !sorted ? share / 8 : share)) / steps - 2;
    };
    const auto all = rows_from({0, rows}, width, coordinate);
    const PlainDbscan expected{all, options};
    const auto one = lm::Dbscan<>{options}.train(alone(), all);
    const int busy = seed % 2 == 0 ? context.size() : std::max(1, context.size() - 1);
    const lm::Range own =
        context.rank() < busy ? lm::share({0, rows}, busy, context.rank()) : lm::Range{};
    const auto x = rows_from(own, width, coordinate);
    const auto replicated = lm::Dbscan<>{options}.train(context, x);
    CHECK((replicated.report.labels == slice_of(expected.labels, own)));
    CHECK((replicated.report.core == slice_of(expected.core, own)));
    CHECK((replicated.report.catalogue == one.report.catalogue));
    CHECK((replicated.model == one.model));
    const auto [model, report] =
        lm::Dbscan<lm::TablePolicy<lm::Distributed>>{options}.train(context, x);
    CHECK((report.labels == replicated.report.labels));
    CHECK((model == one.model));
    CHECK(lm::all_reduce<lm::Sum>(context.ranks(), report.catalogue.size()) == report.clusters);
    for (Index row = 0; row < report.catalogue.size(); ++row)
      CHECK(report.catalogue.radii[row] == one.report.catalogue.radii[report.catalogue.label(row)]);
  }
}

TEST_CASE("compact shares stay in place, and exchange only their surfaces", "[mpi]") {
  const auto context = world();
  const Index rank = context.rank();
  const auto x = rows_from({0, 4000}, 2, [&](Index r, Index c) {
    return 100 * (lm::Random{2, 8000 * rank + 2 * r + c}.uniform() +
                  (c == 0 ? static_cast<double>(rank) - 0.5 : 0));
  });
  const auto report =
      lm::Dbscan<lm::TablePolicy<lm::Distributed>>{
          {.radius = 1, .min_points = 1, .periodic = {100.0 * context.size(), 100}}}
          .train(context, x)
          .report;
  CHECK_FALSE(report.redistributed);
  CHECK(report.ghosts < 150);
  CHECK(report.catalogue.size() < 4000);
}

TEST_CASE("the catalogue weighs and measures a group across the boundary", "[mpi]") {
  const auto context = world();
  const std::vector<std::array<double, 3>> all = {{9.5, 1, 1},  {5, 5, 0},   {0.5, 1, 3},
                                                  {-0.5, 2, 0}, {5, 5.5, 0}, {3, 8, 7}};
  const lm::Range own = lm::share({0, 6}, context.size(), context.rank());
  lm::Dataset data{rows_from(own, 2, [&](Index r, Index c) { return all[r].at(c); })};
  data.weights = rows_from(own, 1, [&](Index r, Index /*c*/) { return all[r][2]; }).column(0);
  const lm::DbscanOptions options{.radius = 1, .min_points = 1, .periodic = {10, 0}};
  const auto [model, report] = lm::Dbscan<>{options}.train(context, data);
  const lm::Catalogue& groups = report.catalogue;
  REQUIRE(groups.sizes == std::vector<Index>{3, 2, 1});
  CHECK(groups.masses[0] == Approx(4));
  CHECK(groups.centres(0, 0) == Approx(0.25));
  CHECK(groups.centres(0, 1) == Approx(1));
  CHECK(groups.radii[0] == Approx(std::sqrt(3.0 / 16)));
  CHECK(groups.extents(0, 0) == 1);
  CHECK(groups.masses[1] == 0);
  CHECK(groups.centres(1, 1) == 5.25);
  CHECK(groups.masses[2] == 7);
  CHECK(loaded<lm::ClusterModel>(stored(model)).predict(Eigen::Matrix2d{{10.1, 2.2}, {7, 3}}) ==
        std::vector<lm::Label>{0, lm::noise});

  const Folder folder;
  const auto divided = lm::Dbscan<lm::TablePolicy<lm::Distributed>>{options}.train(context, data);
  lm::write_catalogue(context, divided.report.catalogue, model.schema(),
                      folder.path() / "groups.csv");
  if (context.rank() == 0) {
    const auto read = lm::read(alone(), lm::File{folder.path() / "groups.csv",
                                                 {.columns = {"size", "mass"}, .labelled = false}});
    REQUIRE(read.rows() == 3);
    CHECK(std::array{read.x(0, 0), read.x(1, 0), read.x(2, 1)} == std::array{3.0, 2.0, 7.0});
  }
  data.weights = std::vector<double>(own.size(), -1);
  CHECK_ERROR("has the weight -1", lm::Dbscan<>{options}.fit(context, data));
  CHECK_ERROR("`radius` must be set", lm::Dbscan<>{{}}.fit(context, data));
  CHECK_ERROR("lengths for 3",
              lm::Dbscan<>{{.radius = 1, .periodic = {1, 2, 3}}}.fit(context, data.x));
}

TEST_CASE("groups are matched by their particles, whichever ranks those are on", "[mpi]") {
  const auto context = world();
  // Particle i is in group i / 10 at first. Later, group 0 has 4 to 16, group 1 has new particles,
  // and group 2 as many of group 2 as of group 3.
  const auto step = [&](Index shift, auto label_of) {
    std::vector<unsigned> identifiers;
    std::vector<lm::Label> labels;
    for (unsigned i = 0; i < 50; ++i) {
      if ((i * shift) % context.size() != context.rank() || (shift == 1 && i >= 40)) continue;
      identifiers.push_back(i);
      labels.push_back(label_of(Index{i}));
    }
    return lm::Membership{identifiers, labels};
  };
  const auto before = step(1, [](Index i) { return i / 10; });
  auto now = step(5, [](Index i) -> lm::Label {
    return i >= 4 && i <= 16 ? 0 : i >= 45 ? 1 : i >= 28 && i < 32 ? 2 : lm::noise;
  });
  std::vector<lm::Progenitor> expected = {{0, 1, 7, 7.0 / 13}, {1, -1, 0, 0}, {2, 2, 2, 0.5}};
  std::erase_if(expected,
                [&](const auto& own) { return std::ranges::count(now.labels, own.group) == 0; });
  CHECK((lm::match_groups(context, before, now) == expected));
  std::ranges::fill(now.identifiers, 3);
  CHECK_ERROR("two particles have the identifier 3", lm::match_groups(context, before, now));
}
