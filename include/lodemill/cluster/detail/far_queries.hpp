#pragma once

#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/cluster/detail/nearest.hpp"

namespace lodemill::detail {

/// Copies of query points whose neighbours may lie in another tree, or across a periodic boundary.
class FarQueries {
 public:
  explicit FarQueries(const Metric& metric)
      : points{metric.dimensions()}, metric_{metric}, image_(metric.dimensions()) {}

  /// Adds the images of `point` that lie within `squared_radius` of the periodic box, and the point
  /// `itself` if asked to. `origin` is kept with each.
  void add(const double* point, std::uint32_t origin, double squared_radius, bool itself) {
    if (!itself && !metric_.periods.any()) return;
    std::copy_n(point, image_.size(), image_.begin());
    const auto keep = [&] { points.push_back(image_.data(), origin); };
    if (itself) keep();
    metric_.periods.for_each_image(image_.data(), squared_radius * (1 + 1e-9), keep);
    radii.resize(points.size(), squared_radius);
  }

  /// The `count` nearest points to each of the `queries`, among those within its squared radius.
  /// `search(tree, found)` updates the neighbours of a tree's points. Unfilled places have no
  /// index.
  template <class Search>
  static Buffer<Neighbour> answer(Points queries, std::span<const double> radii, Index count,
                                  double unit, int threads, Search search) {
    std::iota(queries.rows.begin(), queries.rows.end(), 0);
    const KdTree tree{queries.select(KdOrder{queries, threads}.take()), unit};
    Buffer<Neighbour> found(queries.size() * count);
    for (Index i = 0; i < std::ssize(found); ++i)
      found[i] = {radii[tree.points().rows[i / count]],
                  static_cast<std::uint32_t>(Neighbour::reserved + i % count)};
    if (!found.empty()) search(tree, std::span{found});
    Buffer<Neighbour> ordered(found.size());
    for (Index i = 0; i < queries.size(); ++i)
      std::copy_n(&found[i * count], count, &ordered[tree.points().rows[i] * count]);
    return ordered;
  }

  /// Merges `more` into the `nearest` of the point with the index `self`. Each point counts once,
  /// by its nearest image.
  static void merge(std::span<const Neighbour> more, std::uint32_t self,
                    std::span<Neighbour> nearest) {
    for (const Neighbour& one : more) {
      if (one.index == Neighbour::none || one.index == self || !(one < nearest.back())) continue;
      auto place =
          std::min(std::ranges::find(nearest, one.index, &Neighbour::index), nearest.end() - 1);
      if (!(one < *place)) continue;
      for (; place != nearest.begin() && one < place[-1]; --place) *place = place[-1];
      *place = one;
    }
  }

  Points points;  ///< Their `rows` are the origins.
  Buffer<double> radii;

 private:
  const Metric& metric_;
  std::vector<double> image_;
};

}  // namespace lodemill::detail
