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

#include "lodemill/cluster/cloud.hpp"
#include "lodemill/cluster/nearest.hpp"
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
  /// Collective.
  Graph(const Context& context, const Cloud& cloud, Index neighbours, PointTable table)
      : ranks_{context.ranks()},
        own_{cloud.numbers(context.rank())},
        degree_{std::min(neighbours, cloud.total() - 1)} {
    Buffer<Neighbour> found(cloud.size() * degree_);
    find_nearest(cloud.tree(), cloud.tree(), own_.begin, found, context.threads());
    visit_others(cloud, table.divided ? 1 : ranks_.size() - 1, [&](const KdTree& tree, int rank) {
      find_nearest(cloud.tree(), tree, cloud.numbers(rank).begin, found, context.threads());
    });
    adopt(found, cloud.tree().unit(), context.threads());
    if (ranks_.size() > 1) exchange_ = table.make(ranks_, cloud.total());
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Range own() const { return own_; }
  [[nodiscard]] Index size() const { return own_.size(); }
  [[nodiscard]] Index size_with_ghosts() const { return size() + std::ssize(ghosts_); }
  [[nodiscard]] Index degree() const { return degree_; }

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
  /// Shows each other rank's points, with those of `at_once` ranks in memory at a time.
  template <class Visit>
  void visit_others(const Cloud& cloud, int at_once, Visit visit) const {
    const Points& own = cloud.points();
    const int size = ranks_.size();
    for (int first = 1; first < size; first += at_once) {
      std::vector<std::span<const double>> values(size);
      std::vector<std::span<const std::uint32_t>> rows(size);
      for (int step = first; step < first + at_once; ++step) {
        values[(ranks_.rank() + step) % size] = own.values;
        rows[(ranks_.rank() + step) % size] = own.rows;
      }
      Parcels<double> their_values;
      Parcels<std::uint32_t> their_rows;
      all_to_all(ranks_, values, their_values);
      all_to_all(ranks_, rows, their_rows);
      for (int step = first; step < first + at_once; ++step) {
        const int rank = (ranks_.rank() + size - step) % size;
        Points theirs{own.dimensions, {}, {their_rows[rank].begin(), their_rows[rank].end()}};
        theirs.values = at_once == 1
                            ? std::exchange(their_values, {}).take()
                            : Buffer<double>(their_values[rank].begin(), their_values[rank].end());
        visit(KdTree{std::move(theirs), cloud.tree().unit()}, rank);
      }
    }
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
  Buffer<std::uint32_t> neighbours_;
  Buffer<float> lengths_;
  std::vector<Record> ghosts_;
  TableExchange exchange_;
};

}  // namespace lodemill::detail
