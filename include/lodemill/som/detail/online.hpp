#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "lodemill/core/random.hpp"
#include "lodemill/som/detail/map_state.hpp"

namespace lodemill::detail {

/// Moves `unit` the share `pull` of the way to `row`, in the values that the row has. Never
/// inlined, so that all ranks round alike.
[[gnu::noinline]] inline void pull_towards(double* unit, const double* row, double pull,
                                           Index width) {
  for (Index i = 0; i < width; ++i) {
    const double gap = row[i] - unit[i];
    unit[i] += pull * (std::isnan(gap) ? 0 : gap);
  }
}

/// Kohonen's online training: each row in turn pulls its winner and the units around that.
class OnlineEpochs {
 public:
  /// A Gaussian is taken as 0 beyond so many deviations, where it is 1.5e-8.
  static constexpr double gaussian_reach = 6;

  struct Step {
    double radius;
    double rate;
  };

  /// `map` must hold all rows.
  OnlineEpochs(MapState& map, Neighbourhood neighbourhood)
      : map_{map}, bubble_{neighbourhood == Neighbourhood::bubble} {}

  /// The order of the rows in an epoch.
  static std::vector<Index> order(Index rows, std::uint64_t seed, Index epoch) {
    std::vector<Index> numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 0);
    Random{seed, -1 - epoch}.shuffle(std::span{numbers});
    return numbers;
  }

  /// Returns the sum of the rows' distances from their winners. Collective.
  double run(std::span<const Index> rows, const std::function<Step(Index)>& step_at) {
    double sum = 0;
    for (Index step = 0; step < std::ssize(rows); ++step) {
      const double* const row = map_.row_at(rows[step]);
      if (std::all_of(row, row + map_.width, [](double value) { return std::isnan(value); }))
        continue;
      const Nearness winner = find_winner(row);
      sum += std::sqrt(winner.squared);
      pull_around(winner.unit, row, step_at(step));
    }
    return sum;
  }

 private:
  /// Threads pay from some tens of microseconds of work.
  [[nodiscard]] int threads_for(Index units) const {
    return static_cast<int>(std::clamp<Index>(units * (map_.width + 8) / 40'000, 1, map_.threads));
  }

  Nearness find_winner(const double* row) {
    const int threads = threads_for(map_.share.size());
    nearest_.resize(threads);
    parallel_for(threads, threads, [&](Index part, int /*thread*/) {
      const Range places = share({0, map_.share.size()}, threads, part);
      Nearness best;
      for (Index place = places.begin; place < places.end; ++place) {
        const double squared = squared_gap(row, map_.vector_at(place), map_.width);
        if (squared < best.squared) best = {squared, static_cast<std::int32_t>(place)};
      }
      nearest_[part] = best;
    });
    Nearness winner = *std::min_element(nearest_.begin(), nearest_.end());
    map_.agree_on({&winner, 1});
    return winner;
  }

  void pull_around(Index winner, const double* row, Step step) {
    const Lattice& lattice = map_.lattice;
    const double reach = step.radius * (bubble_ ? 1 : gaussian_reach);
    const Index own_row = winner / lattice.columns;
    const double own_place = static_cast<double>(winner % lattice.columns) + lattice.shift(own_row);
    const Range rows = lattice.around(
        own_row, static_cast<Index>(reach / std::sqrt(lattice.squared_pitch())) + 1, lattice.rows);
    const Range columns =
        lattice.around(winner % lattice.columns, static_cast<Index>(reach) + 1, lattice.columns);
    moved_.assign(rows.size(), 0);
    parallel_for(
        threads_for(rows.size() * columns.size() / map_.grid.shape().model), rows.size(),
        [&](Index i, int /*thread*/) {
          const Index other_row = Lattice::wrap(rows.begin + i, lattice.rows);
          const double rise = lattice.squared_rise(own_row, other_row);
          Index moved = 0;
          for (const Index turn : {Index{0}, -lattice.columns, lattice.columns}) {
            map_.share.for_each(
                other_row, {columns.begin + turn, columns.end + turn},
                [&](Index place, Index column) {
                  const double squared =
                      rise + lattice.squared_run(static_cast<double>(column) +
                                                 lattice.shift(other_row) - own_place);
                  if (squared > reach * reach) return;
                  pull_towards(
                      map_.vector_at(place), row,
                      step.rate *
                          (bubble_ ? 1 : std::exp(-squared / (2 * step.radius * step.radius))),
                      map_.width);
                  ++moved;
                });
          }
          moved_[i] = moved;
        });
    map_.updates += std::reduce(moved_.begin(), moved_.end());
  }

  MapState& map_;
  bool bubble_;
  std::vector<Nearness> nearest_;  // Of each thread.
  std::vector<Index> moved_;       // In each row.
};

}  // namespace lodemill::detail
