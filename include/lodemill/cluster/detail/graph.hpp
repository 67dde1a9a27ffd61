#pragma once

#include "lodemill/cluster/detail/executor.hpp"
#include "lodemill/cluster/detail/point_cloud.hpp"
#include "lodemill/policy/detail/erased.hpp"

namespace lodemill::detail {

/// The exact k nearest neighbours of this rank's points.
///
/// A neighbour is one of the rank's own points, or a ghost: another rank's, numbered after them.
class Graph {
 public:
  /// The cloud must be replicated unless the table is divided. Collective.
  Graph(const Executor& executor, const PointCloud& cloud, Index neighbours,
        const Policies& policies)
      : ranks_{executor.context.ranks()},
        own_{cloud.numbers(ranks_.rank())},
        degree_{std::min(neighbours, cloud.total() - 1)} {
    Stopwatch watch;
    const auto found =
        policies.table_divided ? search_in_turn(executor, cloud) : search_all(executor, cloud);
    search_seconds_ = watch.lap();
    store_edges(found, cloud.tree().unit(), executor.context.threads());
    if (ranks_.size() > 1) table_ = policies.make_double_table(ranks_, cloud.total());
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Range own() const { return own_; }
  [[nodiscard]] Index size() const { return own_.size(); }
  [[nodiscard]] Index size_with_ghosts() const { return size() + std::ssize(ghosts_); }
  [[nodiscard]] Index degree() const { return degree_; }

  /// The search's time, and the number of points, of any rank, that this rank searched for.
  [[nodiscard]] double search_seconds() const { return search_seconds_; }
  [[nodiscard]] Index searched() const { return searched_; }

  /// A point's neighbours, nearest first.
  [[nodiscard]] std::span<const std::uint32_t> neighbours(Index point) const {
    return std::span{neighbours_}.subspan(point * degree_, degree_);
  }

  /// The distances to a point's neighbours, in the metric's unit and above zero.
  [[nodiscard]] std::span<const float> lengths(Index point) const {
    return std::span{lengths_}.subspan(point * degree_, degree_);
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
    std::vector<double> values(size());
    parallel_ranges(threads, size(), 4096, [&](Range points) {
      for (Index point = points.begin; point < points.end; ++point)
        values[point] = static_cast<double>(value_of(point));
    });
    return with_ghosts(std::move(values));
  }

 private:
  /// A point's own tree comes first, since that prunes most of the other trees.
  Buffer<Neighbour> search_all(const Executor& executor, const PointCloud& cloud) {
    std::vector<TreeSearch> searches(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      searches[rank] = executor.steps->search(cloud.tree_of(rank), cloud.numbers(rank).begin);
    return executor.for_points<Neighbour>(
        cloud.sizes(), degree_, [&](int home, Range points, std::span<Neighbour> found) {
          const Range leaves{points.begin / KdTree::leaf, ceil_div(points.end, KdTree::leaf)};
          for (int step = 0; step < ranks_.size(); ++step)
            searches[(home + step) % ranks_.size()](cloud.tree_of(home), leaves, found);
          searched_ += points.size();
        });
  }

  /// Searches with only one other rank's points in memory at a time.
  Buffer<Neighbour> search_in_turn(const Executor& executor, const PointCloud& cloud) {
    Buffer<Neighbour> found(cloud.size() * degree_);
    const auto search = [&](const KdTree& tree, int rank) {
      executor.steps->search(tree, cloud.numbers(rank).begin)(cloud.tree(),
                                                              {0, cloud.tree().leaves()}, found);
    };
    search(cloud.tree(), ranks_.rank());
    for (int step = 1; step < ranks_.size(); ++step) {
      const auto pass_on = [&]<class T>(const Buffer<T>& own) {
        std::vector<std::span<const T>> outgoing(ranks_.size());
        outgoing[(ranks_.rank() + step) % ranks_.size()] = own;
        RaggedArray<T> incoming;
        all_to_all(ranks_, outgoing, incoming);
        return std::move(incoming).take();
      };
      const Points& own = cloud.points();
      search({{own.dimensions, pass_on(own.values), pass_on(own.rows)}, cloud.tree().unit()},
             (ranks_.rank() + ranks_.size() - step) % ranks_.size());
    }
    searched_ = cloud.size();
    return found;
  }

  void store_edges(std::span<const Neighbour> found, double unit, int threads) {
    for (const Neighbour& neighbour : found) {
      if (!own_.contains(neighbour.index)) ghosts_.push_back(neighbour.index);
    }
    std::ranges::sort(ghosts_);
    ghosts_.erase(std::unique(ghosts_.begin(), ghosts_.end()), ghosts_.end());
    ghosts_.shrink_to_fit();
    neighbours_.resize(found.size());
    lengths_.resize(found.size());
    parallel_ranges(threads, std::ssize(found), 1 << 16, [&](Range edges) {
      for (Index edge = edges.begin; edge < edges.end; ++edge) {
        const auto [squared, row, number] = found[edge];
        neighbours_[edge] = static_cast<std::uint32_t>(
            own_.contains(number)
                ? number - own_.begin
                : size() + (std::ranges::lower_bound(ghosts_, number) - ghosts_.begin()));
        lengths_[edge] = static_cast<float>(std::clamp(std::sqrt(squared) / unit, 1e-30, 1e30));
      }
    });
  }

  Communicator ranks_;
  Range own_;
  Index degree_;
  Index searched_ = 0;
  double search_seconds_ = 0;
  Buffer<std::uint32_t> neighbours_;
  Buffer<float> lengths_;
  std::vector<Record> ghosts_;
  AnyTable<double> table_;
};

}  // namespace lodemill::detail
