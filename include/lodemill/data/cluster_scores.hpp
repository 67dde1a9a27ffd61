#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/classes.hpp"

namespace lodemill {
namespace detail {

/// The greatest sum of cells with no two in one row or column, by shortest augmenting paths. There
/// must be no more rows than columns.
inline Index best_assignment(const std::vector<std::vector<Index>>& cells, Index columns) {
  constexpr Index far = std::numeric_limits<Index>::max();
  // Column `columns` is where each new row starts.
  std::vector<Index> row_of(columns + 1, -1), row_price(cells.size()), column_price(columns + 1),
      previous(columns);
  for (Index row = 0; row < std::ssize(cells); ++row) {
    std::vector<Index> slack(columns, far);
    std::vector<bool> reached(columns + 1);
    Index column = columns;
    for (row_of[column] = row; row_of[column] >= 0;) {
      reached[column] = true;
      const Index from = row_of[column];
      std::pair<Index, Index> nearest{far, 0};
      for (Index other = 0; other < columns; ++other) {
        if (reached[other]) continue;
        const Index cost = -cells[from][other] - row_price[from] - column_price[other];
        if (cost < slack[other]) {
          slack[other] = cost;
          previous[other] = column;
        }
        nearest = std::min(nearest, {slack[other], other});
      }
      for (Index other = 0; other <= columns; ++other) {
        if (reached[other]) row_price[row_of[other]] += nearest.first;
        (reached[other] ? column_price[other] : slack[other]) -= nearest.first;
      }
      column = nearest.second;
    }
    for (; column != columns; column = previous[column]) row_of[column] = row_of[previous[column]];
  }
  Index total = 0;
  for (Index column = 0; column < columns; ++column)
    total += row_of[column] < 0 ? 0 : cells[row_of[column]][column];
  return total;
}

}  // namespace detail

/// How well clusters agree with known classes. On both sides, -1 is noise.
class ClusterScores {
 public:
  /// How many rows have each pair of a class and a cluster.
  using Counts = std::map<std::pair<Label, Label>, Index>;

  ClusterScores() = default;
  explicit ClusterScores(Counts counts) : counts_{std::move(counts)} {}

  ClusterScores(std::span<const Label> classes, std::span<const Label> clusters) {
    if (classes.size() != clusters.size())
      detail::fail("there are ", clusters.size(), " clusters for ", classes.size(), " classes");
    for (std::size_t row = 0; row < classes.size(); ++row) {
      if (classes[row] != no_label) ++counts_[{classes[row], clusters[row]}];
    }
  }

  [[nodiscard]] const Counts& counts() const { return counts_; }

  /// The share of the rows that are right under the best one-to-one matching of clusters to
  /// classes. Noise matches only noise.
  [[nodiscard]] double hit_rate() const {
    std::map<Label, Index> classes;
    std::map<Label, Index> clusters;
    Index rows = 0;
    Index hits = 0;
    for (const auto& [pair, count] : counts_) {
      rows += count;
      hits += pair.first == -1 && pair.second == -1 ? count : 0;
      classes.emplace(pair.first, classes.size());
      clusters.emplace(pair.second, clusters.size());
    }
    const bool by_class = classes.size() <= clusters.size();
    const auto [few, many] = std::minmax({std::ssize(classes), std::ssize(clusters)});
    if (few * few * many > Index{1} << 33)
      detail::fail("there are too many classes and clusters to match them");
    std::vector<std::vector<Index>> cells(few, std::vector<Index>(many));
    for (const auto& [pair, count] : counts_) {
      const Index first = classes[pair.first];
      const Index second = clusters[pair.second];
      if (pair.first != -1 && pair.second != -1)
        (by_class ? cells[first][second] : cells[second][first]) = count;
    }
    return static_cast<double>(hits + detail::best_assignment(cells, many)) /
           static_cast<double>(std::max<Index>(rows, 1));
  }

  /// The adjusted Rand index (Hubert and Arabie, 1985), with noise as one more group: 1 if the
  /// groups are the same, and about 0 for chance.
  [[nodiscard]] double adjusted_rand_index() const {
    const auto pairs = [](Index rows) {
      return static_cast<double>(rows) * static_cast<double>(rows - 1) / 2;
    };
    std::map<Label, Index> classes;
    std::map<Label, Index> clusters;
    Index rows = 0;
    double both = 0;
    for (const auto& [pair, count] : counts_) {
      rows += count;
      both += pairs(count);
      classes[pair.first] += count;
      clusters[pair.second] += count;
    }
    double in_classes = 0;
    double in_clusters = 0;
    for (const auto& [label, count] : classes) in_classes += pairs(count);
    for (const auto& [label, count] : clusters) in_clusters += pairs(count);
    if (both == in_classes && both == in_clusters) return 1;
    const double chance = in_classes * in_clusters / pairs(rows);
    return (both - chance) / ((in_classes + in_clusters) / 2 - chance);
  }

 private:
  Counts counts_;
};

}  // namespace lodemill
