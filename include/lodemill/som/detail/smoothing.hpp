#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/simd.hpp"
#include "lodemill/som/detail/share.hpp"

namespace lodemill::detail {

/// Adds `weight` times `terms` to `sums`, in whole vectors. Never inlined and without a scalar
/// tail, so that a value meets the same instructions wherever it lies.
[[gnu::noinline]] inline void add_weighted(double* sums, const double* terms, double weight,
                                           Index size) {
  using S = Simd<double>;
  for (Index i = 0; i < size; i += S::lanes)
    S::store(sums + i, S::load(sums + i) + weight * S::load(terms + i));
}

/// For each of this rank's units, the sum of all units' whole-number sums times their
/// neighbourhood.
///
/// The sums come a band of the map's rows at a time, so no rank holds all of them, and each unit
/// adds its terms in the order of the rows. A Gaussian is the product of one along the rows and one
/// across them, and a bubble covers a stretch of each row, which is a difference of running sums.
class Smoothing {
 public:
  /// A unit has `width` sums.
  Smoothing(const Lattice& lattice, const MapShare& share, Neighbourhood neighbourhood, Index width,
            int threads)
      : lattice_{lattice},
        share_{share},
        neighbourhood_{neighbourhood},
        width_{width},
        threads_{threads},
        phase_size_{ceil_div(lattice.columns, share.stride())},
        line_size_{phase_size_ * std::min(share.stride(), lattice.columns) * width + lanes} {
    for (Index row = 0; row < lattice.rows; ++row)
      starts_.push_back(starts_.back() + ceil_div(share.run(row).size * width, lanes) * lanes);
    sums_.resize(starts_.back());
  }

  /// The rows of a band that stays in the second cache.
  [[nodiscard]] Index band_rows() const {
    return std::clamp<Index>((1 << 15) / (lattice_.columns * width_), 1, lattice_.rows);
  }

  void start(double radius) {
    radius_ = radius;
    std::ranges::fill(sums_, 0);
    by_halves_.resize(2 * lattice_.columns + 1);
    for (Index i = 0; i < std::ssize(by_halves_); ++i)
      by_halves_[i] = gaussian(lattice_.squared_run(static_cast<double>(i) / 2));
  }

  /// Takes the sums of the next `rows`, and may change them. A unit's last sum is 0 only if all
  /// are.
  void add(Range rows, std::span<Index> band) {
    if (neighbourhood_ == Neighbourhood::gaussian) return add_gaussians(rows, band);
    for (Index unit = 0; unit < rows.size() * lattice_.columns; ++unit) {
      for (Index i = 0; i < width_ && unit % lattice_.columns > 0; ++i)
        band[unit * width_ + i] += band[(unit - 1) * width_ + i];
    }
    parallel_for(threads_, lattice_.rows, [&](Index row, int /*thread*/) {
      for (Index source = rows.begin; source < rows.end; ++source)
        add_bubbles(row, source, &band[(source - rows.begin) * lattice_.columns * width_]);
    });
  }

  /// The result for the unit that is number `i` of its row's run.
  [[nodiscard]] const double* sums_of(Index row, Index i) const {
    return &sums_[starts_[row] + i * width_];
  }

 private:
  static constexpr Index lanes = Simd<double>::lanes;

  /// Cut off before products become subnormal, and slow.
  [[nodiscard]] double gaussian(double squared) const {
    const double power = squared / (2 * radius_ * radius_);
    return power < 300 ? std::exp(-power) : 0;
  }

  /// A smoothed line has the columns of each run side by side.
  [[nodiscard]] Index place_of(Index column) const {
    return (column % share_.stride() * phase_size_ + column / share_.stride()) * width_;
  }

  void add_gaussians(Range rows, std::span<const Index> band) {
    // On a hexagonal grid, even and odd rows see a row differently.
    const Index views = lattice_.hexagonal() ? 2 : 1;
    double* const lines = room_for(lines_, rows.size() * views * line_size_);
    parallel_for(threads_, rows.size() * views, [&](Index task, int /*thread*/) {
      const Index row = rows.begin + task / views;
      smooth_line(&band[task / views * lattice_.columns * width_],
                  (views == 2 ? task % 2 - row % 2 : 0), lines + task * line_size_);
    });
    parallel_ranges(
        threads_, lattice_.rows, ceil_div(lattice_.rows, Index{4} * threads_), [&](Range targets) {
          for (Index row = targets.begin; row < targets.end; ++row) {
            const MapShare::Run& run = share_.run(row);
            for (Index source = rows.begin; source < rows.end && run.size > 0; ++source) {
              const double* const line =
                  lines + ((source - rows.begin) * views + row % views) * line_size_;
              if (const double weight = gaussian(lattice_.squared_rise(row, source)); weight > 0)
                add_weighted(&sums_[starts_[row]], line + place_of(run.first_column), weight,
                             run.size * width_);
            }
          }
        });
  }

  /// `halves` is how much farther right the line's columns lie than those of `sums`.
  [[gnu::noinline]] void smooth_line(const Index* sums, Index halves, double* line) const {
    std::fill_n(line, line_size_, 0);
    std::vector<double> terms(width_);
    std::vector<Index> places(lattice_.columns);
    for (Index column = 0; column < lattice_.columns; ++column) places[column] = place_of(column);
    for (Index source = 0; source < lattice_.columns; ++source, sums += width_) {
      if (sums[width_ - 1] == 0) continue;
      std::copy_n(sums, width_, terms.begin());
      for (Index column = 0; column < lattice_.columns; ++column) {
        const double weight = by_halves_[std::abs(2 * (column - source) + halves)];
        double* const own = line + places[column];
        for (Index i = 0; i < width_ && weight > 0; ++i) own[i] += weight * terms[i];
      }
    }
  }

  void add_bubbles(Index row, Index source, const Index* running) {
    const double room = radius_ * radius_ - lattice_.squared_rise(row, source);
    if (room < 0) return;
    auto halves = static_cast<Index>(2 * std::sqrt(room));
    if (static_cast<double>(halves * halves) / 4 > room) --halves;
    const auto offset = static_cast<Index>(2 * (lattice_.shift(row) - lattice_.shift(source)));
    const Index columns = lattice_.columns;
    double* own = sums_.data() + starts_[row];
    share_.for_each(row, {0, columns}, [&](Index /*place*/, Index column) {
      Range stretch{(2 * column + offset - halves + 1) >> 1,
                    ((2 * column + offset + halves) >> 1) + 1};
      if (lattice_.toroidal && stretch.size() >= columns) stretch = {0, columns};
      for (const Index turn : {Index{0}, -columns, columns}) {
        const Index begin = std::max<Index>(0, stretch.begin + turn);
        const Index end = std::min(columns, stretch.end + turn);
        for (Index i = 0; i < width_ && begin < end && (turn == 0 || lattice_.toroidal); ++i)
          own[i] += static_cast<double>(running[(end - 1) * width_ + i] -
                                        (begin > 0 ? running[(begin - 1) * width_ + i] : 0));
      }
      own += width_;
    });
  }

  const Lattice& lattice_;
  const MapShare& share_;
  Neighbourhood neighbourhood_;
  Index width_;
  int threads_;
  Index phase_size_;
  Index line_size_;
  double radius_ = 1;
  std::vector<Index> starts_ = {0};  // Of each row's sums, which are padded to whole vectors.
  Buffer<double> sums_;
  Buffer<double> lines_;
  std::vector<double> by_halves_;  // The Gaussian of each offset along a row, in half columns.
};

}  // namespace lodemill::detail
