#include <lodemill/data/blobs.hpp>
#include <lodemill/opencl/device.hpp>

#include "support/points.hpp"

namespace {

double relative_gap(std::span<const double> ours, std::span<const double> expected) {
  double gap = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    gap = std::isnan(ours[i]) ? HUGE_VAL : std::max(gap, std::abs(ours[i] - expected[i]));
    size = std::max(size, std::abs(expected[i]));
  }
  return gap / size;
}

/// The hats' sums, the solution after three iterations, and its density at the points.
std::array<std::vector<double>, 3> grid_steps(lm::detail::ClusterSteps& steps,
                                              const lm::detail::SparseGrid& grid) {
  const std::vector<lm::Bounds> bounds(grid.dimensions(), {0.01, 0.99});
  const auto points = lm::detail::unit_points(3000, bounds, [](Index point, Index column) {
    return point < 50 ? static_cast<double>(point + column) / 32
                      : lm::Random{2, 1000 * point + column}.uniform();
  });
  steps.add_hats(points, 0x1p40);
  const auto sums = steps.take_hat_sums();
  std::array<std::vector<double>, 3> results{
      std::vector<double>(sums.begin(), sums.end()), {}, std::vector<double>(3000)};
  const auto space = steps.solver(results[0], 0.01);
  for (double
           norm = std::inner_product(results[0].begin(), results[0].end(), results[0].begin(), 0.0),
           turns = 0;
       turns < std::min<double>(3, grid.level()); ++turns) {
    const double last = std::exchange(norm, space->advance(norm / space->multiply()));
    space->turn(norm / last);
  }
  results[1] = space->solution();
  steps.evaluate(results[1], points, results[2]);
  return results;
}

}  // namespace

TEST_CASE(
    "A device's hats, products and densities are the CPU's: to 1e-11 in doubles, and 1e-3 in "
    "floats",
    "[opencl]") {
  for (const bool doubles : {true, false}) {
    // So little memory that the points go in several pieces.
    const lm::opencl::Device device{alone(), {.memory = 300'000, .doubles = doubles}};
    for (const auto& [dimensions, level] :
         {std::pair{1, 1}, {1, 9}, {2, 8}, {3, 6}, {10, 4}, {20, 2}}) {
      CAPTURE(doubles, dimensions, level);
      const lm::detail::SparseGrid grid{dimensions, level};
      lm::detail::CpuSteps cpu{grid, 1};
      const auto expected = grid_steps(cpu, grid);
      const auto ours = grid_steps(*device(grid, 2), grid);
      for (int step = 0; step < 3; ++step)
        CHECK(relative_gap(ours[step], expected[step]) <
              (doubles && device.info().doubles ? 1e-11 : 1e-3));
    }
  }
}

TEST_CASE("The sums come out the same in the many slices that a GPU gets", "[opencl]") {
  lm::opencl::DeviceInfo info = lm::opencl::devices().at(0);
  info.gpu = true;
  info.compute_units = 16;
  const lm::detail::SparseGrid grid{2, 5};
  lm::opencl::detail::DeviceSteps device{
      std::make_shared<lm::opencl::detail::Queue>(info, 1 << 28, info.doubles, 0.1), grid, 1};
  lm::detail::CpuSteps cpu{grid, 1};
  CHECK(relative_gap(grid_steps(device, grid)[2], grid_steps(cpu, grid)[2]) <
        (info.doubles ? 1e-11 : 1e-3));
}

TEST_CASE("A device finds the neighbours of brute force, also in pieces", "[opencl][devices]") {
  for (const Index memory : {1 << 30, 20'000})
    check_neighbours({.device = lm::opencl::Device{world(), {.memory = memory}}});
}

TEST_CASE("A device finds the CPU's neighbours by itself, also many and in many dimensions",
          "[opencl]") {
  const lm::opencl::Device device{alone()};
  for (const auto& [width, count] : {std::pair<Index, Index>{10, 12}, {70, 40}}) {
    const auto metric = plain_metric(width);
    const auto x = rows_from({0, 3000}, width, [](Index row, Index i) {
      return 1e6 + lm::Random{4, 100 * row + i}.normal();
    });
    const lm::detail::PointCloud cloud{alone(), x, 0, metric, 1};
    std::vector<lm::detail::Neighbour> expected(3000 * count);
    auto ours = expected;
    const lm::Range leaves{0, cloud.tree().leaves()};
    lm::detail::find_nearest(cloud.tree(), leaves, cloud.tree(), 5, expected, 1);
    const auto steps = device({1, 1}, 1);
    steps->search(cloud.tree(), 5)(cloud.tree(), leaves, ours);
    CHECK(std::ranges::equal(ours, expected, {}, &lm::detail::Neighbour::index,
                             &lm::detail::Neighbour::index));
    CHECK(steps->undecided_points() == 0);
  }
}

TEST_CASE("Ranks with and without a device cluster together, by a threshold too",
          "[opencl][devices]") {
  const auto context = world();
  const auto device = lm::opencl::Device::open_if(context.rank() % 2 == 0, context);
  const auto own =
      lm::BlobGenerator{{.dimensions = 3}}(lm::share({0, 4000}, context.size(), context.rank()));
  for (lm::ClusterOptions options :
       {lm::ClusterOptions{.tolerance = 1e-8}, {.threshold = 2, .tolerance = 1e-8}}) {
    const auto expected = lm::SparseGridClustering<>{options}.train(context, own.x).report;
    if (device) options.device = *device;
    CHECK(expected.sizes.size() > 1);
    CHECK(lm::SparseGridClustering<>{options}.train(context, own.x).report.labels ==
          expected.labels);
  }
}

TEST_CASE("A device that one rank lacks, or that is too small, is an error on all",
          "[opencl][devices]") {
  const auto context = world();
  const bool last = context.rank() == context.size() - 1;
  CHECK_ERROR("no OpenCL device 99", lm::opencl::Device{context, {.number = last ? 99 : 0}});
  const lm::opencl::Device small{context, {.memory = last ? 1000 : 1 << 30}};
  const auto own = lm::BlobGenerator{{.dimensions = 3}}({0, 300});
  CHECK_ERROR("lower the `level`",
              lm::SparseGridClustering<>{{.device = small}}.fit(context, own.x));
}

TEST_CASE("Work is cut into launches of a bounded time, with the same labels", "[opencl]") {
  const lm::Dataset points = lm::BlobGenerator{{.dimensions = 3, .clusters = 3}}({0, 2000});
  const auto run = [&](double seconds) {
    const lm::opencl::Device device{alone(), {.launch_seconds = seconds}};
    const auto trained =
        lm::SparseGridClustering<>{{.level = 5, .device = device}}.train(alone(), points.x);
    return std::tuple{device.launches(), trained.report.labels, lm::to_text(trained.model)};
  };
  const auto [few, labels, model] = run(100);
  const auto [many, same_labels, same_model] = run(1e-9);
  CHECK((many > few || lm::opencl::devices().front().compute_units > 8));
  CHECK((same_labels == labels && same_model == model));
}
