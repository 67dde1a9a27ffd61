// Prints the seconds that nanoflann takes, on two threads, to find the nearest neighbours of each
// row of a file with ten features and a label.
//
//     bench-nanoflann FILE NEIGHBOURS

#include <array>
#include <iostream>
#include <lodemill/core/report.hpp>
#include <lodemill/io/read.hpp>
#include <nanoflann.hpp>
#include <string>
#include <vector>

namespace lm = lodemill;

namespace {

constexpr int dimensions = 10;

struct PointCloud {
  std::vector<std::array<float, dimensions>> points;

  [[nodiscard]] std::size_t kdtree_get_point_count() const { return points.size(); }
  [[nodiscard]] float kdtree_get_pt(std::size_t point, std::size_t i) const {
    return points[point][i];
  }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }
};

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw lm::Error{"usage: bench-nanoflann FILE NEIGHBOURS"};
  const lm::Dataset data = lm::read(lm::Context{}, arguments[1]);
  const std::size_t wanted = std::stoul(arguments[2]) + 1;
  if (data.x.width() != dimensions) throw lm::Error{"the file must have ten features"};
  PointCloud cloud;
  cloud.points.resize(data.rows());
  for (lm::Index row = 0; row < data.rows(); ++row) {
    for (int i = 0; i < dimensions; ++i) cloud.points[row][i] = static_cast<float>(data.x(row, i));
  }

  lm::Stopwatch watch;
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, PointCloud>,
                                                   PointCloud, dimensions>;
  const Tree tree{dimensions, cloud, nanoflann::KDTreeSingleIndexAdaptorParams{32}};
  std::vector<std::uint32_t> found(data.rows() * wanted);
  lm::parallel_ranges(2, data.rows(), 1024, [&](lm::Range rows) {
    std::vector<float> distances(wanted);
    for (lm::Index row = rows.begin; row < rows.end; ++row) {
      tree.knnSearch(cloud.points[row].data(), wanted, found.data() + row * wanted,
                     distances.data());
    }
  });
  std::cout << watch.lap() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
