#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "lodemill/som/lattice.hpp"
#include "lodemill/som/options.hpp"

namespace lodemill::detail {

/// The units that one model part holds. In each row of the map they are a run of columns at one
/// stride. Their places follow the order of their numbers.
class MapShare {
 public:
  struct Run {
    Index first_column = 0;
    Index first_place = 0;
    Index size = 0;
  };

  /// A skewed row starts sqrt(parts) parts later than the one before, so that any patch of about
  /// as many units as there are parts has one of each.
  MapShare(const Lattice& lattice, Assignment assignment, int parts, int part)
      : columns_{lattice.columns}, stride_{assignment == Assignment::skewed ? parts : 1} {
    const Range block = share({0, lattice.units()}, parts, part);
    const auto skew = static_cast<Index>(std::sqrt(parts));
    for (Index row = 0; row < lattice.rows; ++row) {
      const auto column_of = [&](Index unit) {
        return std::clamp<Index>(unit - row * columns_, 0, columns_);
      };
      const Range columns = assignment == Assignment::skewed
                                ? Range{std::min(columns_, (part + skew * row) % parts), columns_}
                                : Range{column_of(block.begin), column_of(block.end)};
      runs_.push_back({columns.begin, size_, ceil_div(columns.size(), stride_)});
      size_ += runs_.back().size;
    }
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index stride() const { return stride_; }
  [[nodiscard]] const Run& run(Index row) const { return runs_[row]; }

  [[nodiscard]] Index unit_at(Index place) const {
    const Index row =
        std::ranges::upper_bound(runs_, place, {}, &Run::first_place) - runs_.begin() - 1;
    return row * columns_ + runs_[row].first_column + (place - runs_[row].first_place) * stride_;
  }

  /// Calls `visit(place, column)` for the units of a row that lie in some `columns`.
  template <class Visit>
  void for_each(Index row, Range columns, Visit visit) const {
    const auto [first_column, first_place, size] = runs_[row];
    for (Index i = ceil_div(std::max<Index>(0, columns.begin - first_column), stride_);
         i < size && first_column + i * stride_ < columns.end; ++i)
      visit(first_place + i, first_column + i * stride_);
  }

  /// Calls `visit(place, unit)` for all.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index row = 0; row < std::ssize(runs_); ++row)
      for_each(row, {0, columns_},
               [&](Index place, Index column) { visit(place, row * columns_ + column); });
  }

 private:
  Index columns_;
  Index stride_;
  Index size_ = 0;
  std::vector<Run> runs_;
};

}  // namespace lodemill::detail
