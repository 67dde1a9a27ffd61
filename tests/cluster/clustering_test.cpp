#include <algorithm>
#include <cmath>
#include <functional>
#include <lodemill/cluster.hpp>
#include <lodemill/data/blobs.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/plot/cluster.hpp>
#include <vector>

#include "support/points.hpp"
#include "support/stored.hpp"

namespace {

/// Three round clusters, taking turns, 10 deviations apart in each column.
double three_blobs(Index row, Index column) {
  return 10 * static_cast<double>(row % 3) + lm::Random{5, 100 * row + column}.normal();
}

/// The thesis' method, as it reads.
std::vector<lm::Label> reference_labels(const lm::Features& x, const lm::Density& density,
                                        double threshold, Index count, Index least) {
  const auto passes = [&](Index a, Index b) {
    Eigen::RowVectorXd middle(x.width());
    for (Index i = 0; i < x.width(); ++i) middle[i] = (x(a, i) + x(b, i)) / 2;
    return density(middle)[0] > threshold;
  };
  std::vector<Index> first(x.rows());
  std::vector<std::pair<Index, Index>> edges;
  const auto neighbours = brute_force_neighbours(x, count);
  for (Index row = 0; row < x.rows(); ++row) {
    first[row] = passes(row, row) ? row : -1;
    for (const Index other : neighbours[row]) {
      if (passes(row, row) && passes(other, other) && passes(row, other))
        edges.emplace_back(row, other);
    }
  }
  for (std::vector<Index> before; before != first;) {
    before = first;
    for (const auto& [a, b] : edges) first[a] = first[b] = std::min(first[a], first[b]);
  }
  std::vector<std::pair<Index, Index>> clusters;
  for (Index row = 0; row < x.rows(); ++row) {
    if (const Index size = std::ranges::count(first, row); size >= least)
      clusters.emplace_back(-size, row);
  }
  std::ranges::sort(clusters);
  std::vector<lm::Label> labels(x.rows(), lm::noise);
  for (Index label = 0; label < std::ssize(clusters); ++label) {
    for (Index row = 0; row < x.rows(); ++row)
      labels[row] = first[row] == clusters[label].second ? label : labels[row];
  }
  return labels;
}

std::vector<lm::Label> part_of(const std::vector<lm::Label>& labels, lm::Range rows) {
  return {labels.begin() + rows.begin, labels.begin() + rows.end};
}

}  // namespace

TEST_CASE("the neighbours equal brute force, with ties by row", "[mpi]") {
  check_neighbours({.packet_size = 64});
}

TEST_CASE("with a threshold, the labels are those of the plain method", "[mpi]") {
  const auto context = world(2);
  const auto blobs =
      lm::BlobGenerator{{.dimensions = 2, .clusters = 4, .noise = 0.3, .separation = 5}}({0, 500});
  for (const double cells : {1e6, 14.0}) {  // Coarse rounding makes many copies of each point.
    const auto coordinate = [&](Index row, Index column) {
      return std::round(blobs.x(row, column) * cells) / cells;
    };
    const auto own = lm::share({0, 500}, context.size(), context.rank());
    for (const auto& [threshold, least] : {std::pair{0.4, 1}, {2.0, 5}}) {
      const lm::SparseGridClustering<lm::TablePolicy<lm::Distributed>> trainer{
          {.threshold = threshold,
           .level = 5,
           .lambda = 1e-4,
           .neighbours = 4,
           .min_size = least,
           .bounds = {{0, 1}}}};
      const auto [model, report] = trainer.train(context, rows_from(own, 2, coordinate));
      const auto expected = reference_labels(rows_from({0, 500}, 2, coordinate), model.density(),
                                             threshold, 4, least);
      CHECK(report.labels == part_of(expected, own));
      CHECK(report.sizes.size() > 1);
      CHECK(report.noise_rows == std::ranges::count(expected, lm::noise));
    }
  }
}

TEST_CASE("labels and model are the same for all ranks, threads and tables", "[mpi]") {
  const Folder folder;
  for (const auto& [dimensions, rows] : {std::pair{2, 5}, {2, 9000}, {5, 1500}}) {
    const lm::BlobGenerator generator{{.dimensions = dimensions, .clusters = 4, .separation = 8}};
    const auto all = generator({0, rows});
    const lm::ClusterOptions options{.periodic = {dimensions == 2 && rows > 5 ? 0.9 : 0},
                                     .standardize = dimensions == 5,
                                     .sketch = {{1, 0}}};
    const auto expected = lm::SparseGridClustering<>{options}.train(alone(), all);
    const auto check = [&](const auto& trainer, const lm::Context& context) {
      const lm::Range own =
          context.rank() == context.size() / 2 ? lm::Range{0, all.rows()} : lm::Range{};
      const auto [model, report] = trainer.train(context, generator(own));
      CHECK((lm::to_text(model) == lm::to_text(expected.model)));
      CHECK((report.labels == part_of(expected.report.labels, own)));
      CHECK(report.significances == expected.report.significances);
      if (!report.catalogue.divided) CHECK((report.catalogue == expected.report.catalogue));
      CHECK((lm::plot(model, report.sketch) == lm::plot(expected.model, expected.report.sketch)));
    };
    check(lm::SparseGridClustering<>{options}, world(2));
    check(lm::SparseGridClustering<lm::TablePolicy<lm::Distributed>>{options}, world(1));
    const lm::File file{folder.write("a.csv", lm::csv_header(all) + lm::csv_rows(all)),
                        {.label = "label"}};
    CHECK((lm::SparseGridClustering<>{options}.fit(world(), file).density() ==
           expected.model.density()));
  }
}

TEST_CASE("basins that merge across ranks give the same clusters on any layout", "[mpi]") {
  // With five neighbours, these rows have several times the basins that a rank may gather.
  const auto context = world();
  const lm::ClusterOptions options{.level = 3, .neighbours = 5};
  const lm::Range own = lm::share({0, 60'000}, context.size(), context.rank());
  const auto expected = lm::SparseGridClustering<>{options}
                            .train(alone(), rows_from({0, 60'000}, 3, three_blobs))
                            .report;
  const auto report = lm::SparseGridClustering<lm::TablePolicy<lm::Distributed>>{options}
                          .train(context, rows_from(own, 3, three_blobs))
                          .report;
  CHECK((report.labels == part_of(expected.labels, own)));
  CHECK(report.significances == expected.significances);
}

TEST_CASE("thousands of basins merge into the clusters, and no further") {
  const auto x = rows_from({0, 300'000}, 2, [](Index row, Index column) {
    return (column == 0 ? 4.5 * static_cast<double>(row % 3) : 0) +
           lm::Random{5, 2 * row + column}.normal();
  });
  const auto sizes = lm::SparseGridClustering<>{}.train(alone(2), x).report.sizes;
  REQUIRE(sizes.size() == 3);
  CHECK(sizes[0] < 103'000);
  CHECK(sizes[2] > 97'000);
}

TEST_CASE("the order of the rows changes neither labels nor model") {
  const auto blobs =
      lm::BlobGenerator{{.dimensions = 3, .clusters = 9, .noise = 0.2, .separation = 6}}({0, 9000});
  const auto value = [&](Index r, Index c) {
    return c == 0 ? std::round(40 * blobs.x(r, c)) / 40 : blobs.x(r, c);
  };
  const lm::SparseGridClustering<> trainer{{.standardize = true}};
  const auto forward = trainer.train(alone(), rows_from({0, 9000}, 3, value));
  auto backward = trainer.train(
      alone(), rows_from({0, 9000}, 3, [&](Index r, Index c) { return value(8999 - r, c); }));
  std::ranges::reverse(backward.report.labels);
  CHECK((forward.report.labels == backward.report.labels));
  CHECK((forward.model == backward.model));
  CHECK((forward.report.catalogue == backward.report.catalogue));
}

TEST_CASE("a cluster across the corner of a periodic box is one, with a periodic density",
          "[mpi]") {
  const auto context = world();
  const auto position = [](Index r, Index c) {
    return 2 * three_blobs(r, c) / 3 + (r % 5 == 0 ? 40 : 0);
  };
  const auto x = rows_from(lm::share({0, 6000}, context.size(), context.rank()), 2, position);
  for (const std::optional<double> threshold : {std::optional<double>{}, {1.0}}) {
    const auto [model, report] =
        lm::SparseGridClustering<>{{.threshold = threshold, .level = 6, .periodic = {20}}}.train(
            context, x);
    REQUIRE(report.sizes.size() == 3);
    CHECK(report.noise_rows < 300);
    const lm::Label corner = model.predict_one(std::array{19.9, 0.1});
    REQUIRE(corner != lm::noise);
    CHECK(model.predict(Eigen::Matrix2d{{0.1, 19.9}, {-20.1, 39.9}}) ==
          std::vector{corner, corner});
    CHECK(std::abs(report.catalogue.centres(corner, 0) - 10) > 9.9);
    CHECK(report.catalogue.radii[corner] == Approx(std::sqrt(8.0 / 9)).epsilon(0.1));
    const auto density =
        model.density()(Eigen::Matrix<double, 3, 2>{{1e-9, 0.2}, {-1e-9, 0.2}, {40, -19.8}});
    const auto in_box = model.density()(rows_from({0, 10'000}, 2, [](Index r, Index c) {
      return 0.1 + static_cast<double>(c == 0 ? r % 100 : r / 100) / 5;
    }));
    CHECK(std::reduce(in_box.begin(), in_box.end()) * 0.04 / model.density().volume() ==
          Approx(1).epsilon(0.05));
    CHECK(density[1] == Approx(density[0]));
    CHECK(density[2] == Approx(density[0]));
    CHECK((loaded<lm::ClusterModel>(stored(model)) == model));
  }
}

TEST_CASE("the vapour around droplets of 20 times its density is noise") {
  const auto x = rows_from({0, 10'800}, 3, [](Index r, Index c) {
    const double place = lm::Random{4, 3 * r + c}.uniform();
    return r >= 800 ? 40 * place : 10 + 20 * static_cast<double>(r >> c & 1) + 3.2 * place;
  });
  const auto report = lm::SparseGridClustering<>{}.train(alone(), x).report;
  REQUIRE(report.sizes.size() == 8);
  CHECK(report.sizes.front() < 150);
  CHECK(report.sizes.back() > 90);
}

TEST_CASE("a higher significance merges overlapping clusters, and small ones are counted") {
  const auto x = rows_from({0, 4020}, 2, [](Index r, Index c) {
    return lm::Random{3, 2 * r + c}.normal() + (r >= 4000 ? 50
                                                : c == 0  ? 4 * static_cast<double>(r % 2)
                                                          : 0);
  });
  const auto report = lm::SparseGridClustering<>{}.train(alone(), x).report;
  REQUIRE(report.sizes.size() == 3);
  CHECK(report.significances[0] >= 3);
  CHECK(report.significances[2] > report.significances[0]);
  const auto merged =
      lm::SparseGridClustering<>{{.significance = report.significances[0] + 3, .min_size = 21}}
          .train(alone(), x)
          .report;
  CHECK(merged.sizes.size() == 1);
  CHECK(merged.dropped_clusters == 1);
}

TEST_CASE("three clusters are found in awkward data") {
  const std::vector<std::pair<Index, Coordinate>> cases = {
      {1, three_blobs},
      {20, three_blobs},
      {2, [](Index r, Index c) { return 1e12 + 1e3 * three_blobs(r, c); }},
      {2, [](Index r, Index c) { return 1e-12 * three_blobs(r, c); }},
      {3, [](Index r, Index c) { return c == 1 ? 7 : three_blobs(r, c); }},
      {2, [](Index r, Index c) { return three_blobs(r % 150, c); }},
      {2, [](Index r, Index c) { return std::round(2 * three_blobs(r, c)); }},
      {2, [](Index r, Index /*c*/) { return r < 9 ? 50 * r + 50 : r % 3; }},
      {1, [](Index r, Index c) { return std::round(three_blobs(r, c)); }},
      {2, [](Index r, Index c) { return static_cast<double>(c + 1) * three_blobs(r, 0); }},
      {2, [](Index r, Index c) { return three_blobs(r, c) + 1e9 * static_cast<double>(r % 3); }},
      {2, [](Index r, Index c) { return three_blobs(r, c) * (r < 5 ? 1e6 : 1); }}};
  std::vector<lm::Label> truth(3000);
  for (Index row = 0; row < 3000; ++row) truth[row] = row % 3;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    const auto x = rows_from({0, 3000}, cases[i].first, cases[i].second);
    const auto [model, report] = lm::SparseGridClustering<>{}.train(alone(2), x);
    CHECK(report.sizes.size() == 3);
    CHECK(std::ranges::is_sorted(report.sizes, std::greater{}));
    CHECK(lm::ClusterScores{truth, report.labels}.hit_rate() > 0.95);
    CHECK(lm::ClusterScores{report.labels, model.predict(x)}.hit_rate() > 0.99);
  }
}

TEST_CASE("fewer points than neighbours, and one point many times, are one cluster") {
  for (const Index rows : {1, 2, 3, 4}) {
    CHECK(lm::SparseGridClustering<>{}
              .train(alone(), rows_from({0, rows}, 2, three_blobs))
              .report.labels == std::vector<lm::Label>(rows, 0));
  }
  const auto same = rows_from({0, 200'000}, 2, [](Index /*row*/, Index /*column*/) { return 3; });
  CHECK(lm::SparseGridClustering<>{}.train(alone(), same).report.sizes ==
        std::vector<Index>{200'000});
  CHECK(lm::SparseGridClustering<>{{.threshold = 0}}.train(alone(), same).report.sizes ==
        std::vector<Index>{200'000});
}

TEST_CASE("constant columns change no label") {
  const auto blobs =
      lm::BlobGenerator{{.dimensions = 2, .clusters = 6, .separation = 5}}({0, 2000});
  const auto padded =
      rows_from({0, 2000}, 7, [&](Index r, Index c) { return c % 3 == 1 ? blobs.x(r, c / 3) : 5; });
  const auto [model, report] =
      lm::SparseGridClustering<>{{.sketch = {{0, 1}}}}.train(alone(), padded);
  CHECK((report.labels == lm::SparseGridClustering<>{}.train(alone(), blobs).report.labels));
  CHECK(contains(lm::plot(model, report.sketch), "crispEdges"));
}

TEST_CASE("many small clusters are all kept") {
  const auto x = rows_from({0, 60'000}, 2, [](Index r, Index c) {
    return 20 * static_cast<double>(c == 0 ? r % 40 : r / 40 % 30) +
           lm::Random{5, 2 * r + c}.normal();
  });
  CHECK(lm::SparseGridClustering<>{}.train(alone(2), x).report.sizes.size() >= 1200);
}

TEST_CASE("uneven scales are reported, and standardising evens them") {
  const auto x = rows_from({0, 1500}, 2, [](Index r, Index c) {
    return c == 0 ? three_blobs(r, c) : 1e4 * lm::Random{1, r}.uniform();
  });
  CHECK(contains(lm::SparseGridClustering<>{}.train(alone(), x).report.warnings.at(0),
                 "set `standardize`"));
  const auto even = lm::SparseGridClustering<>{{.standardize = true}}.train(alone(), x).report;
  CHECK(even.warnings.empty());
  CHECK(even.sizes.size() == 3);
}

TEST_CASE("a saved clustering assigns points as before, and calls a far one noise") {
  const Folder folder;
  const auto x = rows_from({0, 900}, 2, three_blobs);
  const auto model = lm::SparseGridClustering<>{}.fit(alone(), x);
  lm::save(model, folder.path() / "m.json");
  const auto loaded = lm::load<lm::ClusterModel>(folder.path() / "m.json");
  CHECK((loaded == model));
  const auto labels = loaded.predict(x);
  for (Index row = 0; row < 50; ++row)
    CHECK(loaded.predict_one(std::array{x(row, 0), x(row, 1)}) == labels[row]);
  CHECK(loaded.predict_one(std::array{0, 15}) == lm::noise);
}

TEST_CASE("unusable rows on one rank are an error on all, or are dropped", "[mpi]") {
  const auto context = world();
  const bool last = context.rank() == context.size() - 1;
  const lm::Range own{300 * context.rank(), 300 * context.rank() + 300};
  const auto with = [&](double value) {
    return rows_from(own, 2, [&](Index r, Index c) {
      return last && r == own.begin + 1 ? value : three_blobs(r, c);
    });
  };
  const lm::SparseGridClustering<> trainer;
  CHECK_ERROR("the value is missing", trainer.fit(context, with(lm::missing_value)));
  CHECK_ERROR("is not finite", trainer.fit(context, with(HUGE_VAL)));
  CHECK_ERROR("beyond the limit", trainer.fit(context, with(1e200)));
  CHECK_ERROR("no row lies within",
              lm::SparseGridClustering<>{{.bounds = {{100, 101}}}}.fit(context, with(0)));
  const auto report =
      trainer.train(context, lm::Dataset{with(lm::missing_value), {.missing = lm::Missing::drop}})
          .report;
  CHECK(report.rows == 300 * context.size() - 1);
  CHECK(report.labels.size() == 300);
  if (last) CHECK(report.labels[1] == lm::noise);
  CHECK(trainer
            .train(context, with(0),
                   [&](const lm::Progress&) {
                     return last ? lm::Verdict::stop : lm::Verdict::proceed;
                   })
            .report.stopped);
}

TEST_CASE("the hit rate is that of the best matching, and the Rand index is as published") {
  for (Index trial = 0; trial < 200; ++trial) {
    lm::Random random{1, trial};
    std::vector<lm::Label> classes(40);
    std::vector<lm::Label> clusters(40);
    for (auto& label : classes) label = random.below(2 + trial % 5) - 1;
    for (auto& label : clusters) label = random.below(2 + trial % 4) - 1;
    std::array<lm::Label, 5> match{0, 1, 2, 3, 4};
    int most = 0;
    do {
      int hits = 0;
      for (int row = 0; row < 40; ++row)
        hits += int{classes[row] == (clusters[row] < 0 ? -1 : match.at(clusters[row]))};
      most = std::max(most, hits);
    } while (std::ranges::next_permutation(match).found);
    CHECK(lm::ClusterScores{classes, clusters}.hit_rate() == most / 40.0);
  }
  // Of the six pairs, both join one, and the first joins one more.
  CHECK(lm::ClusterScores{std::vector<lm::Label>{0, 0, 1, 1}, std::vector<lm::Label>{0, 0, 1, 2}}
            .adjusted_rand_index() == Approx(4.0 / 7));
}
