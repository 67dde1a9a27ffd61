#pragma once

#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Cuts space into one region a rank, with about equally many points in each.
class Regions {
 public:
  /// Collective.
  Regions(const Communicator& ranks, const Points& own) : cuts_(ranks.size()) {
    const Index stride =
        ceil_div(all_reduce<Sum>(ranks, own.size()), Index{2048} * std::min(ranks.size(), 32));
    std::vector<double> values;
    Random random{default_seed, ranks.rank()};
    for (Index point = random.below(stride); point < own.size();
         point += 1 + random.below(2 * stride - 1)) {
      values.insert(values.end(), own[point], own[point] + own.dimensions);
    }
    const auto all = all_gather(ranks, values);
    const Points sample{own.dimensions, {all.all().begin(), all.all().end()}};
    std::vector<std::uint32_t> indices(sample.values.size() / own.dimensions);
    std::iota(indices.begin(), indices.end(), 0);
    cut(sample, indices, {0, ranks.size()});
  }

  [[nodiscard]] int rank_of(const double* point) const {
    Range ranks{0, std::ssize(cuts_)};
    while (ranks.size() > 1) {
      const Index middle = ranks.begin + ranks.size() / 2;
      (point[cuts_[middle].dimension] < cuts_[middle].value ? ranks.end : ranks.begin) = middle;
    }
    return static_cast<int>(ranks.begin);
  }

 private:
  struct Cut {
    Index dimension = 0;
    double value = 0;
  };

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the ranks.
  void cut(const Points& sample, std::span<std::uint32_t> indices, Range ranks) {
    if (ranks.size() < 2 || indices.empty()) return;
    const Index middle = ranks.begin + ranks.size() / 2;
    const Index left = std::ssize(indices) * (ranks.size() / 2) / ranks.size();
    const Index dimension = widest_dimension(sample, indices);
    std::ranges::nth_element(indices, indices.begin() + left, {},
                             [&](std::uint32_t index) { return sample[index][dimension]; });
    cuts_[middle] = {dimension, sample[indices[left]][dimension]};
    cut(sample, indices.first(left), {ranks.begin, middle});
    cut(sample, indices.subspan(left), {middle, ranks.end});
  }

  std::vector<Cut> cuts_;  // cuts_[r] separates the ranks below r from those from r on.
};

/// The rows as points, distributed over the ranks by region. Point numbers run rank by rank and so
/// depend on the layout; ties are therefore always broken by row number.
///
/// Of duplicate rows, only the first `max_copies` become points, and the first also counts for the
/// rest. A search among many duplicates would take quadratic time.
class PointCloud {
 public:
  /// Collective.
  PointCloud(const Context& context, const Features& x, Index first_row, const Metric& metric,
             Index max_copies)
      : ranks_{context.ranks()} {
    Points points = metric.points(x, {0, x.rows()}, first_row);
    if (ranks_.size() > 1) points = redistribute(std::move(points));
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
    starts_ = all_starts(ranks_, size());
  }

  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] const Points& points() const { return tree_.points(); }
  [[nodiscard]] Index size() const { return points().size(); }

  /// The global numbers of a rank's points, and the number of points on all ranks.
  [[nodiscard]] Range numbers(int rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] Index total() const { return starts_.back(); }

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

  /// Another rank's tree is there only after `replicate`.
  [[nodiscard]] const KdTree& tree_of(int rank) const {
    return rank == ranks_.rank() ? tree_ : others_.at(rank);
  }

  /// A uniform random number from 0 to 1 for each point's row, the same on any layout.
  [[nodiscard]] double random_key(Index point) const {
    return Random{sampling_seed, points().rows[point]}.uniform();
  }

  /// How many rows each of this rank's points stands for.
  [[nodiscard]] std::span<const std::uint32_t> copies() const { return copies_; }

  /// Given a label for each of this rank's points, the label of each of its rows. Collective.
  [[nodiscard]] std::vector<Label> labels_of_rows(std::span<const std::int32_t> labels) const {
    RaggedArray<std::int32_t> received;
    received.resize(ranks_.size() > 1 ? received_counts_
                                      : std::vector{std::ssize(point_of_received_)});
    std::ranges::transform(point_of_received_, received.all().begin(),
                           [&](std::uint32_t point) { return labels[point]; });
    RaggedArray<std::int32_t> sent;
    all_to_all(ranks_, received.views(), sent);
    std::vector<Label> result(sent.all().size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[sent_order_.empty() ? i : sent_order_[i]] = sent.all()[i];
    return result;
  }

 private:
  /// Sends each point to the rank of its region. Points arrive in row order.
  Points redistribute(Points points) {
    const Regions regions{ranks_, points};
    std::vector<std::vector<std::uint32_t>> buckets(ranks_.size());
    for (std::uint32_t point = 0; point < points.size(); ++point)
      buckets[regions.rank_of(points[point])].push_back(point);
    for (const auto& bucket : buckets)
      sent_order_.insert(sent_order_.end(), bucket.begin(), bucket.end());
    points = points.select(sent_order_);

    const auto send = [&]<class T>(Buffer<T>& values, Index each) {
      std::vector<std::span<const T>> outgoing;
      std::span<const T> rest = values;
      for (const auto& bucket : buckets) {
        outgoing.push_back(rest.first(bucket.size() * each));
        rest = rest.subspan(bucket.size() * each);
      }
      RaggedArray<T> incoming;
      all_to_all(ranks_, outgoing, incoming);
      received_counts_ = incoming.sizes();
      values = std::move(incoming).take();
    };
    send(points.values, points.dimensions);
    send(points.rows, 1);
    return points;
  }

  /// Returns the points to keep, and records the kept point that represents each of `points`.
  std::vector<std::uint32_t> drop_copies(const Points& points, Index max_copies) {
    struct Group {
      std::uint32_t first = 0;  // The first duplicate's index among the kept points.
      std::uint32_t size = 0;
    };
    std::vector<Group> table(std::bit_ceil(2 * points.rows.size() + 1));
    std::vector<std::uint32_t> kept;
    for (std::uint32_t point = 0; point < points.size(); ++point) {
      const std::span values(points[point], points.dimensions);
      std::uint64_t slot = 0;
      for (const double value : values)
        slot = Random::mix(slot + std::bit_cast<std::uint64_t>(value));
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
  std::vector<KdTree> others_;
  std::vector<Index> sizes_;
  std::vector<Index> starts_;
  std::vector<std::uint32_t> sent_order_;         // This rank's rows, in the order of sending.
  std::vector<Index> received_counts_;            // The number of rows received from each rank.
  std::vector<std::uint32_t> point_of_received_;  // The point that represents each received row.
};

}  // namespace lodemill::detail
