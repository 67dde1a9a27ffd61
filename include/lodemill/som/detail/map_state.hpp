#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/detail/redistribution.hpp"
#include "lodemill/som/detail/distance.hpp"
#include "lodemill/som/detail/rows.hpp"
#include "lodemill/som/detail/share.hpp"

namespace lodemill::detail {

/// What a rank holds while it trains: the rows of its data part, and the units of its model part.
struct MapState {
  /// The units start as zeros. Collective.
  MapState(const Grid& process_grid, const Lattice& map, Assignment assignment, const Features& x,
           std::span<const double> scales, int thread_count)
      : grid{process_grid},
        lattice{map},
        share{map, assignment, grid.shape().model, grid.model_part()},
        width{std::ssize(scales)},
        threads{thread_count},
        units(share.size() * width) {
    const Redistribution spread{grid, x.rows()};
    total_rows = spread.total();
    held = spread.held();
    rows = spread.send([&](Range some, int /*part*/) {
      Buffer<double> packed(some.size() * width);
      parallel_ranges(threads, some.size(), 256, [&](Range block) {
        copy_scaled(x, {some.begin + block.begin, some.begin + block.end}, scales,
                    packed.data() + block.begin * width);
      });
      return packed;
    });
  }

  [[nodiscard]] const double* row_at(Index place) const { return rows.data() + place * width; }
  double* vector_at(Index place) { return units.data() + place * width; }

  /// Turns the nearest of this rank's units, by their places, into the nearest of all. Collective.
  void agree_on(std::span<Nearness> winners) const {
    if (grid.shape().model == 1) return;
    for (Nearness& winner : winners) {
      if (winner.unit >= 0) winner.unit = static_cast<std::int32_t>(share.unit_at(winner.unit));
    }
    all_reduce_least(grid.across_model(), winners);
  }

  /// The vectors of all units. Collective.
  [[nodiscard]] std::vector<double> gather() const {
    std::vector<double> all(lattice.units() * width);
    share.for_each([&](Index place, Index unit) {
      for (Index i = 0; i < width; ++i)
        all[unit * width + i] = units[place * width + i] + 0.0;  // Never -0.
    });
    all_reduce<Sum>(grid.across_model(), all);
    return all;
  }

  /// The reverse.
  void scatter(std::span<const double> all) {
    if (std::ssize(all) != lattice.units() * width)
      fail("there are ", all.size(), " values for ", lattice.units(), " units");
    share.for_each(
        [&](Index place, Index unit) { std::copy_n(&all[unit * width], width, vector_at(place)); });
  }

  const Grid& grid;
  Lattice lattice;
  MapShare share;
  Index width;
  int threads;
  std::vector<double> units;
  Buffer<double> rows;
  Range held;  ///< The numbers of those rows.
  Index total_rows = 0;
  Index updates = 0;  ///< How often a unit has been moved here.
};

}  // namespace lodemill::detail
