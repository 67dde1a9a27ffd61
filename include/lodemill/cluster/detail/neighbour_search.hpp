#pragma once

#include "lodemill/cluster/detail/executor.hpp"
#include "lodemill/cluster/detail/far_queries.hpp"
#include "lodemill/cluster/detail/point_cloud.hpp"
#include "lodemill/cluster/detail/rank_boxes.hpp"

namespace lodemill::detail {

/// A positive float, rounded to 9 significant bits.
class ShortFloat {
 public:
  ShortFloat() = default;
  explicit ShortFloat(float value)
      : bits_{static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x4000U) >> 15U)} {}
  operator double() const { return std::bit_cast<float>(std::uint32_t{bits_} << 15U); }

 private:
  std::uint16_t bits_;
};

/// An edge from a point to one of its nearest neighbours. Edges take most of a run's memory.
struct Link {
  std::uint32_t to;
  ShortFloat length;  ///< In the metric's unit, and above zero.
  ShortFloat weight;  ///< Set by `LogDensity`.
};

/// Finds the exact `degree` nearest neighbours of this rank's points, by their global numbers.
class NeighbourSearch {
 public:
  NeighbourSearch(const Executor& executor, const PointCloud& cloud, const Metric& metric,
                  Index degree)
      : executor_{executor},
        ranks_{executor.context.ranks()},
        cloud_{cloud},
        metric_{metric},
        degree_{degree} {}

  /// Searches all trees of a replicated cloud. A point's own tree comes first, since that prunes
  /// most of the others. Collective.
  Buffer<Link> in_all_trees() {
    std::vector<TreeSearch> searches(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      searches[rank] = executor_.steps->search(cloud_.tree_of(rank), cloud_.homes().of(rank).begin);
    return executor_.for_points<Link>(
        cloud_.sizes(), degree_, [&](int home, Range points, std::span<Link> links) {
          const auto everywhere = [&](const KdTree& queries, Range some,
                                      std::span<Neighbour> found) {
            for (int step = 0; step < ranks_.size(); ++step)
              searches[(home + step) % ranks_.size()](queries, leaves_of(some), found);
          };
          for (Index first = points.begin; first < points.end; first += chunk) {
            const Range some{first, std::min(first + chunk, points.end)};
            everywhere(cloud_.tree_of(home), some, start(some));
            FarQueries far{metric_};
            for (std::uint32_t i = 0; i < some.size(); ++i)
              far.add(cloud_.tree_of(home).points()[first + i], i,
                      nearest(i).back().squared_distance, false);
            const auto more = answer(far.points, far.radii, everywhere);
            finish(far.points.rows, more, cloud_.homes().of(home).begin + first,
                   links.subspan((first - points.begin) * degree_));
          }
        });
  }

  /// Searches this rank's tree, and then sends each point only to the ranks whose boxes are nearer
  /// than its farthest neighbour so far. Collective.
  Buffer<Link> by_forwarding() {
    const RankBoxes boxes{ranks_, cloud_.points(), metric_.periods};
    const Index offset = cloud_.homes().own().begin;
    const auto search = executor_.steps->search(cloud_.tree(), offset);
    const auto here = [&](const KdTree& queries, Range some, std::span<Neighbour> found) {
      if (!some.empty()) search(queries, leaves_of(some), found);
    };
    Buffer<Link> links(cloud_.size() * degree_);
    // In many dimensions a point goes to many ranks, so only a part of the points is under way at
    // once.
    const Index most = std::ranges::max(cloud_.sizes());
    const Index step = ranks_.size() == 1
                           ? chunk
                           : std::clamp(most / 16 / KdTree::leaf * KdTree::leaf, chunk / 16, chunk);
    for (Index first = 0; first < most; first += step) {
      const Range some{std::min(first, cloud_.size()), std::min(first + step, cloud_.size())};
      here(cloud_.tree(), some, start(some));
      FarQueries far{metric_};
      const auto chosen = choose_ranks(boxes, some, far);
      const auto origins = far.points.rows;
      const PointExchange exchange{ranks_, chosen, far.points};
      const auto radii = exchange.send(far.radii);
      const auto more = exchange.reply(answer(std::move(far.points), radii, here), degree_ + 1);
      finish(origins, more, offset + some.begin, std::span{links}.subspan(some.begin * degree_));
    }
    return links;
  }

  /// The number of points, of any rank, whose search this rank began.
  [[nodiscard]] Index searched() const { return searched_; }

 private:
  static constexpr Index chunk = 1 << 15;  // The points whose candidates are in memory at once.

  static Range leaves_of(Range points) {
    return {points.begin / KdTree::leaf, ceil_div(points.end, KdTree::leaf)};
  }

  std::span<Neighbour> start(Range points) {
    searched_ += points.size();
    found_.assign(points.size() * degree_, {});
    return found_;
  }

  std::span<Neighbour> nearest(Index i) { return std::span{found_}.subspan(i * degree_, degree_); }

  /// Fills `far` rank by rank, and returns the indices of each rank's queries.
  std::vector<std::vector<std::uint32_t>> choose_ranks(const RankBoxes& boxes, Range some,
                                                       FarQueries& far) {
    double widest = 0;
    for (Index i = 0; i < some.size(); ++i)
      widest = std::max(widest, nearest(i).back().squared_distance);
    std::vector<std::vector<std::uint32_t>> chosen(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (cloud_.sizes()[rank] == 0 || boxes.squared_gap(rank, ranks_.rank()) > widest) continue;
      const auto before = static_cast<std::uint32_t>(far.points.size());
      for (std::uint32_t i = 0; i < some.size(); ++i) {
        const double* const point = cloud_.points()[some.begin + i];
        const double radius = nearest(i).back().squared_distance;
        if (boxes.squared_gap(rank, point) <= radius)
          far.add(point, i, radius, rank != ranks_.rank());
      }
      chosen[rank].resize(far.points.size() - before);
      std::iota(chosen[rank].begin(), chosen[rank].end(), before);
    }
    return chosen;
  }

  /// Finds `degree` + 1 neighbours of each query, since a periodic image may find the point itself.
  template <class Search>
  Buffer<Neighbour> answer(Points queries, std::span<const double> radii, Search search) const {
    return FarQueries::answer(std::move(queries), radii, degree_ + 1, metric_.unit,
                              executor_.context.threads(),
                              [&](const KdTree& tree, std::span<Neighbour> found) {
                                search(tree, {0, tree.points().size()}, found);
                              });
  }

  /// Merges the answers for the queries of these `origins`, and writes the chunk's links.
  void finish(std::span<const std::uint32_t> origins, std::span<const Neighbour> more,
              Index first_number, std::span<Link> links) {
    for (std::size_t i = 0; i < origins.size(); ++i)
      FarQueries::merge(more.subspan(i * (degree_ + 1), degree_ + 1),
                        static_cast<std::uint32_t>(first_number + origins[i]), nearest(origins[i]));
    parallel_ranges(executor_.context.threads(), std::ssize(found_), 1 << 16, [&](Range edges) {
      for (Index edge = edges.begin; edge < edges.end; ++edge) {
        const double length = std::sqrt(found_[edge].squared_distance) / metric_.unit;
        links[edge] = {found_[edge].index,
                       ShortFloat{static_cast<float>(std::clamp(length, 1e-30, 1e30))},
                       {}};
      }
    });
  }

  const Executor& executor_;
  const Communicator& ranks_;
  const PointCloud& cloud_;
  const Metric& metric_;
  Index degree_;
  Index searched_ = 0;
  std::vector<Neighbour> found_;
};

}  // namespace lodemill::detail
