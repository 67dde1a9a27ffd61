#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"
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
    std::vector<std::uint32_t> places(sample.values.size() / own.dimensions);
    std::iota(places.begin(), places.end(), 0);
    cut(sample, places, {0, ranks.size()});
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
  void cut(const Points& sample, std::span<std::uint32_t> places, Range ranks) {
    if (ranks.size() < 2 || places.empty()) return;
    const Index middle = ranks.begin + ranks.size() / 2;
    const Index left = std::ssize(places) * (ranks.size() / 2) / ranks.size();
    const Index dimension = widest_dimension(sample, places);
    std::ranges::nth_element(places, places.begin() + left, {},
                             [&](std::uint32_t place) { return sample[place][dimension]; });
    cuts_[middle] = {dimension, sample[places[left]][dimension]};
    cut(sample, places.first(left), {ranks.begin, middle});
    cut(sample, places.subspan(left), {middle, ranks.end});
  }

  std::vector<Cut> cuts_;  // The one just below each rank's region.
};

/// The rows as points, dealt to the ranks by region. Points are numbered rank by rank, which
/// depends on the layout, so ties are always broken by their rows.
///
/// Of equal rows, only the first few become points, and the first stands for the rest. A search
/// among many equal points would take quadratic time.
class PointCloud {
 public:
  /// Collective.
  PointCloud(const Context& context, const Features& x, Index first_row, const Metric& metric,
             Index most_copies)
      : ranks_{context.ranks()} {
    Points points = metric.points(x, first_row);
    if (ranks_.size() > 1) points = deal(std::move(points));
    const auto kept = drop_copies(points, most_copies);
    if (std::ssize(kept) < points.size()) points = points.select(kept);

    const auto order = KdOrder{points, context.threads()}.take();
    points = points.select(order);
    tree_ = metric.tree(std::move(points));
    std::vector<std::uint32_t> place_of(order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place;
    copies_.resize(order.size());
    for (auto& point : point_of_arrival_) ++copies_[point = place_of[point]];

    const auto sizes = all_gather(ranks_, std::array{size()});
    sizes_.assign(sizes.all().begin(), sizes.all().end());
    starts_.resize(ranks_.size() + 1);
    std::partial_sum(sizes.all().begin(), sizes.all().end(), starts_.begin() + 1);
  }

  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] const Points& points() const { return tree_.points(); }
  [[nodiscard]] Index size() const { return points().size(); }

  /// The numbers of a rank's points, and how many all have.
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

  /// How many rows each of this rank's points stands for.
  [[nodiscard]] std::span<const std::uint32_t> copies() const { return copies_; }

  /// Given a label for each of this rank's points, the label of each of its rows. Collective.
  [[nodiscard]] std::vector<Label> labels_of_rows(std::span<const std::int32_t> labels) const {
    RaggedArray<std::int32_t> arrived;
    arrived.resize(ranks_.size() > 1 ? arrivals_ : std::vector{std::ssize(point_of_arrival_)});
    std::ranges::transform(point_of_arrival_, arrived.all().begin(),
                           [&](std::uint32_t point) { return labels[point]; });
    RaggedArray<std::int32_t> sent;
    all_to_all(ranks_, arrived.views(), sent);
    std::vector<Label> result(sent.all().size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[sent_order_.empty() ? i : sent_order_[i]] = sent.all()[i];
    return result;
  }

 private:
  /// Points arrive in the order of their rows.
  Points deal(Points points) {
    const Regions regions{ranks_, points};
    std::vector<std::vector<std::uint32_t>> piles(ranks_.size());
    for (std::uint32_t point = 0; point < points.size(); ++point)
      piles[regions.rank_of(points[point])].push_back(point);
    for (const auto& pile : piles) sent_order_.insert(sent_order_.end(), pile.begin(), pile.end());
    points = points.select(sent_order_);

    const auto send = [&]<class T>(Buffer<T>& values, Index each) {
      std::vector<std::span<const T>> outgoing;
      std::span<const T> rest = values;
      for (const auto& pile : piles) {
        outgoing.push_back(rest.first(pile.size() * each));
        rest = rest.subspan(pile.size() * each);
      }
      RaggedArray<T> incoming;
      all_to_all(ranks_, outgoing, incoming);
      arrivals_ = incoming.sizes();
      values = std::move(incoming).take();
    };
    send(points.values, points.dimensions);
    send(points.rows, 1);
    return points;
  }

  /// Returns the points that stay, and notes which of them stands for each.
  std::vector<std::uint32_t> drop_copies(const Points& points, Index most_copies) {
    struct Group {
      std::uint32_t first = 0;  // Its place among those that stay.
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
      const bool stays = group().size++ < most_copies;
      point_of_arrival_.push_back(stays ? next : group().first);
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
  std::vector<std::uint32_t> sent_order_;        // This rank's rows, as they were sent.
  std::vector<Index> arrivals_;                  // How many rows came from each rank,
  std::vector<std::uint32_t> point_of_arrival_;  // and the point that stands for each.
};

}  // namespace lodemill::detail
