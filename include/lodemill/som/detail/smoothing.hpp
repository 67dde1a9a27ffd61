#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/vectors.hpp"
#include "lodemill/kernels/math.hpp"
#include "lodemill/som/detail/share.hpp"

namespace lodemill::detail {

/// Convolves the units' integer sums with the neighbourhood function, for this rank's units.
///
/// The sums arrive one band of map rows at a time, so no rank holds all of them, and each unit adds
/// its terms in row order. A Gaussian is separable into horizontal and vertical passes; a bubble
/// covers an interval of each row, which is a difference of prefix sums.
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
        line_size_{phase_size_ * std::min(share.stride(), lattice.columns) * width} {
    for (Index row = 0; row < lattice.rows; ++row)
      starts_.push_back(starts_.back() + share.run(row).size * width);
    sums_.resize(starts_.back());
  }

  /// The number of map rows in a band that fits the L2 cache.
  [[nodiscard]] Index band_rows() const {
    return std::clamp<Index>((1 << 15) / (lattice_.columns * width_), 1, lattice_.rows);
  }

  void start(double radius) {
    radius_ = radius;
    std::ranges::fill(sums_, 0);
    by_halves_.resize(2 * lattice_.columns + 1);
    for (Index i = 0; i < std::ssize(by_halves_); ++i)
      by_halves_[i] = gaussian(lattice_.squared_dx(static_cast<double>(i) / 2));
  }

  /// Adds the sums of the next `rows`, and may overwrite `band`. A unit's last sum counts its hits.
  void add(Range rows, std::span<Index> band) {
    if (neighbourhood_ == Neighbourhood::gaussian) return add_gaussians(rows, band);
    for (Index unit = 0; unit < rows.size() * lattice_.columns; ++unit) {
      for (Index i = 0; i < width_ && unit % lattice_.columns > 0; ++i)
        band[unit * width_ + i] += band[(unit - 1) * width_ + i];
    }
    parallel_for(threads_, lattice_.rows, [&](Index row, int /*thread*/) {
      for (Index source = rows.begin; source < rows.end; ++source)
        vectorized([&] {
          add_bubbles(row, source, &band[(source - rows.begin) * lattice_.columns * width_]);
        });
    });
  }

  /// The smoothed sums of this rank's `i`th unit in map row `row`.
  [[nodiscard]] const double* sums_of(Index row, Index i) const {
    return &sums_[starts_[row] + i * width_];
  }

 private:
  /// The Gaussian weight, cut off before products become subnormal, and slow.
  [[nodiscard]] double gaussian(double squared) const {
    const double power = squared / (2 * radius_ * radius_);
    return power < 300 ? portable::exp(-power) : 0;
  }

  /// A column's offset in a smoothed line, where the columns of each rank are contiguous.
  [[nodiscard]] Index offset_of(Index column) const {
    return (column % share_.stride() * phase_size_ + column / share_.stride()) * width_;
  }

  void add_gaussians(Range rows, std::span<const Index> band) {
    // On a hexagonal grid, even and odd target rows each need their own shift of a source row.
    const Index shifts = lattice_.hexagonal() ? 2 : 1;
    double* const lines = ensure_size(lines_, rows.size() * shifts * line_size_);
    parallel_for(threads_, rows.size() * shifts, [&](Index task, int /*thread*/) {
      const Index row = rows.begin + task / shifts;
      vectorized([&] {
        smooth_line(&band[task / shifts * lattice_.columns * width_],
                    (shifts == 2 ? task % 2 - row % 2 : 0), lines + task * line_size_);
      });
    });
    parallel_ranges(
        threads_, lattice_.rows, ceil_div(lattice_.rows, Index{4} * threads_), [&](Range targets) {
          for (Index row = targets.begin; row < targets.end; ++row) {
            const MapShare::Run& run = share_.run(row);
            for (Index source = rows.begin; source < rows.end && run.size > 0; ++source) {
              const double* const line =
                  lines + ((source - rows.begin) * shifts + row % shifts) * line_size_;
              if (const double weight = gaussian(lattice_.squared_dy(row, source)); weight > 0)
                add_scaled(std::span(line + offset_of(run.first_column), run.size * width_), weight,
                           &sums_[starts_[row]]);
            }
          }
        });
  }

  /// The horizontal Gaussian pass. `line` is shifted right of `sums` by `halves` half columns.
  void smooth_line(const Index* sums, Index halves, double* line) const {
    std::fill_n(line, line_size_, 0);
    std::vector<double> terms(width_);
    std::vector<Index> offsets(lattice_.columns);
    for (Index column = 0; column < lattice_.columns; ++column) offsets[column] = offset_of(column);
    for (Index source = 0; source < lattice_.columns; ++source, sums += width_) {
      if (sums[width_ - 1] == 0) continue;
      std::copy_n(sums, width_, terms.begin());
      for (Index column = 0; column < lattice_.columns; ++column) {
        const double weight = by_halves_[std::abs(2 * (column - source) + halves)];
        double* const own = line + offsets[column];
        for (Index i = 0; i < width_ && weight > 0; ++i) own[i] += weight * terms[i];
      }
    }
  }

  void add_bubbles(Index row, Index source, const Index* prefix_sums) {
    const double max_dx2 = radius_ * radius_ - lattice_.squared_dy(row, source);
    if (max_dx2 < 0) return;
    auto halves = static_cast<Index>(2 * std::sqrt(max_dx2));
    if (static_cast<double>(halves * halves) / 4 > max_dx2) --halves;
    const auto offset = static_cast<Index>(2 * (lattice_.shift(row) - lattice_.shift(source)));
    const Index columns = lattice_.columns;
    double* own = sums_.data() + starts_[row];
    share_.for_each(row, {0, columns}, [&](Index /*index*/, Index column) {
      Range interval{(2 * column + offset - halves + 1) >> 1,
                     ((2 * column + offset + halves) >> 1) + 1};
      if (lattice_.toroidal && interval.size() >= columns) interval = {0, columns};
      for (const Index wrap : {Index{0}, -columns, columns}) {
        const Index begin = std::max<Index>(0, interval.begin + wrap);
        const Index end = std::min(columns, interval.end + wrap);
        for (Index i = 0; i < width_ && begin < end && (wrap == 0 || lattice_.toroidal); ++i)
          own[i] += static_cast<double>(prefix_sums[(end - 1) * width_ + i] -
                                        (begin > 0 ? prefix_sums[(begin - 1) * width_ + i] : 0));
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
  std::vector<Index> starts_ = {0};  // The offset of each map row in `sums_`.
  Buffer<double> sums_;
  Buffer<double> lines_;
  std::vector<double> by_halves_;  // The Gaussian of each offset along a row, in half columns.
};

}  // namespace lodemill::detail
