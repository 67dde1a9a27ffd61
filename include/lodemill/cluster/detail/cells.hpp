#pragma once

#include "lodemill/cluster/detail/linkage.hpp"
#include "lodemill/core/detail/bucket_scatter.hpp"
#include "lodemill/core/detail/radix_sort.hpp"

namespace lodemill::detail {

/// A grid in up to three dimensions whose cells are so small that their points are all neighbours.
/// A point's other neighbours are at most two cells away. The first dimension cuts it into slabs,
/// and the last runs along its columns.
struct CellGrid {
  static constexpr Index max_cells = (1 << 21) - 8;

  /// The grid for points within `lows` and `highs`, or nothing if an axis would have too many
  /// cells, or a periodic one too few.
  static std::optional<CellGrid> of(const LinkageRule& rule, std::span<const double> lows,
                                    std::span<const double> highs) {
    const Index dimensions = std::ssize(lows);
    if (dimensions > 3) return {};
    const double side = rule.radius / std::sqrt(static_cast<double>(dimensions)) * (1 - 1e-7);
    CellGrid grid;
    for (Index i = 0; i < dimensions; ++i) {
      const double period = rule.periods[i];
      const double cells =
          period > 0 ? std::ceil(period / side) : std::floor((highs[i] - lows[i]) / side) + 1;
      if (cells > max_cells || (period > 0 && cells < 8)) return {};
      grid.axes.at(i + 1 == dimensions ? 2 : i) = {i, period > 0 ? 0 : lows[i],
                                                   period > 0 ? cells / period : 1 / side,
                                                   static_cast<Index>(cells), period > 0};
    }
    return grid;
  }

  struct Axis {
    Index dimension = 0;
    double low = 0;
    double scale = 0;
    Index cells = 1;
    bool periodic = false;

    [[nodiscard]] Index cell_of(const double* point) const {
      return std::min(cells - 1, static_cast<Index>((point[dimension] - low) * scale));
    }

    /// The cell `steps` away from `cell`, or -1 if there is none.
    [[nodiscard]] Index beside(Index cell, Index steps) const {
      const Index other = cell + steps;
      return other >= 0 && other < cells ? other
             : !periodic                 ? -1
             : other < 0                 ? other + cells
                                         : other - cells;
    }
  };

  std::array<Axis, 3> axes = {};
};

/// Points sorted into the occupied cells of a grid. A cell has the number of its first point.
class Cells {
 public:
  Cells(const CellGrid& grid, Points unsorted, int threads) : grid_{grid} {
    sort_into_slabs(std::move(unsorted), threads);
    std::vector<PerThread<Sorter>> sorters(threads);
    parallel_for(threads, std::ssize(slabs_),
                 [&](Index i, int thread) { sort_slab(slabs_[i], sorters[thread]); });
  }

  /// A slab's cells, by their place in it. Each list ends with a sentinel.
  struct Slab {
    Index x = 0;
    Range points;
    /// The column in the high bits, and the place along it in the low.
    std::vector<Index> keys = {};
    std::vector<std::uint32_t> starts = {};

    [[nodiscard]] Index size() const { return std::ssize(keys) - 1; }
    Range operator[](Index cell) const { return {starts[cell], starts[cell + 1]}; }
  };

  [[nodiscard]] std::span<const Slab> slabs() const { return slabs_; }

  /// Calls `visit(a, b, adjacent, thread)` once for each pair of different cells, as ranges of
  /// points, that are at most two steps apart on every axis. Calls that run at once share no cell.
  template <class Visit>
  void for_each_pair(int threads, Visit visit) const {
    std::vector<Filter> filters(threads);
    // A slab meets the next two. Slabs of one colour lie three apart, also across the boundary.
    const Index regular = grid_.axes[0].cells / 3 * 3;
    for (Index colour = 0; colour < 5; ++colour) {
      parallel_for(threads, std::ssize(slabs_), [&](Index i, int thread) {
        const Slab& slab = slabs_[i];
        if ((slab.x < regular ? slab.x % 3 : 3 + slab.x - regular) != colour) return;
        for (Index step = 0; step <= 2; ++step) {
          const Index x = grid_.axes[0].beside(slab.x, step);
          const auto other = std::ranges::lower_bound(slabs_, x, {}, &Slab::x);
          if (other != slabs_.end() && other->x == x)
            pair_slabs(slab, *other, step, filters[thread],
                       [&](Range a, Range b, bool adjacent) { visit(a, b, adjacent, thread); });
        }
      });
    }
  }

  Points points;

 private:
  static constexpr int z_bits = 21;
  static constexpr Index z_mask = (Index{1} << z_bits) - 1;

  struct Sorter {
    RadixSorter sorter{1};
    Buffer<Keyed> keyed = {};
    Points copy = {};
  };

  /// A hash table of a slab's cells that may err towards "near": each bucket is a stretch of 8
  /// cells along a column, and has a bit for each of the five nearest columns with a cell near it.
  using Filter = std::vector<std::uint8_t>;

  void sort_into_slabs(Points unsorted, int threads) {
    const Index dimensions = unsorted.dimensions;
    points = {dimensions, Buffer<double>(unsorted.values.size()),
              Buffer<std::uint32_t>(unsorted.size())};
    Index low = grid_.axes[0].cells;
    Index high = 0;
    const auto slab_of = [&, axis = grid_.axes[0]](Index point) {
      return axis.cell_of(unsorted[point]);
    };
    if (low <= 4096 + unsorted.size() / 64) {
      std::tie(low, high) = std::pair{0, low - 1};
    } else {
      for (Index point = 0; point < unsorted.size(); ++point)
        std::tie(low, high) =
            std::pair{std::min(low, slab_of(point)), std::max(high, slab_of(point))};
    }
    BucketScatter scatter;
    const auto sizes = scatter.count(unsorted.size(), std::max<Index>(0, high - low + 1), threads,
                                     [&](Index point) { return slab_of(point) - low; });
    for (Index i = 0, first = 0; i < std::ssize(sizes); first += sizes[i++]) {
      if (sizes[i] > 0) slabs_.push_back({low + i, {first, first + sizes[i]}});
    }
    scatter.scatter([&](Index point, Index place) { move_point(unsorted, point, place); });
  }

  void move_point(const Points& source, Index point, Index place) {
    double* const target = &points.values[place * points.dimensions];
    for (Index i = 0; i < 3; ++i) {
      if (i < points.dimensions) target[i] = source[point][i];
    }
    points.rows[place] = source.rows[point];
  }

  void sort_slab(Slab& slab, Sorter& own) {
    const auto [first, end] = slab.points;
    own.keyed.resize(end - first);
    for (std::uint32_t i = 0; i < end - first; ++i) {
      const double* const point = points[first + i];
      own.keyed[i] = {static_cast<double>(grid_.axes[1].cell_of(point) * grid_.axes[2].cells +
                                          grid_.axes[2].cell_of(point)),
                      i};
    }
    own.sorter.sort(own.keyed);
    own.copy.dimensions = points.dimensions;
    own.copy.values.assign(points[first], points[end]);
    own.copy.rows.assign(points.rows.begin() + first, points.rows.begin() + end);
    const auto starts_cell = [&](Index i) {
      return i == 0 || own.keyed[i].value != own.keyed[i - 1].value;
    };
    Index count = 0;
    for (Index i = 0; i < end - first; ++i) count += Index{starts_cell(i)};
    slab.keys.resize(count + 1);
    slab.starts.resize(count + 1);
    for (Index i = 0, cell = 0; i < end - first; cell += Index{starts_cell(i++)}) {
      move_point(own.copy, own.keyed[i].record, first + i);
      slab.keys[cell] = grid_.axes[1].cell_of(points[first + i]) << z_bits |
                        grid_.axes[2].cell_of(points[first + i]);
      slab.starts[cell] = static_cast<std::uint32_t>(first + i);
    }
    slab.keys.back() = std::numeric_limits<Index>::max();
    slab.starts.back() = static_cast<std::uint32_t>(end);
  }

  /// The pairs of a cell of `a` and one of `b`, which lies `step` slabs on.
  template <class Visit>
  void pair_slabs(const Slab& a, const Slab& b, Index step, Filter& filter, Visit visit) const {
    const auto& [across, along] = std::tie(grid_.axes[1], grid_.axes[2]);
    const std::size_t mask = std::bit_ceil(static_cast<std::size_t>(32 * b.size())) - 1;
    const auto bucket = [mask](Index y, Index z) {
      return static_cast<std::size_t>((z >> 3) * 0x9e3779b1 + y) & mask;
    };
    filter.assign(mask + 9, 0);
    for (Index cell = 0; cell < b.size(); ++cell) {
      for (const Index z : {(b.keys[cell] & z_mask) - 2, (b.keys[cell] & z_mask) + 2}) {
        std::uint8_t* const own = &filter[bucket((b.keys[cell] >> z_bits) - 2, z)];
        std::uint64_t bytes = 0;
        std::memcpy(&bytes, own, 8);
        bytes |= std::bit_cast<std::uint64_t>(std::array<std::uint8_t, 8>{16, 8, 4, 2, 1});
        std::memcpy(own, &bytes, 8);
      }
    }
    for (std::size_t i = 0; i < 8; ++i) filter[i] |= filter[mask + 1 + i];

    std::array<Index, 5> cursors{};
    for (Index cell = 0; cell < a.size(); ++cell) {
      const Index y = a.keys[cell] >> z_bits;
      const Index z = a.keys[cell] & z_mask;
      if ((across.periodic && (y < 2 || y + 2 >= across.cells)) ||
          (along.periodic && (z < 2 || z + 2 >= along.cells))) {
        pair_at_boundary(a, cell, b, step, visit);
        continue;
      }
      // Within a slab, a cell meets only those that follow it.
      for (unsigned columns = filter[bucket(y, z)] & (step == 0 ? 28U : 31U); columns != 0;
           columns &= columns - 1) {
        const Index dy = std::countr_zero(columns) - 2;
        const Index centre = a.keys[cell] + dy * (z_mask + 1);
        Index& cursor = cursors[dy + 2];
        if (step == 0) cursor = std::max(cursor, cell + 1);
        while (b.keys[cursor] < centre - 2) ++cursor;
        for (Index other = cursor; b.keys[other] <= centre + 2; ++other)
          visit(a[cell], b[other],
                step < 2 && std::abs(dy) < 2 && std::abs(b.keys[other] - centre) < 2);
      }
    }
  }

  template <class Visit>
  void pair_at_boundary(const Slab& a, Index cell, const Slab& b, Index step, Visit visit) const {
    for (Index dy = step == 0 ? 0 : -2; dy <= 2; ++dy) {
      const Index y = grid_.axes[1].beside(a.keys[cell] >> z_bits, dy);
      auto other = b.keys.end();
      for (Index dz = step == 0 && dy == 0 ? 1 : -2; dz <= 2 && y >= 0; ++dz) {
        const Index z = grid_.axes[2].beside(a.keys[cell] & z_mask, dz);
        if (z < 0) continue;
        if (other == b.keys.end() || z == 0)
          other = std::ranges::lower_bound(b.keys, y << z_bits | z);
        if (*other != (y << z_bits | z)) continue;
        visit(a[cell], b[other - b.keys.begin()], step < 2 && std::abs(dy) < 2 && std::abs(dz) < 2);
        ++other;
      }
    }
  }

  CellGrid grid_;
  std::vector<Slab> slabs_;  // The occupied ones.
};

}  // namespace lodemill::detail
