#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/som/detail/distance.hpp"
#include "lodemill/som/detail/lower_bounds.hpp"

namespace lodemill::detail {

/// Finds the exact nearest units of rows, in bounded memory. Only a unit whose floor is below the
/// best distance so far is measured in doubles.
class UnitSearch {
 public:
  static constexpr Index block = DistanceLowerBounds::block;
  using Scratch = DistanceLowerBounds::Scratch;

  /// `units` must outlive the search. `gaps` says whether rows may have missing values.
  UnitSearch(std::span<const double> units, Index width, bool gaps, int threads)
      : units_{units}, width_{width}, lower_bounds_{units, width, gaps, threads} {}

  [[nodiscard]] Scratch scratch() const { return lower_bounds_.scratch(); }

  /// Fills a nearest for each of up to a `block` of rows; the second place only `with_second`. A
  /// row with no value gets no unit.
  void find(const double* rows, std::span<BestTwo> nearest_units, bool with_second,
            Scratch& scratch) const {
    std::array<double, block> norms{};
    for (Index i = 0; i < std::ssize(nearest_units); ++i) {
      norms[i] = lower_bounds_.load(rows + i * width_, i, scratch);
      nearest_units[i] = {};
    }
    const Index count = std::ssize(units_) / width_;
    for (Index first = 0; first < count; first += DistanceLowerBounds::chunk) {
      const Range units{first, std::min(first + DistanceLowerBounds::chunk, count)};
      lower_bounds_.multiply(std::ssize(nearest_units), units, scratch);
      for (Index i = 0; i < std::ssize(nearest_units); ++i) {
        if (std::isnan(norms[i])) continue;
        sift(rows + i * width_, norms[i], lower_bounds_.finish(i, units, scratch),
             scratch.lower_bounds.data(), units, nearest_units[i], with_second);
      }
    }
  }

 private:
  using S = Simd<float>;

  [[nodiscard]] const double* vector_of(Index unit) const { return units_.data() + unit * width_; }

  /// `least` is that of `lower_bounds`.
  void sift(const double* row, double norm, float least, const float* lower_bounds, Range units,
            BestTwo& nearest, bool with_second) const {
    const auto limit = [&] {
      const Nearness& last = with_second ? nearest.second : nearest.best;
      return lower_bounds_.in_frame(last.squared) * (1 + 1e-12) - norm;
    };
    const auto measure = [&](Index place) {
      const Index unit = units.begin + place;
      if (unit < units.end && unit != nearest.best.unit)
        nearest.offer({squared_gap(row, vector_of(unit), width_), static_cast<std::int32_t>(unit)});
    };
    const auto places_up_to = [&](float bound, Index first) {
      return at_most(S::load(lower_bounds + first), bound - S::Vector{});
    };
    if (least > limit()) return;
    // The likeliest unit goes first, since it rules out most of the others.
    Index first = 0;
    while (places_up_to(least, first) == 0) first += S::lanes;
    measure(first + std::countr_zero(places_up_to(least, first)));
    auto bound = static_cast<float>(limit());
    for (first = 0; first < units.size(); first += S::lanes) {
      for (auto places = places_up_to(bound, first); places != 0; places &= places - 1) {
        const Index place = first + std::countr_zero(places);
        if (lower_bounds[place] > bound) continue;
        measure(place);
        bound = static_cast<float>(limit());
      }
    }
  }

  std::span<const double> units_;
  Index width_;
  DistanceLowerBounds lower_bounds_;
};

/// Calls `use(first_row, nearest_units)` for each block of `rows`, on any of the threads.
/// `fetch(range, buffer)` returns where the values of some rows lie, and may put them in the
/// buffer.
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
        std::array<BestTwo, UnitSearch::block> nearest_units;
        const auto found = std::span{nearest_units}.first(some.size());
        search.find(fetch(some, own[thread].values), found, with_second, own[thread].scratch);
        use(some.begin, found);
      });
}

}  // namespace lodemill::detail
