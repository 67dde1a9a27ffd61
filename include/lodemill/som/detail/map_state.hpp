#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/row_block.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/parallel/detail/redistribution.hpp"
#include "lodemill/som/detail/search.hpp"
#include "lodemill/som/detail/share.hpp"

namespace lodemill::detail {

/// What a rank holds while it trains: the rows of its data part, and the units of its model part.
struct MapState {
  /// The units start as zeros. Collective.
  MapState(const Grid& process_grid, const Lattice& map, Assignment assignment, const Features& x,
           const Preprocessor& preprocessor, int thread_count)
      : grid{process_grid},
        lattice{map},
        share{map, assignment, grid.shape().model, grid.model_part()},
        width{preprocessor.inputs()},
        threads{thread_count},
        units(share.size() * width),
        scales_{preprocessor.scaling().scales} {
    const Redistribution moves{grid, x.rows()};
    total_rows = moves.total();
    held = moves.held();
    const auto pack = [&]<class T>(const Preprocessor& own, RowBlock<T>& block) {
      block.width = width;
      block.values =
          moves.send_dense<T>([&](int /*part*/) { return width; },
                              [&](Range some, int /*part*/, T* out) {
                                parallel_ranges(threads, some.size(), 256, [&](Range rows) {
                                  own.write(x, {some.begin + rows.begin, some.begin + rows.end},
                                            out + rows.begin * width);
                                });
                              });
    };
    if (any_of(grid.all(), !x.single()))
      pack(preprocessor, doubles_);
    else
      pack(Preprocessor::keeping_missing(preprocessor.schema()), floats_);
  }

  /// The scaled values of the rows with local `indices`. Floats are converted in `out`.
  const double* rows_at(Range indices, double* out) const {
    if (floats_.width == 0) return doubles_.dense_row(indices.begin).data();
    vectorized([out, count = indices.size() * width, each = width,
                in = floats_.dense_row(indices.begin).data(), scales = scales_.data()] {
      for (Index first = 0; first < count; first += each) {
        for (Index i = 0; i < each; ++i) out[first + i] = in[first + i] * scales[i];
      }
    });
    return out;
  }

  const double* row_at(Index index, double* buffer) const {
    return rows_at({index, index + 1}, buffer);
  }

  [[gnu::always_inline]] void prefetch_row(Index index) const {
    if (floats_.width == 0)
      prefetch(doubles_.dense_row(index).data(), std::min<Index>(width + 7, 128));
    else
      prefetch(floats_.dense_row(index).data(), std::min<Index>(width + 15, 256));
  }

  void free_rows() {
    floats_ = {};
    doubles_ = {};
  }

  double* vector_at(Index index) { return units.data() + index * width; }

  /// Turns this rank's nearest units (local indices) into the nearest of all ranks (global
  /// indices). Collective.
  void reduce_winners(std::span<UnitDistance> winners) const {
    if (grid.shape().model == 1) return;
    for (UnitDistance& winner : winners) {
      if (winner.unit >= 0) winner.unit = static_cast<std::int32_t>(share.unit_at(winner.unit));
    }
    all_reduce_minloc(grid.across_model(), winners);
  }

  /// The vectors of all units. Collective.
  [[nodiscard]] std::vector<double> gather() const {
    std::vector<double> all(lattice.units() * width);
    share.for_each([&](Index index, Index unit) {
      for (Index i = 0; i < width; ++i)
        all[unit * width + i] = units[index * width + i] + 0.0;  // Never -0.
    });
    all_reduce<Sum>(grid.across_model(), all);
    return all;
  }

  /// Takes this rank's units from the vectors of all units.
  void scatter(std::span<const double> all) {
    if (std::ssize(all) != lattice.units() * width)
      fail("there are ", all.size(), " values for ", lattice.units(), " units");
    share.for_each(
        [&](Index index, Index unit) { std::copy_n(&all[unit * width], width, vector_at(index)); });
  }

  const Grid& grid;
  Lattice lattice;
  MapShare share;
  Index width;
  int threads;
  std::vector<double> units;
  Range held;  ///< The global indices of this rank's rows.
  Index total_rows = 0;
  Index updates = 0;  ///< The number of unit updates on this rank.

 private:
  std::span<const double> scales_;
  RowBlock<float> floats_;    // The rows if given as floats; scaled when read.
  RowBlock<double> doubles_;  // The rows otherwise; already scaled.
};

}  // namespace lodemill::detail
