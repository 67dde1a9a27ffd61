#pragma once

#include "lodemill/core/detail/bucket_scatter.hpp"
#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/som/detail/map_state.hpp"
#include "lodemill/som/detail/search.hpp"
#include "lodemill/som/detail/smoothing.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// Kohonen's batch training: each unit becomes the mean of all rows, weighted by the neighbourhood
/// of their winners. Rows are added in fixed point, so any order gives the same bits.
class BatchEpochs {
 public:
  /// Throws if a column's range is so wide that the sums could not tell its usual values apart.
  BatchEpochs(MapState& map, const DataSummary& summary, const Preprocessor& preprocessor,
              Neighbourhood neighbourhood)
      : map_{map},
        has_missing_{summary.has_missing},
        width_{map.width},
        sums_per_unit_{has_missing_ ? 2 * width_ + 1 : width_ + 1},
        smoothing_{map.lattice, map.share, neighbourhood, sums_per_unit_, map.threads},
        winners_(map.held.size()) {
    for (Index i = 0; i < width_; ++i) {
      const ColumnSummary& column = summary.columns[i];
      if (std::ldexp(column.high - column.low, 10 - fixed_point_bits(map.total_rows)) >
              column.deviation &&
          column.deviation > 0) {
        fail("column ", quote(preprocessor.schema().name(i)), " has the value ",
             column.high - column.mean > column.mean - column.low ? column.high : column.low,
             ", which is too far from the others to be averaged with them; if it marks a missing "
             "value, leave it empty or make it NaN");
      }
      lows_.push_back(preprocessor.number(i, column.low));
      scales_.push_back(
          fixed_point_scale(map.total_rows, preprocessor.number(i, column.high) - lows_.back()));
    }
  }

  /// Returns the sum of the held rows' distances from their winners. Collective.
  double run(double radius) {
    find_winners();
    if (!is_one_band()) sort_by_winner();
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
        move_to_mean(smoothing_.sums_of(row, i), map_.vector_at(run.first_index + i));
    });
    map_.updates += map_.share.size();
    return std::accumulate(winners_.begin(), winners_.end(), 0.0,
                           [](double sum, UnitDistance winner) {
                             return sum + (winner.unit < 0 ? 0 : std::sqrt(winner.squared));
                           });
  }

 private:
  void find_winners() {
    LODEMILL_KERNEL(make_map_search)
    (map_.units, width_, map_.threads)
        ->run(
            map_.threads, {map_.units, map_.held.size(), false, false},
            [&](Range rows, double* buffer) { return map_.rows_at(rows, buffer); },
            [&](Index first, std::span<const BestTwo> nearest) {
              std::ranges::transform(nearest, winners_.begin() + first, &BestTwo::best);
            });
    map_.reduce_winners(winners_);
  }

  /// Every model part has the same rows and winners, so each sums only a share of them.
  [[nodiscard]] Range own_rows() const {
    return share({0, map_.held.size()}, map_.grid.shape().model, map_.grid.model_part());
  }

  /// Whether the sums of all units stay in the cache, so that the rows can be added in their order.
  [[nodiscard]] bool is_one_band() const {
    return map_.lattice.units() * sums_per_unit_ <= 1 << 15;
  }

  void sum_all_units() {
    const Index size = map_.lattice.units() * sums_per_unit_;
    band_.assign(map_.threads * size, 0);
    parallel_for(map_.threads, map_.threads, [&](Index part, int /*thread*/) {
      std::vector<double> buffer(64 * width_);
      const Range rows = share(own_rows(), map_.threads, part);
      for (Index first = rows.begin; first < rows.end; first += 64) {
        const Index end = std::min(first + 64, rows.end);
        vectorized([&, values = map_.rows_at({first, end}, buffer.data())] {
          for (Index row = first; row < end; ++row) {
            if (winners_[row].unit >= 0)
              add_row(values + (row - first) * width_,
                      &band_[part * size + winners_[row].unit * sums_per_unit_]);
          }
        });
      }
    });
    for (Index i = size; i < std::ssize(band_); ++i) band_[i % size] += band_[i];
    band_.resize(size);
  }

  /// Fills `order_` and `starts_`. Rows without a winner come first.
  void sort_by_winner() {
    const Range own = own_rows();
    BucketScatter scatter;
    const auto sizes = scatter.count(own.size(), map_.lattice.units() + 1, 1, [&](Index i) {
      return Index{winners_[own.begin + i].unit} + 1;
    });
    starts_.resize(sizes.size());
    std::partial_sum(sizes.begin(), sizes.end(), starts_.begin());
    order_.resize(own.size());
    scatter.scatter([&](Index i, Index place) { order_[place] = own.begin + i; });
  }

  void sum_rows(Range units) {
    if (is_one_band()) return sum_all_units();
    band_.assign(units.size() * sums_per_unit_, 0);
    parallel_ranges(
        map_.threads, units.size(), ceil_div(units.size(), Index{8} * map_.threads),
        [&](Range some) {
          std::vector<double> buffer(width_);
          for (Index unit = some.begin; unit < some.end; ++unit) {
            for (Index place = starts_[units.begin + unit]; place < starts_[units.begin + unit + 1];
                 ++place) {
              map_.prefetch_row(order_[std::min(place + 2 + 128 / width_, std::ssize(order_) - 1)]);
              vectorized([this, row = map_.row_at(order_[place], buffer.data()),
                          sums = &band_[unit * sums_per_unit_]] { add_row(row, sums); });
            }
          }
        });
  }

  /// `sums` has the column sums, then (with missing values) column counts, then the row count.
  void add_row(const double* row, Index* sums) const {
    const Index width = width_;
    const double* const lows = lows_.data();
    const double* const scales = scales_.data();
    const auto fixed = [&](Index i) { return to_fixed((row[i] - lows[i]) * scales[i]); };
    if (has_missing_) {
      for (Index i = 0; i < width; ++i) {
        sums[i] += std::isnan(row[i]) ? 0 : fixed(i);
        sums[width + i] += std::isnan(row[i]) ? 0 : 1;
      }
    } else {
      for (Index i = 0; i < width; ++i) sums[i] += fixed(i);
    }
    ++sums[sums_per_unit_ - 1];
  }

  /// A value whose total neighbourhood weight is 0 is left unchanged.
  void move_to_mean(const double* sums, double* unit) const {
    for (Index i = 0; i < width_; ++i) {
      const double weight = sums[has_missing_ ? width_ + i : width_];
      if (weight > 0) unit[i] = lows_[i] + sums[i] / weight / scales_[i];
    }
  }

  MapState& map_;
  bool has_missing_;
  Index width_;
  Index sums_per_unit_;
  Smoothing smoothing_;
  std::vector<double> lows_;    // The least scaled value of each column.
  std::vector<double> scales_;  // The fixed-point scale of each column.
  std::vector<UnitDistance> winners_;
  Buffer<Index> order_;        // The rows, by their winners.
  std::vector<Index> starts_;  // Where the rows of each unit start in `order_`.
  Buffer<Index> band_;
};

}  // namespace lodemill::detail
