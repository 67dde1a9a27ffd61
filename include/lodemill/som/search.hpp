#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/sheet.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/som/distance.hpp"

namespace lodemill::detail {

/// Finds the exact nearest units of rows, in bounded memory.
///
/// A product of floats gives |w|^2 - 2 x.w, less a bound on its rounding, and so a floor of each
/// distance. Only units whose floor is below the best distance so far are measured in doubles. With
/// missing values, |w|^2 becomes the product of the row's mask and the squares of w.
class UnitSearch {
 public:
  /// The rows that are searched together.
  static constexpr Index block = 16 * tile_rows;

  /// One thread's working space.
  struct Scratch {
    Sheet<float> rows;
    Sheet<float> floors;
  };

  /// `units` must outlive the search. `gaps` says whether rows may have missing values.
  UnitSearch(std::span<const double> units, Index width, bool gaps, int threads)
      : units_{units},
        width_{width},
        count_{std::ssize(units) / width},
        depth_{gaps ? 2 * width + 1 : width + 1},
        rounding_{1.3e-7 * static_cast<double>(depth_ + 8)},
        centre_(width),
        panels_(Sheet<float>::padded(count_) * depth_) {
    if (count_ == 0) return;
    choose_frame();
    parallel_ranges(threads, ceil_div(count_, panel), ceil_div(4096, depth_), [&](Range numbers) {
      for (Index unit = numbers.begin * panel; unit < numbers.end * panel; ++unit) pack(unit);
    });
  }

  [[nodiscard]] Scratch scratch() const { return {{block, depth_}, {block, chunk}}; }

  /// Fills a podium for each of up to a `block` of rows; the second place only `with_second`. A row
  /// with no value gets no unit.
  void find(const double* rows, std::span<Podium> podiums, bool with_second,
            Scratch& scratch) const {
    std::array<double, block> norms{};
    for (Index i = 0; i < std::ssize(podiums); ++i) {
      norms[i] = load(rows + i * width_, scratch.rows[i]);
      podiums[i] = {};
    }
    for (Index first = 0; first < count_; first += chunk) {
      const Index size = std::min(chunk, count_ - first);
      multiply_panels(std::ssize(podiums), depth_, scratch.rows.factor(0),
                      panels_.data() + first * depth_, ceil_div(size, panel),
                      scratch.floors.from(0, 0));
      for (Index i = 0; i < std::ssize(podiums); ++i) {
        if (!std::isnan(norms[i]))
          sift(rows + i * width_, norms[i], scratch.floors[i], {first, first + size}, podiums[i],
               with_second);
      }
    }
  }

 private:
  using S = Simd<float>;
  static constexpr Index panel = panel_width<float>;
  static constexpr Index chunk = 512;
  static constexpr float far = 1e37F;

  [[nodiscard]] bool has_gaps() const { return depth_ > width_ + 1; }
  [[nodiscard]] const double* vector_of(Index unit) const { return units_.data() + unit * width_; }

  /// The rounding grows with the distance from the origin, so that goes to a median of the units.
  void choose_frame() {
    std::vector<double> values(std::min<Index>(count_, 15));
    for (Index i = 0; i < width_; ++i) {
      for (Index k = 0; k < std::ssize(values); ++k)
        values[k] = vector_of((2 * k + 1) * count_ / (2 * std::ssize(values)))[i];
      std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
      centre_[i] = values[values.size() / 2];
    }
    std::vector<double> reach(width_, 1e-100);
    for (Index unit = 0; unit < count_; ++unit) {
      for (Index i = 0; i < width_; ++i)
        reach[i] = std::max(reach[i], std::abs(vector_of(unit)[i] - centre_[i]));
    }
    scale_ = 1 / std::ranges::max(reach);
  }

  void pack(Index unit) {
    float* const column = panels_.data() + unit / panel * panel * depth_ + unit % panel;
    double norm = 0;
    for (Index i = 0; i < width_; ++i) {
      const double value = unit < count_ ? (vector_of(unit)[i] - centre_[i]) * scale_ : 0;
      const double square = value * value * (1 - 2 * rounding_);
      column[i * panel] = static_cast<float>(-2 * value);
      if (has_gaps()) column[(width_ + i) * panel] = static_cast<float>(square);
      norm += has_gaps() ? 0 : square;
    }
    column[(depth_ - 1) * panel] = unit < count_ ? static_cast<float>(norm) : far;
  }

  /// Returns a floor of the row's squared length. It is -infinity for a row too long for floats,
  /// which so rules out no unit, and NaN for one with no value.
  double load(const double* row, float* floats) const {
    const double scale = scale_;
    for (Index i = 0; i < width_; ++i)
      floats[i] = static_cast<float>((row[i] - centre_[i]) * scale);
    floats[depth_ - 1] = 1;
    if (has_gaps()) {
      for (Index i = 0; i < width_; ++i) {
        floats[width_ + i] = std::isnan(row[i]) ? 0 : 1;
        floats[i] = std::isnan(row[i]) ? 0 : floats[i];
      }
      if (std::count(floats + width_, floats + 2 * width_, 0) == width_) return std::nan("");
    }
    const double norm = squared_gap(row, centre_.data(), width_) * scale * scale;
    if (norm < 1e30 && rounding_ < 0.25) return norm * (1 - rounding_) - 1e-30;
    std::fill_n(floats, depth_, 0.0F);
    return -HUGE_VAL;
  }

  /// The least of a panel's floors, or of several panels', in each lane.
  static S::Vector least_of(const float* floors, Index size) {
    auto left = S::load(floors);
    auto right = S::load(floors + S::lanes);
    for (Index i = panel; i < size; i += panel) {
      left = S::min(left, S::load(floors + i));
      right = S::min(right, S::load(floors + i + S::lanes));
    }
    return S::min(left, right);
  }

  void sift(const double* row, double norm, const float* floors, Range units, Podium& podium,
            bool with_second) const {
    const auto limit = [&] {
      return (with_second ? podium.second : podium.best).squared * scale_ * scale_ * (1 + 1e-12) -
             norm;
    };
    const auto measure = [&](Index place) {
      const Index unit = units.begin + place;
      if (unit < units.end && unit != podium.best.unit)
        podium.offer({squared_gap(row, vector_of(unit), width_), static_cast<std::int32_t>(unit)});
    };
    const auto lanes = least_of(floors, units.size());
    const float least = S::least(lanes);
    if (least > limit()) return;
    // The likeliest unit goes first, since it rules out most of the others.
    Index place = 0;
    while (lanes[place] != least) ++place;
    while (floors[place] != least) place += S::lanes;
    measure(place);
    double bound = limit();
    for (Index lane = 0; lane < S::lanes; ++lane) {
      if (lanes[lane] > bound) continue;
      for (place = lane; place < units.size(); place += S::lanes) {
        if (floors[place] > bound) continue;
        measure(place);
        bound = limit();
      }
    }
  }

  std::span<const double> units_;
  Index width_;
  Index count_;
  Index depth_;
  double rounding_;  // Of a floor, at most, as a share of |x|^2 + 2 |w|^2.
  std::vector<double> centre_;
  double scale_ = 1;
  Buffer<float> panels_;
};

/// Calls `use(first_row, podiums)` for each block of `rows`, on any of the threads. `fetch(range,
/// buffer)` returns where the values of some rows lie, and may put them in the buffer.
template <class Fetch, class Use>
void search_rows(const UnitSearch& search, Index rows, bool with_second, int threads, Fetch fetch,
                 Use use) {
  struct Own {
    UnitSearch::Scratch scratch;
    Buffer<double> values;
  };
  std::vector<PerThread<Own>> own(std::clamp<Index>(ceil_div(rows, UnitSearch::block), 1, threads),
                                  {{search.scratch(), {}}});
  parallel_for(
      static_cast<int>(own.size()), ceil_div(rows, UnitSearch::block), [&](Index task, int thread) {
        const Range some{task * UnitSearch::block, std::min(rows, (task + 1) * UnitSearch::block)};
        std::array<Podium, UnitSearch::block> podiums;
        const auto found = std::span{podiums}.first(some.size());
        search.find(fetch(some, own[thread].values), found, with_second, own[thread].scratch);
        use(some.begin, found);
      });
}

}  // namespace lodemill::detail
