#pragma once

#include "lodemill/cluster/detail/neighbour_search.hpp"
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/policy/detail/erased.hpp"

namespace lodemill::detail {

/// The exact k nearest neighbours of this rank's points.
///
/// A neighbour is one of the rank's own points, or a ghost: another rank's, numbered after them.
class Graph {
 public:
  /// The cloud must be replicated unless the table is divided. Collective.
  Graph(const Executor& executor, const PointCloud& cloud, const Metric& metric, Index neighbours,
        const Policies& policies)
      : ranks_{executor.context.ranks()},
        own_{cloud.homes().own()},
        degree_{std::min(neighbours, cloud.total() - 1)} {
    Stopwatch watch;
    NeighbourSearch search{executor, cloud, metric, degree_};
    if (degree_ > 0)
      edges_ = policies.table_divided ? search.by_forwarding() : search.in_all_trees();
    searched_ = search.searched();
    search_seconds_ = watch.lap();
    if (ranks_.size() == 1) return;
    number_ghosts();
    table_ = policies.make_double_table(ranks_, cloud.total());
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Range own() const { return own_; }
  [[nodiscard]] Index size() const { return own_.size(); }
  [[nodiscard]] Index size_with_ghosts() const { return size() + std::ssize(ghosts_); }
  [[nodiscard]] Index degree() const { return degree_; }

  /// The duration of the search, and the number of points, of any rank, that this rank searched
  /// for.
  [[nodiscard]] double search_seconds() const { return search_seconds_; }
  [[nodiscard]] Index searched() const { return searched_; }

  /// A point's edges, shortest first.
  [[nodiscard]] std::span<const Link> links(Index point) const {
    return std::span{edges_}.subspan(point * degree_, degree_);
  }

  /// The edges of some points, point by point.
  std::span<Link> links(Range points) {
    return std::span{edges_}.subspan(points.begin * degree_, points.size() * degree_);
  }

  /// Given a value for each of this rank's points, appends the value of each ghost. Collective.
  [[nodiscard]] std::vector<double> with_ghosts(std::vector<double> values) const {
    if (ranks_.size() == 1) return values;
    std::vector<Record> keys(size());
    std::iota(keys.begin(), keys.end(), static_cast<Record>(own_.begin));
    values.resize(size_with_ghosts());
    table_.assign(keys, std::span{values}.first(size()));
    table_.read(ghosts_, std::span{values}.subspan(size()));
    return values;
  }

  /// `value_of(point)` at each point and then each ghost. Collective.
  template <class ValueOf>
  [[nodiscard]] std::vector<double> field(int threads, ValueOf value_of) const {
    std::vector<double> values;
    values.reserve(size_with_ghosts());
    values.resize(size());
    parallel_ranges(threads, size(), 4096, [&](Range points) {
      for (Index point = points.begin; point < points.end; ++point)
        values[point] = static_cast<double>(value_of(point));
    });
    return with_ghosts(std::move(values));
  }

 private:
  void number_ghosts() {
    for (const Link link : edges_) {
      if (!own_.contains(link.to)) ghosts_.push_back(link.to);
    }
    sort_unique(ghosts_);
    ghosts_.shrink_to_fit();
    for (Link& link : edges_) {
      link.to = static_cast<std::uint32_t>(
          own_.contains(link.to) ? link.to - own_.begin : size() + index_in(ghosts_, link.to));
    }
  }

  Communicator ranks_;
  Range own_;
  Index degree_;
  Index searched_ = 0;
  double search_seconds_ = 0;
  Buffer<Link> edges_;
  std::vector<Record> ghosts_;
  AnyTable<double> table_;
};

}  // namespace lodemill::detail
