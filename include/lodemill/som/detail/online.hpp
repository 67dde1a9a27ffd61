#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/som/detail/map_state.hpp"

namespace lodemill::detail {

/// Kohonen's online training: each row in turn attracts its winner (best matching unit) and the
/// units in the winner's neighbourhood.
class OnlineEpochs {
 public:
  /// The Gaussian is cut off at this many standard deviations, where it is 1.5e-8.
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
      const double* const row = map_.row_at(rows[step], row_);
      if (std::all_of(row, row + map_.width, [](double value) { return std::isnan(value); }))
        continue;
      const UnitDistance winner = find_winner(row);
      sum += std::sqrt(winner.squared);
      pull_around(winner.unit, row, step_at(step));
    }
    return sum;
  }

 private:
  /// A thread is worth using from tens of microseconds of work.
  [[nodiscard]] int threads_for(Index units) const {
    return static_cast<int>(std::clamp<Index>(units * (map_.width + 8) / 40'000, 1, map_.threads));
  }

  UnitDistance find_winner(const double* row) {
    const int threads = threads_for(map_.share.size());
    nearest_.resize(threads);
    parallel_for(threads, threads, [&](Index part, int /*thread*/) {
      nearest_[part] =
          LODEMILL_KERNEL(nearest_two)(row, map_.units.data(),
                                       share({0, map_.share.size()}, threads, part), map_.width)
              .best;
    });
    UnitDistance winner = *std::min_element(nearest_.begin(), nearest_.end());
    map_.reduce_winners({&winner, 1});
    return winner;
  }

  void pull_around(Index winner, const double* row, Step step) {
    const Lattice& lattice = map_.lattice;
    const double reach = step.radius * (bubble_ ? 1 : gaussian_reach);
    const Index winner_row = winner / lattice.columns;
    const double winner_x =
        static_cast<double>(winner % lattice.columns) + lattice.shift(winner_row);
    const Range rows = lattice.around(
        winner_row, static_cast<Index>(reach / std::sqrt(lattice.squared_row_spacing())) + 1,
        lattice.rows);
    const Range columns =
        lattice.around(winner % lattice.columns, static_cast<Index>(reach) + 1, lattice.columns);
    // The Gaussian is separable: tabulate horizontal factors by half columns, then vertical ones.
    const Index most_halves = 2 * columns.size() + 1;
    factors_.resize(most_halves + rows.size());
    for (Index i = 0; i < std::ssize(factors_); ++i) {
      const double squared =
          i < most_halves
              ? lattice.squared_dx(static_cast<double>(i) / 2)
              : lattice.squared_dy(winner_row,
                                   Lattice::wrap(rows.begin + i - most_halves, lattice.rows));
      factors_[i] = bubble_ ? 0 : std::max(-squared / (2 * step.radius * step.radius), -300.0);
    }
    LODEMILL_KERNEL(exponentiate<double>)(factors_);
    moved_.assign(rows.size(), 0);
    parallel_for(threads_for(rows.size() * columns.size() / map_.grid.shape().model), rows.size(),
                 [&](Index i, int /*thread*/) {
                   const auto pull = LODEMILL_KERNEL(pull_towards);
                   const Index other_row = Lattice::wrap(rows.begin + i, lattice.rows);
                   const double dy2 = lattice.squared_dy(winner_row, other_row);
                   const double rate = step.rate * factors_[most_halves + i];
                   Index moved = 0;
                   for (const Index wrap : {Index{0}, -lattice.columns, lattice.columns}) {
                     map_.share.for_each(
                         other_row, {columns.begin + wrap, columns.end + wrap},
                         [&](Index index, Index column) {
                           const double offset = static_cast<double>(column - wrap) +
                                                 lattice.shift(other_row) - winner_x;
                           if (dy2 + lattice.squared_dx(offset) > reach * reach) return;
                           pull(map_.vector_at(index), row,
                                rate * factors_[static_cast<Index>(2 * std::abs(offset))],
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
  Buffer<double> row_;
  std::vector<double> factors_;
  std::vector<UnitDistance> nearest_;  // Per thread.
  std::vector<Index> moved_;           // The units updated in each map row.
};

}  // namespace lodemill::detail
