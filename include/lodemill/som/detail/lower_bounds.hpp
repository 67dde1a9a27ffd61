#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/som/detail/distance.hpp"

namespace lodemill::detail {

/// Lower bounds of the squared distances |x|^2 + |w|^2 - 2 x.w from rows x to units w.
///
/// For the product, a vector is rounded to 16-bit multiples of a step that follows from its length.
/// That moves it by at most a share e of the length, and so 2 x.w by (2 e + e^2) (|x|^2 + |w|^2).
/// With missing values, |w|^2 is a second product, of the row's mask and the squares of w.
class DistanceLowerBounds {
 public:
  /// The rows and the units that are multiplied together.
  static constexpr Index block = 16 * tile_rows;
  static constexpr Index chunk = 512;

  /// One thread's working space.
  struct Scratch {
    PaddedMatrix<ShortPair> rows;
    PaddedMatrix<ShortPair> products;
    PaddedMatrix<float> masks;
    PaddedMatrix<float> squares;
    std::array<float, block> steps = {};
    alignas(64) std::array<float, chunk> lower_bounds = {};
  };

  /// `gaps` says whether rows may have missing values.
  DistanceLowerBounds(std::span<const double> units, Index width, bool gaps, int threads)
      : width_{width},
        count_{std::ssize(units) / width},
        gaps_{gaps},
        centre_(width),
        panels_(PaddedMatrix<float>::padded(count_) * depth(), 0),
        square_panels_(gaps ? PaddedMatrix<float>::padded(count_) * width : 0, 0),
        steps_(PaddedMatrix<float>::padded(count_), 0),
        norms_(steps_.size(), 1e37F) {
    if (count_ == 0) return;
    choose_frame(units);
    parallel_ranges(threads, ceil_div(count_, panel), ceil_div(4096, width), [&](Range numbers) {
      std::vector<ShortPair> pairs(depth());
      for (Index unit = numbers.begin * panel; unit < std::min(count_, numbers.end * panel); ++unit)
        pack(unit, units.data() + unit * width, pairs.data());
    });
  }

  [[nodiscard]] Scratch scratch() const {
    const Index masks = gaps_ ? block : 0;
    return {{block, depth()}, {block, chunk}, {masks, width_}, {masks, chunk}};
  }

  /// Floors are in a frame of their own. This takes a squared distance there.
  [[nodiscard]] double in_frame(double squared) const { return squared * scale_ * scale_; }

  /// Makes `row` number `i` of the block, and returns its own term of its lower_bounds. That is
  /// -infinity for a row too long for floats, which so rules out no unit, and NaN for one with no
  /// value.
  double load(const double* row, Index i, Scratch& scratch) const {
    if (gaps_) {
      float* const mask = scratch.masks[i];
      std::transform(row, row + width_, mask, [](double x) { return std::isnan(x) ? 0.0F : 1.0F; });
      if (std::count(mask, mask + width_, 0) == width_) return std::nan("");
    }
    const double norm = in_frame(squared_gap(row, centre_.data(), width_));
    const bool fits = norm < 1e30;
    scratch.steps[i] = fits ? round(row, norm, scratch.rows[i]) : 0;
    return fits ? norm * (1 - rounding_) - 1e-28 : -HUGE_VAL;
  }

  /// Multiplies the first `rows` of the block by a chunk of the units.
  void multiply(Index rows, Range units, Scratch& scratch) const {
    const Index panels = ceil_div(units.size(), panel);
    multiply_panels(rows, depth(), scratch.rows.factor(0), panels_.data() + units.begin * depth(),
                    panels, scratch.products.from(0, 0));
    if (!gaps_) return;
    multiply_panels(rows, width_, scratch.masks.factor(0),
                    square_panels_.data() + units.begin * width_, panels,
                    scratch.squares.from(0, 0));
  }

  /// Then fills `scratch.lower_bounds` for one row, but for its own term. Returns the least.
  float finish(Index i, Range units, Scratch& scratch) const {
    const float step = 2 * scratch.steps[i];
    const ShortPair* const products = scratch.products[i];
    const float* const squares = gaps_ ? scratch.squares[i] : nullptr;
    const float* const norms = norms_.data() + units.begin;
    const float* const steps = steps_.data() + units.begin;
    const auto floors_at = [&](Index place) {
      const Lanes dots = __builtin_convertvector(Simd<ShortPair>::load(products + place), Lanes);
      Lanes lower_bounds = S::load(norms + place) - step * S::load(steps + place) * dots;
      if (squares != nullptr) lower_bounds += S::load(squares + place);
      S::store(scratch.lower_bounds.data() + place, lower_bounds);
      return lower_bounds;
    };
    Lanes least = HUGE_VALF - Lanes{};
    for (Index place = 0; place < units.size(); place += panel)
      least = S::min(least, S::min(floors_at(place), floors_at(place + S::lanes)));
    return S::least(least);
  }

 private:
  using S = Simd<float>;
  using Lanes = S::Vector;
  static constexpr Index panel = panel_width<float>;

  /// The steps in a vector's length. So each value fits 16 bits, and a product 32.
  static constexpr double length_steps = 32'000;

  [[nodiscard]] Index depth() const { return ceil_div(width_, 2); }

  [[nodiscard]] double bound_on_rounding() const {
    const auto width = static_cast<double>(width_);
    const double moved = std::sqrt(width) / 2 / length_steps;
    const double of_floats = 2e-6 + (gaps_ ? 1.3e-7 * width : 0);
    return moved * (2 + moved) + of_floats;
  }

  /// The rounding grows with the distance from the origin, so that goes to a median of the units.
  void choose_frame(std::span<const double> units) {
    std::vector<double> values(std::min<Index>(count_, 15));
    for (Index i = 0; i < width_; ++i) {
      for (Index k = 0; k < std::ssize(values); ++k)
        values[k] = units[(2 * k + 1) * count_ / (2 * std::ssize(values)) * width_ + i];
      std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
      centre_[i] = values[values.size() / 2];
    }
    std::vector<double> reach(width_, 1e-100);
    for (Index unit = 0; unit < count_; ++unit) {
      for (Index i = 0; i < width_; ++i)
        reach[i] = std::max(reach[i], std::abs(units[unit * width_ + i] - centre_[i]));
    }
    scale_ = 1 / std::ranges::max(reach);
  }

  /// Pairs each value of the vector's first half with one of the second, and returns the step.
  float round(const double* vector, double norm, ShortPair* pairs) const {
    const double step = std::sqrt(std::max(norm, 1e-30)) / length_steps;
    const double factor = scale_ / step;
    const double* const centre = centre_.data();
    const auto whole = [&](Index i) {
      const double steps = (vector[i] - centre[i]) * factor + 32'768.5;
      return static_cast<ShortPair>(steps > 0 ? steps : 32'768) - 32'768;  // NaN becomes 0.
    };
    const Index half = width_ / 2;
    for (Index i = 0; i < half; ++i) pairs[i] = whole(i) << 16 | (whole(half + i) & 0xffff);
    if (width_ % 2 != 0) pairs[half] = whole(width_ - 1) << 16;
    return static_cast<float>(step);
  }

  void pack(Index unit, const double* vector, ShortPair* pairs) {
    const auto place = [&](Index row, Index rows) {
      return (unit / panel * rows + row) * panel + unit % panel;
    };
    const double norm = in_frame(squared_gap(vector, centre_.data(), width_));
    norms_[unit] = static_cast<float>(norm * ((gaps_ ? 0 : 1) - rounding_));
    steps_[unit] = round(vector, norm, pairs);
    for (Index i = 0; i < depth(); ++i) panels_[place(i, depth())] = pairs[i];
    for (Index i = 0; i < width_ && gaps_; ++i) {
      const double value = (vector[i] - centre_[i]) * scale_;
      square_panels_[place(i, width_)] = static_cast<float>(value * value);
    }
  }

  Index width_;
  Index count_;
  bool gaps_;
  double rounding_ = bound_on_rounding();  // Of a floor, as a share of |x|^2 + |w|^2.
  std::vector<double> centre_;
  double scale_ = 1;
  Buffer<ShortPair> panels_;
  Buffer<float> square_panels_;
  Buffer<float> steps_;
  Buffer<float> norms_;  // Each unit's own term of its lower_bounds.
};

}  // namespace lodemill::detail
