#pragma once

#include "lodemill/cluster/detail/linkage.hpp"
#include "lodemill/core/detail/union_find.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

/// DBSCAN in any dimension and any periodic box, on the pairs of a kd-tree's leaves that lie within
/// the radius of each other.
class TreeLinkage {
 public:
  /// The `rows` of the `points` are their indices.
  TreeLinkage(const LinkageRule& rule, Points points, int threads)
      : threads_{threads},
        dimensions_{points.dimensions},
        min_points_{rule.min_points},
        limit_{rule.radius * rule.radius},
        sets_{points.size()},
        core_(ceil_div(points.size(), leaf)),
        joined_(core_.size()) {
    points = points.select(KdOrder{points, threads}.take());
    tree_ = {std::move(points), rule.radius};
    for (Index i = 0; i < dimensions_; ++i) spans_.push_back(rule.periods.span(i));
  }

  Linkage run() && {
    const Points& points = tree_.points();
    for_each_leaf([&](Leaf& own) { find_core_points(own); });
    for_each_leaf([&](Leaf& own) { link_within(own); });
    Buffer<std::uint32_t> anchors(points.size(), Linkage::none);
    for_each_leaf([&](Leaf& own) { link_across(own, &anchors[own.number * leaf]); });
    Linkage result{Buffer<std::uint32_t>(points.size()), Buffer<char>(points.size())};
    for (Index point = 0; point < points.size(); ++point) {
      const Index anchor = is_core(point) ? point : anchors[point];
      result.sets[points.rows[point]] =
          anchor == Linkage::none ? Linkage::none : static_cast<std::uint32_t>(sets_.root(anchor));
      result.core[points.rows[point]] = char{is_core(point)};
    }
    return result;
  }

 private:
  static constexpr Index leaf = KdTree::leaf;
  using Bits = std::uint64_t;  // One for each point of a leaf.

  struct Leaf {
    Index number = 0;
    Bits all = 0;
    std::vector<double> columns = {};  // Its coordinates, dimension by dimension.
    std::vector<double> box = {};
    std::array<double, leaf> distances = {};  // Squared, from the point that was compared last.
  };

  [[nodiscard]] bool is_core(Index point) const {
    return (core_[point / leaf] >> point % leaf & 1U) != 0;
  }

  template <class Visit>
  void for_each_leaf(Visit visit) const {
    std::vector<PerThread<Leaf>> leaves(threads_);
    parallel_for(threads_, tree_.leaves(), [&](Index number, int thread) {
      Leaf& own = leaves[thread];
      const Range points = tree_.points_in({number, number + 1});
      own.number = number;
      own.all = ~Bits{0} >> (leaf - points.size());
      own.columns.resize(dimensions_ * leaf);
      own.box.resize(2 * dimensions_);
      for (Index i = 0; i < dimensions_; ++i) {
        const auto column = std::span{own.columns}.subspan(i * leaf, leaf);
        for (Index j = 0; j < leaf; ++j)
          column[j] = tree_.points()[std::min(points.begin + j, points.end - 1)][i];
        own.box[i] = std::ranges::min(column);
        own.box[dimensions_ + i] = std::ranges::max(column);
      }
      visit(own);
    });
  }

  [[nodiscard]] bool reaches(const Leaf& own, const double* lows, const double* highs) const {
    double sum = 0;
    for (Index i = 0; i < dimensions_; ++i) {
      const double gap =
          interval_gap(own.box[i], own.box[dimensions_ + i], lows[i], highs[i], spans_[i]);
      sum += gap * gap;
    }
    return sum <= limit_ * (1 + 1e-12);
  }

  /// The points of a leaf within the radius of `point`. Never inlined, so that it rounds in one
  /// way.
  [[gnu::noinline]] Bits neighbours(Leaf& own, Index point) const {
    const double* const query = tree_.points()[point];
    if (!reaches(own, query, query)) return 0;
    return vectorized([&] {
      std::array<double, leaf> sums{};
      for (Index i = 0; i < dimensions_; ++i) {
        const double* const column = &own.columns[i * leaf];
        const double value = query[i];
        const double span = spans_[i];
        for (Index j = 0; j < leaf; ++j) {
          const double gap = separation(column[j], value, span);
          sums[j] += gap * gap;
        }
      }
      own.distances = sums;
      Bits bits = 0;
      for (Bits j = 0; j < leaf; ++j) bits |= Bits{sums[j] <= limit_} << j;
      return bits & own.all;
    });
  }

  /// Calls `visit(number)` for the leaves within reach of `own`, its own side first, until that
  /// returns false.
  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  bool for_each_near(const Leaf& own, Index node, Range leaves,
                     const std::function<bool(Index)>& visit) const {
    if (!reaches(own, tree_.box(node), tree_.box(node) + dimensions_)) return true;
    if (leaves.size() == 1) return visit(leaves.begin);
    const Index half = leaves.size() / 2;
    std::array children{std::pair{node + 1, Range{leaves.begin, leaves.begin + half}},
                        std::pair{node + 2 * half, Range{leaves.begin + half, leaves.end}}};
    if (own.number >= leaves.begin + half) std::swap(children[0], children[1]);
    return for_each_near(own, children[0].first, children[0].second, visit) &&
           for_each_near(own, children[1].first, children[1].second, visit);
  }

  void find_core_points(Leaf& own) {
    Bits unknown = min_points_ > 1 ? own.all : 0;
    std::array<Index, leaf> counts{};
    for_each_near(own, 0, {0, tree_.leaves()}, [&](Index other) {
      const Range points = tree_.points_in({other, other + 1});
      for (Index point = points.begin; point < points.end && unknown != 0; ++point) {
        for (Bits near = neighbours(own, point) & unknown; near != 0; near &= near - 1) {
          if (++counts[std::countr_zero(near)] == min_points_) unknown &= ~(near & -near);
        }
      }
      return unknown != 0;
    });
    core_[own.number] = own.all & ~unknown;
  }

  /// Joins the leaf's core points that are neighbours, and notes whether they form one set.
  void link_within(Leaf& own) {
    const Index first = own.number * leaf;
    int parts = 0;
    for (Bits left = core_[own.number]; left != 0; ++parts) {
      const Index start = first + std::countr_zero(left);
      Bits reached = left & -left;
      for (left &= left - 1; reached != 0 && left != 0;) {
        const Bits found = neighbours(own, first + std::countr_zero(reached)) & left;
        for (Bits rest = found; rest != 0; rest &= rest - 1)
          sets_.join(start, first + std::countr_zero(rest));
        left &= ~found;
        reached = (reached & (reached - 1)) | found;
      }
    }
    joined_[own.number] = char{parts == 1};
  }

  /// Joins the leaf's core points with those of later leaves, and writes the nearest core point of
  /// each of its border points to `anchors`.
  void link_across(Leaf& own, std::uint32_t* anchors) {
    const Index first = own.number * leaf;
    const Bits cores = core_[own.number];
    const Bits borders = own.all & ~cores;
    const auto set_of = [&](Index number) {
      return sets_.root(number * leaf + std::countr_zero(core_[number]));
    };
    std::array<double, leaf> least{};
    for_each_near(own, 0, {0, tree_.leaves()}, [&](Index other) {
      for (Bits rest = core_[other]; rest != 0; rest &= rest - 1) {
        const Index point = other * leaf + std::countr_zero(rest);
        const bool linked = other <= own.number || cores == 0 ||
                            (joined_[own.number] != 0 && set_of(own.number) == sets_.root(point));
        if (linked && borders == 0 && (other <= own.number || joined_[other] != 0)) break;
        if (linked && borders == 0) continue;
        const Bits near = neighbours(own, point);
        for (Bits bits = linked ? 0 : near & cores; bits != 0;
             bits = joined_[own.number] != 0 ? 0 : bits & (bits - 1))
          sets_.join(first + std::countr_zero(bits), point);
        for (Bits bits = near & borders; bits != 0; bits &= bits - 1) {
          const int i = std::countr_zero(bits);
          if (anchors[i] == Linkage::none ||
              has_better_claim(own.distances[i], tree_.points()[point], least[i],
                               tree_.points()[anchors[i]], dimensions_))
            std::tie(anchors[i], least[i]) =
                std::pair{static_cast<std::uint32_t>(point), own.distances[i]};
        }
      }
      return true;
    });
  }

  int threads_;
  Index dimensions_;
  Index min_points_;
  double limit_;  // The squared radius.
  std::vector<double> spans_;
  KdTree tree_;
  UnionFind sets_;
  std::vector<Bits> core_;    // Each leaf's core points.
  std::vector<char> joined_;  // Whether each leaf's core points form one set.
};

}  // namespace lodemill::detail
