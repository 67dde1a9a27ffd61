#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/som/detail/columns.hpp"
#include "lodemill/som/detail/map_state.hpp"
#include "lodemill/som/detail/search.hpp"
#include "lodemill/som/detail/smoothing.hpp"

namespace lodemill::detail {

/// Kohonen's batch training: each unit becomes the mean of all rows, weighted by the neighbourhood
/// of their winners. Rows are added as whole numbers of small steps, so any order gives the same
/// bits.
class BatchEpochs {
 public:
  BatchEpochs(MapState& map, const MapColumns& columns, Neighbourhood neighbourhood,
              const Schema& schema)
      : map_{map},
        columns_{columns},
        width_{map.width},
        sums_{columns.gaps ? 2 * width_ + 1 : width_ + 1},
        smoothing_{map.lattice, map.share, neighbourhood, sums_, map.threads},
        winners_(map.held.size()) {
    const int bits = std::min(
        51, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(map.total_rows))));
    columns.require_resolved(bits, schema);
    for (Index i = 0; i < width_; ++i)
      steps_.push_back(std::ldexp(
          1.0, bits - 1 - std::ilogb(std::max(columns.highs[i] - columns.lows[i], 1e-200))));
  }

  /// Returns the sum of the held rows' distances from their winners. Collective.
  double run(double radius) {
    find_winners();
    sort_by_winner();
    const Lattice& lattice = map_.lattice;
    smoothing_.start(radius);
    for (Index row = 0; row < lattice.rows; row += smoothing_.band_rows()) {
      const Range rows{row, std::min(lattice.rows, row + smoothing_.band_rows())};
      sum_rows({rows.begin * lattice.columns, rows.end * lattice.columns});
      all_reduce<Sum>(map_.grid.all(), band_);
      smoothing_.add(rows, band_);
    }
    parallel_for(map_.threads, lattice.rows, [&](Index row, int /*thread*/) {
      const MapShare::Run& run = map_.share.run(row);
      for (Index i = 0; i < run.size; ++i)
        move_to_mean(smoothing_.sums_of(row, i), map_.vector_at(run.first_place + i));
    });
    map_.updates += map_.share.size();
    return std::accumulate(winners_.begin(), winners_.end(), 0.0, [](double sum, Nearness winner) {
      return sum + (winner.unit < 0 ? 0 : std::sqrt(winner.squared));
    });
  }

 private:
  void find_winners() {
    search_rows(
        {map_.units, width_, columns_.gaps, map_.threads}, map_.held.size(), false, map_.threads,
        [&](Range rows, Buffer<double>& /*buffer*/) { return map_.row_at(rows.begin); },
        [&](Index first, std::span<const BestTwo> nearest_units) {
          std::ranges::transform(nearest_units, winners_.begin() + first, &BestTwo::best);
        });
    map_.agree_on(winners_);
  }

  /// The model parts all have the rows and their winners, so each adds up a share.
  void sort_by_winner() {
    const Range own = share({0, map_.held.size()}, map_.grid.shape().model, map_.grid.model_part());
    order_.clear();
    for (Index row = own.begin; row < own.end; ++row) {
      if (winners_[row].unit >= 0) order_.emplace_back(winners_[row].unit, row);
    }
    std::ranges::sort(order_, {}, [](const auto& entry) { return entry.first; });
  }

  void sum_rows(Range units) {
    band_.assign(units.size() * sums_, 0);
    const auto first_of = [&](Index unit) {
      return std::ranges::lower_bound(order_, unit, {},
                                      [](const auto& entry) { return entry.first; });
    };
    parallel_ranges(
        map_.threads, units.size(), ceil_div(units.size(), Index{8} * map_.threads),
        [&](Range some) {
          const auto last = first_of(units.begin + some.end);
          for (auto entry = first_of(units.begin + some.begin); entry != last; ++entry) {
            if (last - entry > 2)
              prefetch(map_.row_at(entry[2].second), std::min<Index>(width_, 128));
            add_row(map_.row_at(entry->second), &band_[(entry->first - units.begin) * sums_]);
          }
        });
  }

  /// A unit's sums are those of each column, then the count of each if some are missing, then its
  /// rows.
  void add_row(const double* row, Index* sums) const {
    const Index width = width_;
    const double* const lows = columns_.lows.data();
    const double* const steps = steps_.data();
    // Adding 2^52 leaves the rounded value in the low bits, which vectorises on any processor.
    const auto whole = [&](Index i) {
      return std::bit_cast<Index>((row[i] - lows[i]) * steps[i] + 0x1p52) -
             std::bit_cast<Index>(0x1p52);
    };
    if (columns_.gaps) {
      for (Index i = 0; i < width; ++i) {
        sums[i] += std::isnan(row[i]) ? 0 : whole(i);
        sums[width + i] += std::isnan(row[i]) ? 0 : 1;
      }
    } else {
      for (Index i = 0; i < width; ++i) sums[i] += whole(i);
    }
    ++sums[sums_ - 1];
  }

  /// A value that no row reaches stays as it is.
  void move_to_mean(const double* sums, double* unit) const {
    for (Index i = 0; i < width_; ++i) {
      const double weight = sums[columns_.gaps ? width_ + i : width_];
      if (weight > 0) unit[i] = columns_.lows[i] + sums[i] / weight / steps_[i];
    }
  }

  MapState& map_;
  const MapColumns& columns_;
  Index width_;
  Index sums_;
  Smoothing smoothing_;
  std::vector<double> steps_;  // In a unit of each column. Powers of two.
  std::vector<Nearness> winners_;
  std::vector<std::pair<Index, Index>> order_;  // Winners and their rows.
  Buffer<Index> band_;
};

}  // namespace lodemill::detail
