#pragma once

#include "lodemill/data/classes.hpp"
#include "lodemill/som/lattice.hpp"

namespace lodemill {

/// The unit of a row whose values are all missing.
inline constexpr Index no_unit = -1;

/// A row's best matching unit and the runner-up.
struct Match {
  Index best = no_unit;
  Index second = no_unit;
  double distance = 0;  ///< The Euclidean distance to `best`.

  friend bool operator==(Match, Match) = default;
};

/// The hit counts and errors of rows on a SOM, accumulated over any number of batches.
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
      topographic_errors += lattice.adjacent(best, second) ? 0 : 1;
      if (!labels.empty() && labels[row] != no_label) ++votes[{best, labels[row]}];
    }
  }

  /// The mean distance from a row to its best matching unit.
  [[nodiscard]] double quantisation_error() const {
    return distances / static_cast<double>(std::max<Index>(rows, 1));
  }

  /// The fraction of rows whose two best units are not neighbours.
  [[nodiscard]] double topographic_error() const {
    return static_cast<double>(topographic_errors) / static_cast<double>(std::max<Index>(rows, 1));
  }

  /// The majority label of each unit's rows (the lowest in a tie), or `no_label`.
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
  std::vector<Index> hits;  ///< The number of rows that each unit is the best match of.
  Index rows = 0;
  Index topographic_errors = 0;
  double distances = 0;
  std::map<std::pair<Index, Label>, Index> votes;  ///< The row count per unit and label.
};

}  // namespace lodemill
