#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/executor.hpp"
#include "lodemill/cluster/detail/point_cloud.hpp"
#include "lodemill/policy/table.hpp"

namespace lodemill::detail {

/// Writes this rank's values into a table of any class, and reads others' from it. Collective.
using TableExchange = std::function<void(std::span<const Record> own, std::span<const double> given,
                                         std::span<const Record> wanted, std::span<double> found)>;

/// What the `TablePolicy` contributes to a run.
struct PointTable {
  TableExchange (*make)(const Communicator&, Index size);
  bool divided;

  template <class Policy>
  static PointTable of() {
    const auto make = [](const Communicator& ranks, Index size) -> TableExchange {
      return [table = std::make_shared<typename Policy::template Table<double>>(ranks, size)](
                 auto own, auto given, auto wanted, auto found) {
        table->assign(own, given);
        table->read(wanted, found);
      };
    };
    return {make, Policy::divided};
  }
};

/// The exact k nearest neighbours of this rank's points.
///
/// A neighbour is one of the rank's own points, or a ghost: another rank's, numbered after them.
class Graph {
 public:
  /// The cloud must be replicated unless the table is divided. Collective.
  Graph(const Executor& executor, const PointCloud& cloud, Index neighbours, PointTable table)
      : ranks_{executor.context.ranks()},
        own_{cloud.numbers(ranks_.rank())},
        degree_{std::min(neighbours, cloud.total() - 1)} {
    Stopwatch watch;
    const auto found =
        table.divided ? search_in_turn(executor, cloud) : search_all(executor, cloud);
    search_seconds_ = watch.lap();
    adopt(found, cloud.tree().unit(), executor.context.threads());
    if (ranks_.size() > 1) exchange_ = table.make(ranks_, cloud.total());
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Range own() const { return own_; }
  [[nodiscard]] Index size() const { return own_.size(); }
  [[nodiscard]] Index size_with_ghosts() const { return size() + std::ssize(ghosts_); }
  [[nodiscard]] Index degree() const { return degree_; }

  /// The time of the search, and the points of any rank that this one searched for.
  [[nodiscard]] double search_seconds() const { return search_seconds_; }
  [[nodiscard]] Index searched() const { return searched_; }

  /// Nearest first.
  [[nodiscard]] std::span<const std::uint32_t> neighbours(Index point) const {
    return std::span{neighbours_}.subspan(point * degree_, degree_);
  }

  /// Their distances, in the metric's unit and above zero.
  [[nodiscard]] std::span<const float> lengths(Index point) const {
    return std::span{lengths_}.subspan(point * degree_, degree_);
  }

  /// Given a value for each own point, adds the value that its owner has for each ghost.
  /// Collective.
  [[nodiscard]] std::vector<double> with_ghosts(std::vector<double> values) const {
    if (ranks_.size() == 1) return values;
    std::vector<Record> keys(size());
    std::iota(keys.begin(), keys.end(), static_cast<Record>(own_.begin));
    values.resize(size_with_ghosts());
    exchange_(keys, std::span{values}.first(size()), ghosts_, std::span{values}.subspan(size()));
    return values;
  }

  /// The same, for the values `value_of(point)`.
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
  /// A point's own tree comes first, since that rules out most of the others.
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

  /// With one other rank's points in memory at a time.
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

  void adopt(std::span<const Neighbour> found, double unit, int threads) {
    for (const Neighbour& neighbour : found) {
      if (!own_.contains(neighbour.place)) ghosts_.push_back(neighbour.place);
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
  TableExchange exchange_;
};

}  // namespace lodemill::detail
