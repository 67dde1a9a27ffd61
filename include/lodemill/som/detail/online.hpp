#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/som/detail/map_state.hpp"

namespace lodemill::detail {

/// A rank's units in tiles of eight, each feature by feature, with their places on the lattice. The
/// last tile is padded with units that are far from every row.
struct UnitTiles {
  static constexpr Index size = 8;

  explicit UnitTiles(const MapState& map)
      : width{map.width},
        count{ceil_div(map.share.size(), size) * size},
        periods{map.lattice.toroidal ? static_cast<double>(map.lattice.columns) : HUGE_VAL,
                map.lattice.toroidal ? static_cast<double>(map.lattice.rows) : HUGE_VAL},
        squared_row_spacing{map.lattice.squared_row_spacing()},
        values(count * width, 1e150),
        indices(count),
        xs(count, 1e9),
        ys(count, 1e9) {
    std::iota(indices.begin(), indices.end(), 0);
    map.share.for_each([&](Index index, Index unit) {
      std::tie(xs[index], ys[index]) = place_of(map.lattice, unit);
      for (Index i = 0; i < width; ++i) of_unit(index)[i * size] = map.units[index * width + i];
    });
  }

  static std::pair<double, double> place_of(const Lattice& lattice, Index unit) {
    const Index row = unit / lattice.columns;
    return {static_cast<double>(unit - row * lattice.columns) + lattice.shift(row),
            static_cast<double>(row)};
  }

  void store(MapState& map) const {
    for (Index index = 0; index < map.share.size(); ++index) {
      for (Index i = 0; i < width; ++i) map.vector_at(index)[i] = of_unit(index)[i * size];
    }
  }

  /// A unit's first feature.
  double* of_unit(Index index) { return &values[index / size * size * width + index % size]; }
  [[nodiscard]] const double* of_unit(Index index) const {
    return &values[index / size * size * width + index % size];
  }

  Index width;
  Index count;
  std::array<double, 2> periods;
  double squared_row_spacing;
  Buffer<double> values;
  Buffer<double> indices, xs, ys;
  Buffer<double> rates = Buffer<double>(count);  ///< Scratch space.
};

/// One step of online training: a unit at a squared lattice distance s from the winner (x, y) moves
/// the fraction `rate` exp(`decay` s) of the way to the row, if s is at most `squared_reach`.
struct UnitUpdate {
  double x, y;
  double squared_reach;
  double decay;
  double rate;
};

}  // namespace lodemill::detail

#define LODEMILL_KERNELS "lodemill/som/detail/online.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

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
    UnitTiles tiles{map_};
    // A thread is worth using from tens of microseconds of work.
    parts_.resize(std::clamp<Index>(tiles.count * (map_.width + 8) / 100'000, 1, map_.threads));
    std::vector<double> buffer(map_.width);
    double sum = 0;
    map_.grid.all().check_peers();
    const UncheckedCollectives unchecked{map_.grid.all()};
    for (Index step = 0; step < std::ssize(rows); ++step) {
      map_.prefetch_row(rows[std::min(step + 4, std::ssize(rows) - 1)]);
      const double* const row = map_.row_at(rows[step], buffer.data());
      const Index missing =
          std::count_if(row, row + map_.width, [](double value) { return std::isnan(value); });
      if (missing == map_.width) continue;
      const auto update_tiles =
          missing > 0 ? LODEMILL_KERNEL(update_tiles<true>) : LODEMILL_KERNEL(update_tiles<false>);
      const auto [radius, rate] = step_at(step);
      const UnitDistance winner = find_winner(tiles, row);
      sum += std::sqrt(winner.squared);
      const auto [x, y] = UnitTiles::place_of(map_.lattice, winner.unit);
      const double reach = radius * (bubble_ ? 1 : gaussian_reach);
      const UnitUpdate update{x, y, reach * reach, bubble_ ? 0 : -0.5 / (radius * radius), rate};
      for_each_part(tiles, [&](Part& part, Range units) {
        part.moved += update_tiles(tiles, row, units, update);
      });
    }
    for (Part& part : parts_) map_.updates += std::exchange(part.moved, 0);
    tiles.store(map_);
    return sum;
  }

 private:
  struct Part {
    UnitDistance nearest;
    Index moved = 0;
  };

  template <class Visit>
  void for_each_part(const UnitTiles& tiles, Visit visit) {
    if (parts_.size() == 1) return visit(parts_.front(), {0, tiles.count});
    const auto work = [&](int member, int members) {
      for (Index i = member; i < std::ssize(parts_); i += members) {
        const Range own = share({0, tiles.count / UnitTiles::size}, std::ssize(parts_), i);
        visit(parts_[i], {own.begin * UnitTiles::size, own.end * UnitTiles::size});
      }
    };
    fork_join(static_cast<int>(parts_.size()), std::cref(work));
  }

  UnitDistance find_winner(const UnitTiles& tiles, const double* row) {
    for_each_part(tiles, [&](Part& part, Range units) {
      part.nearest = LODEMILL_KERNEL(nearest_in_tiles)(tiles, row, units);
    });
    UnitDistance winner = std::ranges::min_element(parts_, std::less{}, &Part::nearest)->nearest;
    map_.reduce_winners({&winner, 1});
    return winner;
  }

  MapState& map_;
  bool bubble_;
  std::vector<PerThread<Part>> parts_;
};

}  // namespace lodemill::detail
