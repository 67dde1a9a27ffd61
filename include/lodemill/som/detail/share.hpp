#pragma once

#include "lodemill/som/options.hpp"

namespace lodemill::detail {

/// The units that one model part holds: in each row of the map, a run of columns with a constant
/// stride. Local indices are in the order of the global ones.
class MapShare {
 public:
  struct Run {
    Index first_column = 0;
    Index first_index = 0;
    Index size = 0;
  };

  /// The skewed assignment shifts each row by sqrt(parts), so that any square patch of about
  /// `parts` units has one unit of each part.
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

  [[nodiscard]] Index unit_at(Index index) const {
    const Index row =
        std::ranges::upper_bound(runs_, index, {}, &Run::first_index) - runs_.begin() - 1;
    return row * columns_ + runs_[row].first_column + (index - runs_[row].first_index) * stride_;
  }

  /// Calls `visit(local index, column)` for the units of a row that lie in some `columns`.
  template <class Visit>
  void for_each(Index row, Range columns, Visit visit) const {
    const auto [first_column, first_index, size] = runs_[row];
    for (Index i = ceil_div(std::max<Index>(0, columns.begin - first_column), stride_);
         i < size && first_column + i * stride_ < columns.end; ++i)
      visit(first_index + i, first_column + i * stride_);
  }

  /// Calls `visit(local index, global index)` for every unit.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index row = 0; row < std::ssize(runs_); ++row)
      for_each(row, {0, columns_},
               [&](Index index, Index column) { visit(index, row * columns_ + column); });
  }

 private:
  Index columns_;
  Index stride_;
  Index size_ = 0;
  std::vector<Run> runs_;
};

}  // namespace lodemill::detail
