#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/data/classes.hpp"
#include "lodemill/som/lattice.hpp"

namespace lodemill {

/// The unit of a row whose values are all missing.
inline constexpr Index no_unit = -1;

/// Where a row falls on a map.
struct Match {
  Index best = no_unit;
  Index second = no_unit;
  double distance = 0;  ///< From the best.

  friend bool operator==(Match, Match) = default;
};

/// How some rows fall on a map, over any number of batches.
struct MapTally {
  explicit MapTally(const Lattice& map) : lattice{map}, hits(map.units()) {}

  /// `labels` is empty, or has one for each row.
  void add(std::span<const Match> matches, std::span<const Label> labels = {}) {
    if (!labels.empty() && labels.size() != matches.size())
      detail::fail("there are ", matches.size(), " rows, but ", labels.size(), " labels");
    for (std::size_t row = 0; row < matches.size(); ++row) {
      const auto [best, second, distance] = matches[row];
      if (best == no_unit) continue;
      ++rows;
      ++hits.at(best);
      distances += distance;
      folds += lattice.adjacent(best, second) ? 0 : 1;
      if (!labels.empty() && labels[row] != no_label) ++votes[{best, labels[row]}];
    }
  }

  /// The mean distance to the best unit.
  [[nodiscard]] double quantisation_error() const {
    return distances / static_cast<double>(std::max<Index>(rows, 1));
  }

  /// The share of rows whose two best units are not neighbours.
  [[nodiscard]] double topographic_error() const {
    return static_cast<double>(folds) / static_cast<double>(std::max<Index>(rows, 1));
  }

  /// The commonest label of each unit's rows, the lowest of a tie, or `no_label`.
  [[nodiscard]] std::vector<Label> unit_labels() const {
    std::vector<Label> labels(hits.size(), no_label);
    std::vector<Index> most(hits.size());
    for (const auto& [pair, count] : votes) {
      if (count > most[pair.first]) labels[pair.first] = pair.second;
      most[pair.first] = std::max(most[pair.first], count);
    }
    return labels;
  }

  Lattice lattice;
  std::vector<Index> hits;  ///< The rows that each unit won.
  Index rows = 0;
  Index folds = 0;
  double distances = 0;
  std::map<std::pair<Index, Label>, Index> votes;  ///< The rows of each unit and label.
};

}  // namespace lodemill
