#pragma once

#include "lodemill/cluster/catalogue.hpp"
#include "lodemill/cluster/detail/periods.hpp"
#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/data/features.hpp"

namespace lodemill::detail {

/// Measures a group in three steps, whose results for parts of it combine exactly: where a periodic
/// box can be cut without cutting the group, its bounding box, and its moments within that.
class GroupShape {
 public:
  GroupShape(const Features& x, const Values& weights, const Periods& periods)
      : x_{x}, weights_{weights}, periods_{periods}, width_{x.width()} {}

  /// The number of results of `bound` and of `add_moments`.
  [[nodiscard]] Index results() const { return 2 * width_ + 1; }

  /// Takes the rows of a group, or of a part of it.
  void load(std::span<const std::uint32_t> rows) {
    count_ = std::ssize(rows);
    double* next = ensure_size(values_, count_ * (width_ + 1));
    for (Index i = 0; i < width_; ++i) {
      x_.with_column(i, [&](const auto* data, Index stride) {
        for (const Index row : rows) *next++ = periods_.wrap(i, data[row * stride]);
      });
    }
    for (const Index row : rows) *next++ = weights_.size() > 0 ? weights_[row] : 1;
  }

  /// The `occupancy_bit`s of each column; parts combine by a bitwise or.
  void occupy(std::uint64_t* occupancies) const {
    for (Index i = 0; i < width_; ++i) {
      std::uint64_t bits = 0;
      for (const double value : column(i).first(periods_[i] > 0 ? count_ : 0))
        bits |= occupancy_bit(value, periods_[i]);
      occupancies[i] = bits;
    }
  }

  /// Makes the loaded rows contiguous, if the whole group touches both ends of the box.
  void unwrap(const std::uint64_t* occupancies) {
    constexpr std::uint64_t quarter = 0xffff;
    for (Index i = 0; i < width_; ++i) {
      if ((occupancies[i] & quarter) == 0 || (occupancies[i] & quarter << 48U) == 0) continue;
      const double cut = widest_gap(occupancies[i], periods_[i]);
      for (double& value : std::span{values_}.subspan(i * count_, count_))
        value += value < cut ? periods_[i] : 0;
    }
  }

  /// Each column's negated minimum and its maximum, and the largest weight; parts combine by
  /// maxima.
  void bound(double* bounds) const {
    for (Index i = 0; i < width_; ++i) {
      const auto [low, high] = std::ranges::minmax(column(i));
      bounds[2 * i] = 0.0 - low;
      bounds[2 * i + 1] = high + 0.0;
    }
    bounds[2 * width_] = std::ranges::max(column(width_)) + 0.0;
  }

  /// The first two moments of each column within the whole group's `bounds`, and the mass, in fixed
  /// point; parts combine by sums. A group without mass is measured with equal weights.
  [[gnu::noinline]] void add_moments(const double* bounds, Index size, Index* sums) {
    const double scale = fixed_point_scale(size, 1);
    const double heaviest = bounds[2 * width_];
    const auto weights = std::span{values_}.subspan(width_ * count_, count_);
    sums[2 * width_] = 0;
    for (double& weight : weights)
      sums[2 * width_] += to_fixed(weight = heaviest > 0 ? weight / heaviest * scale : scale);
    for (Index i = 0; i < width_; ++i) {
      const double inverse = 1 / std::max(bounds[2 * i + 1] + bounds[2 * i], 1e-300);
      std::array<Index, 2> moments{};
      for (Index point = 0; point < count_; ++point) {
        const double place = (column(i)[point] + bounds[2 * i]) * inverse;
        moments = {moments[0] + to_fixed(weights[point] * place),
                   moments[1] + to_fixed(weights[point] * place * place)};
      }
      std::ranges::copy(moments, sums + 2 * i);
    }
  }

  [[gnu::noinline]] void write(const double* bounds, const Index* sums, Index size,
                               Catalogue& catalogue, Index row) const {
    const auto mass = static_cast<double>(sums[2 * width_]);
    double variance = 0;
    for (Index i = 0; i < width_; ++i) {
      const double extent = catalogue.extents.row(row)[i] = bounds[2 * i + 1] + bounds[2 * i];
      const double mean = static_cast<double>(sums[2 * i]) / mass;
      catalogue.centres.row(row)[i] = periods_.wrap(i, mean * extent - bounds[2 * i]);
      variance += std::max(0.0, static_cast<double>(sums[2 * i + 1]) / mass - mean * mean) *
                  extent * extent;
    }
    catalogue.sizes[row] = size;
    catalogue.masses[row] = mass / fixed_point_scale(size, 1) * bounds[2 * width_];
    catalogue.radii[row] = std::sqrt(variance);
  }

  /// Measures and writes a group whose `rows` are all here.
  void measure(std::span<const std::uint32_t> rows, Catalogue& catalogue, Index row) {
    if (rows.size() == 1) {
      for (Index i = 0; i < width_; ++i)
        catalogue.centres.row(row)[i] = periods_.wrap(i, x_(rows[0], i));
      catalogue.sizes[row] = 1;
      catalogue.masses[row] = weights_.size() > 0 ? weights_[rows[0]] : 1;
      return;
    }
    load(rows);
    occupy(occupancies_.data());
    unwrap(occupancies_.data());
    bound(bounds_.data());
    add_moments(bounds_.data(), count_, sums_.data());
    write(bounds_.data(), sums_.data(), count_, catalogue, row);
  }

 private:
  [[nodiscard]] std::span<const double> column(Index i) const {
    return std::span{values_}.subspan(i * count_, count_);
  }

  const Features& x_;
  const Values& weights_;
  const Periods& periods_;
  Index width_;
  Index count_ = 0;
  Buffer<double> values_;  // Column after column, and last the weights.
  std::vector<std::uint64_t> occupancies_ = std::vector<std::uint64_t>(width_);
  std::vector<double> bounds_ = std::vector<double>(results());
  std::vector<Index> sums_ = std::vector<Index>(results());
};

}  // namespace lodemill::detail
