#pragma once

#include "lodemill/cluster/detail/cells.hpp"
#include "lodemill/core/detail/union_find.hpp"

namespace lodemill::detail {

/// DBSCAN on a grid of cells whose points are all neighbours (Gunawan, 2013). The core points of a
/// cell are one set, and two cells are compared only until a close pair joins them.
template <Index Dimensions>
class CellLinkage {
 public:
  /// The `rows` of the `points` are their indices.
  CellLinkage(const CellGrid& grid, const LinkageRule& rule, Points points, int threads)
      : threads_{threads},
        min_points_{rule.min_points},
        limit_{rule.radius * rule.radius},
        cells_{grid, std::move(points), threads},
        sets_{cells_.points.size()} {
    for (Index i = 0; i < Dimensions; ++i) spans_.at(i) = rule.periods.span(i);
  }

  Linkage run() && {
    if (min_points_ > 1) find_core_points();
    link_cells();
    Linkage result{Buffer<std::uint32_t>(cells_.points.size()),
                   Buffer<char>(cells_.points.size(), 1)};
    for_each_cell([&](Range cell) {
      const auto own = static_cast<std::uint32_t>(sets_.root(cell.begin));
      for (Index point = cell.begin; point < cell.end; ++point) {
        result.sets[cells_.points.rows[point]] = is_core(point) ? own : Linkage::none;
        if (!is_core(point)) result.core[cells_.points.rows[point]] = 0;
      }
    });
    parallel_ranges(threads_, std::ssize(states_), 1 << 16, [&](Range some) {
      for (Index point = some.begin; point < some.end; ++point) {
        if (!is_core(point) && states_[point] != unclaimed)
          result.sets[cells_.points.rows[point]] = result.sets[cells_.points.rows[states_[point]]];
      }
    });
    return result;
  }

 private:
  static constexpr std::uint32_t core = Linkage::none;
  static constexpr std::uint32_t unclaimed = Linkage::none - 1;

  [[nodiscard]] const double* at(Index point) const {
    return cells_.points.values.data() + point * Dimensions;
  }
  [[nodiscard]] bool is_core(Index point) const {
    return min_points_ == 1 || states_[point] == core;
  }

  [[nodiscard]] double squared_distance(Index a, Index b) const {
    double sum = 0;
    for (Index i = 0; i < Dimensions; ++i) {
      const double gap = separation(at(a)[i], at(b)[i], spans_[i]);
      sum += gap * gap;
    }
    return sum;
  }

  template <class Visit>
  void for_each_cell(Visit visit) const {
    parallel_for(threads_, std::ssize(cells_.slabs()), [&](Index i, int /*thread*/) {
      const Cells::Slab& slab = cells_.slabs()[i];
      for (Index cell = 0; cell < slab.size(); ++cell) visit(slab[cell]);
    });
  }

  /// Counts neighbours in `states_` until there are enough, and then lets core points claim the
  /// other points of their own cells.
  void find_core_points() {
    states_.resize(cells_.points.size());
    for_each_cell([&](Range cell) { std::fill_n(&states_[cell.begin], cell.size(), cell.size()); });
    const auto count = [&](Range own, Range others) {
      for (Index point = own.begin; point < own.end && own.size() < min_points_; ++point) {
        Index found = states_[point];
        for (Index other = others.begin; other < others.end && found < min_points_; ++other)
          found += Index{squared_distance(point, other) <= limit_};
        states_[point] = static_cast<std::uint32_t>(found);
      }
    };
    cells_.for_each_pair(threads_, [&](Range a, Range b, bool /*adjacent*/, int /*thread*/) {
      count(a, b);
      count(b, a);
    });
    has_core_.resize(states_.size());
    for_each_cell([&](Range cell) {
      for (Index point = cell.begin; point < cell.end; ++point)
        states_[point] = states_[point] >= min_points_ ? core : unclaimed;
      has_core_[cell.begin] =
          char{std::find(&states_[cell.begin], &states_[cell.begin] + cell.size(), core) !=
               &states_[cell.begin] + cell.size()};
      claim(cell, cell);
    });
  }

  /// Gives each border point of `own` to the nearest core point of `others`, if that is nearer.
  void claim(Range own, Range others) {
    if (own.size() >= min_points_ || has_core_[others.begin] == 0) return;
    for (Index point = own.begin; point < own.end; ++point) {
      if (is_core(point)) continue;
      std::uint32_t& best = states_[point];
      double least = best == unclaimed ? limit_ : squared_distance(point, best);
      for (Index other = others.begin; other < others.end; ++other) {
        const double distance = squared_distance(point, other);
        if (distance > least || !is_core(other)) continue;
        if (best == unclaimed || has_better_claim(distance, at(other), least, at(best), Dimensions))
          std::tie(best, least) = std::pair{static_cast<std::uint32_t>(other), distance};
      }
    }
  }

  /// Pairs of large cells that are not adjacent are deferred, since other links will join most of
  /// them.
  void link_cells() {
    std::vector<PerThread<std::vector<std::array<std::uint32_t, 4>>>> deferred(threads_);
    const std::size_t room = 1024 + cells_.points.size() / 8 / threads_;
    cells_.for_each_pair(threads_, [&](Range a, Range b, bool adjacent, int thread) {
      if (min_points_ > 1) {
        claim(a, b);
        claim(b, a);
        if (has_core_[a.begin] == 0 || has_core_[b.begin] == 0) return;
      }
      if (sets_.root(a.begin) == sets_.root(b.begin)) return;
      if (adjacent || a.size() * b.size() <= 32 || deferred[thread].size() >= room)
        return link(a, b);
      const auto narrow = [](Index value) { return static_cast<std::uint32_t>(value); };
      deferred[thread].push_back({narrow(a.begin), narrow(a.end), narrow(b.begin), narrow(b.end)});
    });
    parallel_for(threads_, threads_, [&](Index part, int /*thread*/) {
      for (const auto [a, a_end, b, b_end] : deferred[part]) {
        if (sets_.root(a) != sets_.root(b)) link({a, a_end}, {b, b_end});
      }
    });
  }

  void link(Range a, Range b) {
    if (a.size() * b.size() > 256 ? has_close_pair_by_boxes(a, b) : has_close_pair(a, b))
      sets_.join(a.begin, b.begin);
  }

  /// Whether a core point of `a` lies within the radius of one of `b`.
  [[nodiscard]] bool has_close_pair(Range a, Range b) const {
    for (Index point = a.begin; point < a.end; ++point) {
      if (!is_core(point)) continue;
      for (Index other = b.begin; other < b.end; ++other) {
        if (squared_distance(point, other) <= limit_ && is_core(other)) return true;
      }
    }
    return false;
  }

  /// Compares only the points that are within reach of the other cell's bounding box.
  [[nodiscard]] bool has_close_pair_by_boxes(Range a, Range b) const {
    if (has_close_pair({a.begin, a.begin + 1}, b)) return true;
    const auto near_a = near_box(b, a);
    return std::ranges::any_of(near_box(a, b), [&](Index point) {
      return std::ranges::any_of(
          near_a, [&](Index other) { return squared_distance(point, other) <= limit_; });
    });
  }

  /// The core points of `own` within the radius of the bounding box of `others`.
  [[nodiscard]] std::vector<Index> near_box(Range own, Range others) const {
    std::array<Extent, Dimensions> box;
    for (Index point = others.begin; point < others.end; ++point) {
      for (Index i = 0; i < Dimensions; ++i) box[i].include({at(point)[i], at(point)[i]});
    }
    std::vector<Index> near;
    for (Index point = own.begin; point < own.end; ++point) {
      double sum = 0;
      for (Index i = 0; i < Dimensions; ++i) {
        const double gap =
            interval_gap(box[i].low, box[i].high, at(point)[i], at(point)[i], spans_[i]);
        sum += gap * gap;
      }
      if (sum <= limit_ * (1 + 1e-12) && is_core(point)) near.push_back(point);
    }
    return near;
  }

  int threads_;
  Index min_points_;
  double limit_;  // The squared radius.
  std::array<double, Dimensions> spans_{};
  Cells cells_;
  UnionFind sets_;  // Of cells.
  // At first each point's neighbour count; then `core`, `unclaimed` or its nearest core point.
  Buffer<std::uint32_t> states_;
  Buffer<char> has_core_;  // Set for the first point of each cell.
};

}  // namespace lodemill::detail
