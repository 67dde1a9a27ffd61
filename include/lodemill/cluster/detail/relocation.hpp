#pragma once

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/core/random.hpp"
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
    const auto all = gather(ranks, values);
    const Points sample{own.dimensions, {all.all().begin(), all.all().end()}};
    std::vector<std::uint32_t> indices(sample.values.size() / own.dimensions);
    std::iota(indices.begin(), indices.end(), 0);
    cut(sample, indices, {0, ranks.size()});
    broadcast(ranks, cuts_);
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

/// Sends some points to each rank, and later a result for each back to its sender.
class PointExchange {
 public:
  /// Sends nothing.
  PointExchange() = default;

  /// `chosen` has, for each rank, the indices of the `points` for it. They are replaced by the
  /// points that arrive, in the order of the senders. Collective.
  PointExchange(const Communicator& ranks, const std::vector<std::vector<std::uint32_t>>& chosen,
                Points& points)
      : ranks_{ranks} {
    for (const auto& some : chosen) {
      sent_.insert(sent_.end(), some.begin(), some.end());
      sent_counts_.push_back(std::ssize(some));
    }
    points = points.select(sent_);
    points.values = send(points.values, points.dimensions);
    RaggedArray<std::uint32_t> rows;
    all_to_all(ranks, runs(std::span<const std::uint32_t>{points.rows}, sent_counts_, 1), rows);
    received_counts_ = rows.sizes();
    points.rows = std::move(rows).take();
  }

  /// Given `each` values for every sent point, those for every received point. Collective.
  template <class T>
  [[nodiscard]] Buffer<T> send(const Buffer<T>& values, Index each = 1) const {
    RaggedArray<T> incoming;
    all_to_all(ranks_, runs(std::span{values}, sent_counts_, each), incoming);
    return std::move(incoming).take();
  }

  /// Given `each` values for every received point, those for every sent point. Collective.
  template <class T>
  [[nodiscard]] Buffer<T> reply(const Buffer<T>& values, Index each = 1) const {
    RaggedArray<T> incoming;
    all_to_all(ranks_, runs(std::span{values}, received_counts_, each), incoming);
    return std::move(incoming).take();
  }

  /// As `reply`, but in the points' original order. Each point must have been sent once, or none at
  /// all. Collective.
  template <class T>
  [[nodiscard]] Buffer<T> restore(Buffer<T> values) const {
    if (sent_counts_.empty()) return values;
    values = reply(values);
    Buffer<T> ordered(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) ordered[sent_[i]] = values[i];
    return ordered;
  }

 private:
  template <class T>
  static std::vector<std::span<const T>> runs(std::span<const T> values,
                                              std::span<const Index> counts, Index each) {
    std::vector<std::span<const T>> result;
    for (const Index count : counts) {
      result.push_back(values.first(count * each));
      values = values.subspan(count * each);
    }
    return result;
  }

  Communicator ranks_;
  std::vector<std::uint32_t> sent_;  // The indices of the points that were sent, rank by rank.
  std::vector<Index> sent_counts_;
  std::vector<Index> received_counts_;
};

/// Sends each of the `points` to the rank of its region. Collective.
inline PointExchange move_to_regions(const Communicator& ranks, Points& points) {
  if (ranks.size() == 1) return {};
  const Regions regions{ranks, points};
  std::vector<std::vector<std::uint32_t>> buckets(ranks.size());
  for (std::uint32_t point = 0; point < points.size(); ++point)
    buckets[regions.rank_of(points[point])].push_back(point);
  return {ranks, buckets, points};
}

}  // namespace lodemill::detail
