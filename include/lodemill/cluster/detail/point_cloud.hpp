#pragma once

#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/detail/relocation.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/detail/homes.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// The rows as points, distributed over the ranks by region. Point numbers run rank by rank and so
/// depend on the layout; ties are therefore always broken by row number, or by a hash of the
/// coordinates, which does not depend on the order of the rows either.
///
/// Of duplicate rows, only the first `max_copies` become points, and the first also counts for the
/// rest. A search among many duplicates would take quadratic time.
class PointCloud {
 public:
  /// With `max_copies` 1, a hash of a point's coordinates replaces its row number. Collective.
  PointCloud(const Context& context, const Features& x, Index first_row, const Metric& metric,
             Index max_copies)
      : ranks_{context.ranks()} {
    Points points = metric.points(x, {0, x.rows()}, first_row, context.threads());
    moves_ = move_to_regions(ranks_, points);
    const auto kept = drop_copies(points, max_copies);
    if (std::ssize(kept) < points.size()) points = points.select(kept);

    const auto order = KdOrder{points, context.threads()}.take();
    points = points.select(order);
    tree_ = {std::move(points), metric.unit};
    std::vector<std::uint32_t> index_of(order.size());
    for (std::uint32_t index = 0; index < order.size(); ++index) index_of[order[index]] = index;
    copies_.resize(order.size());
    for (auto& point : point_of_received_) ++copies_[point = index_of[point]];

    sizes_ = all_sizes(ranks_, size());
    homes_ = Homes::of_counts(ranks_, size());
    for (std::uint32_t point = 0; point < size(); ++point) {
      if (random_key(point) <= 20'000 / static_cast<double>(total())) sample_.push_back(point);
    }
  }

  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] const Points& points() const { return tree_.points(); }
  [[nodiscard]] Index size() const { return points().size(); }

  /// The global numbers of each rank's points, and the number of points on all ranks.
  [[nodiscard]] const Homes& homes() const { return homes_; }
  [[nodiscard]] Index total() const { return homes_.total(); }

  [[nodiscard]] std::span<const Index> sizes() const { return sizes_; }

  /// Gives every rank a copy of every other's tree. Collective.
  void replicate(int threads) {
    if (ranks_.size() == 1) return;
    const auto values = all_gather(ranks_, points().values);
    const auto rows = all_gather(ranks_, points().rows);
    others_.resize(ranks_.size());
    parallel_for(threads, ranks_.size(), [&](Index i, int /*thread*/) {
      const auto rank = static_cast<int>(i);
      if (rank == ranks_.rank()) return;
      others_[rank] = {{tree_.dimensions(),
                        {values[rank].begin(), values[rank].end()},
                        {rows[rank].begin(), rows[rank].end()}},
                       tree_.unit()};
    });
  }

  /// Frees what only a search needs.
  void keep_only_points() {
    tree_.keep_only_points();
    for (KdTree& other : others_) other.keep_only_points();
  }

  /// The tree of a rank. Those of other ranks exist only after `replicate`.
  [[nodiscard]] const KdTree& tree_of(int rank) const {
    return rank == ranks_.rank() ? tree_ : others_.at(rank);
  }

  /// A uniform random number from 0 to 1 for each point's row, the same on any layout.
  [[nodiscard]] double random_key(Index point) const {
    return Random{sampling_seed, points().rows[point]}.uniform();
  }

  /// This rank's part of a random sample of about 20,000 points.
  [[nodiscard]] std::span<const std::uint32_t> sample() const { return sample_; }

  /// How many rows each of this rank's points stands for.
  [[nodiscard]] std::span<const std::uint32_t> copies() const { return copies_; }

  /// Given a label for each of this rank's points, the label of each of its rows. Collective.
  [[nodiscard]] std::vector<Label> labels_of_rows(std::span<const std::int32_t> labels) const {
    Buffer<std::int32_t> received(point_of_received_.size());
    std::ranges::transform(point_of_received_, received.begin(),
                           [&](std::uint32_t point) { return labels[point]; });
    const auto own = moves_.restore(std::move(received));
    return {own.begin(), own.end()};
  }

 private:
  /// Returns the points to keep, and records the kept point that represents each of `points`.
  std::vector<std::uint32_t> drop_copies(Points& points, Index max_copies) {
    struct Group {
      std::uint32_t first = 0;  // The first duplicate's index among the kept points.
      std::uint32_t size = 0;
    };
    std::vector<Group> table(std::bit_ceil(2 * points.rows.size() + 1));
    std::vector<std::uint32_t> kept;
    kept.reserve(points.size());
    point_of_received_.reserve(points.size());
    const auto hash_of = [&](Index point) {
      return std::accumulate(points[point], points[point + 1], std::uint64_t{0}, with_value);
    };
    for (std::uint32_t point = 0; point < points.size(); ++point) {
      const std::span values(points[point], points.dimensions);
      prefetch(&table[hash_of(std::min<Index>(point + 16, points.size() - 1)) & (table.size() - 1)],
               1);
      std::uint64_t slot = hash_of(point);
      if (max_copies == 1)
        points.rows[point] = static_cast<std::uint32_t>((slot >> 32U) % Neighbour::reserved);
      const auto group = [&]() -> Group& { return table[slot & (table.size() - 1)]; };
      while (group().size > 0 &&
             !std::equal(values.begin(), values.end(), points[kept[group().first]]))
        ++slot;
      const auto next = static_cast<std::uint32_t>(kept.size());
      if (group().size == 0) group().first = next;
      const bool stays = group().size++ < max_copies;
      point_of_received_.push_back(stays ? next : group().first);
      if (stays) kept.push_back(point);
    }
    return kept;
  }

  Communicator ranks_;
  KdTree tree_;
  std::vector<std::uint32_t> copies_;
  std::vector<std::uint32_t> sample_;
  std::vector<KdTree> others_;
  std::vector<Index> sizes_;
  Homes homes_;
  PointExchange moves_;
  std::vector<std::uint32_t> point_of_received_;  // The point that represents each received row.
};

}  // namespace lodemill::detail
