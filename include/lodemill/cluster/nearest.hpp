#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <tuple>
#include <vector>

#include "lodemill/cluster/kd_tree.hpp"

namespace lodemill::detail {

/// One of the nearest points to another. Of two at one distance, the lower row is the nearer.
struct Neighbour {
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  double squared_distance = std::numeric_limits<double>::infinity();
  std::uint32_t row = none;
  std::uint32_t place = none;  ///< In its tree, plus the search's offset.

  friend bool operator<(const Neighbour& a, const Neighbour& b) {
    return std::tie(a.squared_distance, a.row) < std::tie(b.squared_distance, b.row);
  }
};

/// Finds the exact nearest neighbours of one leaf of queries, which descend a tree together.
///
/// Floats, eight at a time, rule out boxes and points with a margin for their rounding. Only the
/// few points that are left get their distance in doubles.
class LeafSearch {
 public:
  /// `found` has the `count` nearest so far of each of the leaf's queries, nearest first.
  LeafSearch(const KdTree& queries, Index leaf, const KdTree& tree, Index offset, Index count,
             Neighbour* found)
      : queries_{queries},
        tree_{tree},
        dimensions_{tree.dimensions()},
        first_{leaf * KdTree::leaf},
        own_{queries.coordinates(leaf)},
        offset_{offset},
        count_{count},
        found_{found},
        centre_{queries.centre(leaf)},
        shift_(dimensions_),
        box_(2 * dimensions_) {
    reach_.fill(-1);
    for (Index query = 0; query < std::min(KdTree::leaf, queries.points().size() - first_);
         ++query) {
      margins_[query] = slack_for(queries.from_centre(first_ + query));
      update_reach(query);
    }
  }

  /// A point is not its own neighbour, if the queries are the tree's points.
  void run() {
    if (tree_.leaves() == 0) return;
    if (&queries_ == &tree_) {
      own_leaf_ = first_ / KdTree::leaf;
      turn_to(own_leaf_);
      for (Index query = 0; query < std::min(KdTree::leaf, queries_.points().size() - first_);
           ++query)
        scan(own_leaf_, query);
    }
    Gaps gaps;
    descend(0, {0, tree_.leaves()}, gaps, measure(0, (1U << groups) - 1, gaps).groups);
  }

 private:
  static constexpr double rounding = 5e-7;  // Of a few operations on floats, relatively.
  static constexpr Index lanes = 8;
  static constexpr Index groups = KdTree::leaf / lanes;
  using Floats = float __attribute__((vector_size(lanes * sizeof(float))));
  using Gaps = std::array<float, KdTree::leaf>;  // The squared distance of each query from a box.

  struct Contact {
    unsigned groups = 0;  // Those with a query that the box is within reach of.
    float total_gap = 0;
  };

  static void load(Floats& vector, const float* values) {
    std::memcpy(&vector, values, sizeof vector);
  }

  template <class Mask>
  static bool any(const Mask& mask) {
    const auto words = std::bit_cast<std::array<std::uint64_t, lanes / 2>>(mask);
    return ((words[0] | words[1]) | (words[2] | words[3])) != 0;
  }

  /// Floats are off by a margin m that grows with their size. It adds to a reach r, and (r + m)^2
  /// is at most 1.001 r^2 + 1001 m^2. The query and the leaf each bring one.
  static double slack_for(double size) {
    return 2002 * (rounding * size) * (rounding * size) + 1e-33;
  }

  void update_reach(Index query) {
    const double squared = found_[query * count_ + count_ - 1].squared_distance * to_reach_;
    reach_[query] = static_cast<float>(std::min(squared + margins_[query], 1e38));
  }

  /// A bit for each of a leaf's squared distances that is at most `limit`.
  static std::uint64_t within(const std::array<Floats, groups>& distances, float limit) {
    using Words = std::int32_t __attribute__((vector_size(sizeof(Floats))));
    constexpr Words lane_bits = {1, 2, 4, 8, 16, 32, 64, 128};
    std::uint64_t bits = 0;
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      Words words{};
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        words |= (distances[4 * half + i] <= limit) & (lane_bits << (8 * i));
      const auto pairs = std::bit_cast<std::array<std::uint64_t, lanes / 2>>(words);
      const std::uint64_t both = (pairs[0] | pairs[1]) | (pairs[2] | pairs[3]);
      bits |= ((both | both >> 32U) & 0xffffffff) << (32 * half);
    }
    return bits;
  }

  Contact measure(Index node, unsigned candidates, Gaps& gaps) {
    float* const box = box_.data();
    const double* const exact = tree_.box(node);
    for (Index i = 0; i < dimensions_; ++i) {
      box[2 * i] = tree_.to_float(exact[2 * i] - centre_[i]);
      box[2 * i + 1] = tree_.to_float(exact[2 * i + 1] - centre_[i]);
    }
    Contact contact;
    Floats total{};
    for (; candidates != 0; candidates &= candidates - 1) {
      const int group = std::countr_zero(candidates);
      Floats sum{};
      Floats values;
      for (Index i = 0; i < dimensions_; ++i) {
        load(values, own_ + i * KdTree::leaf + group * lanes);
        const Floats low = box[2 * i] - Floats{};
        const Floats high = box[2 * i + 1] - Floats{};
        const Floats raised = values > low ? values : low;
        const Floats gap = values - (raised < high ? raised : high);
        sum += gap * gap;
      }
      std::memcpy(gaps.data() + group * lanes, &sum, sizeof sum);
      load(values, reach_.data() + group * lanes);
      contact.groups |= unsigned{any(sum <= values)} << group;
      total += sum;
    }
    contact.total_gap = total[0] + total[3] + total[4] + total[7];
    return contact;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void descend(Index node, Range leaves, const Gaps& gaps, unsigned candidates) {
    if (candidates == 0) return;
    if (leaves.size() == 1) {
      if (leaves.begin == own_leaf_) return;
      std::uint64_t queries = 0;
      for (; candidates != 0; candidates &= candidates - 1) {
        const int first = std::countr_zero(candidates) * int{lanes};
        for (int query = first; query < first + lanes; ++query)
          queries |= std::uint64_t{gaps[query] <= reach_[query]} << query;
      }
      turn_to(leaves.begin);
      for (; queries != 0; queries &= queries - 1) scan(leaves.begin, std::countr_zero(queries));
      return;
    }
    const Index half = leaves.size() / 2;
    const std::array nodes{node + 1, node + 2 * half};
    const std::array ranges{Range{leaves.begin, leaves.begin + half},
                            Range{leaves.begin + half, leaves.end}};
    std::array<Gaps, 2> child_gaps;
    const std::array contacts{measure(nodes[0], candidates, child_gaps[0]),
                              measure(nodes[1], candidates, child_gaps[1])};
    const int nearer = contacts[1].total_gap < contacts[0].total_gap ? 1 : 0;
    for (const int side : {nearer, 1 - nearer})
      descend(nodes[side], ranges[side], child_gaps[side], contacts[side].groups);
  }

  /// Readies `scan` for a leaf.
  void turn_to(Index leaf) {
    for (Index i = 0; i < dimensions_; ++i)
      shift_[i] = tree_.to_float(centre_[i] - tree_.centre(leaf)[i]);
    slack_ = static_cast<float>(std::min(slack_for(tree_.radius(leaf)), 1e38));
  }

  /// Compares one query with all points of a leaf.
  void scan(Index leaf, Index query) {
    const float* const coordinates = tree_.coordinates(leaf);
    std::array<Floats, groups> sums{};
    for (Index i = 0; i < dimensions_; ++i) {
      const float value = own_[i * KdTree::leaf + query] + shift_[i];
#pragma GCC unroll 8
      for (Index group = 0; group < groups; ++group) {
        Floats difference;
        load(difference, coordinates + i * KdTree::leaf + group * lanes);
        difference -= value;
        sums[group] += difference * difference;
      }
    }
    Floats least = sums[0];
#pragma GCC unroll 8
    for (Index group = 1; group < groups; ++group)
      least = sums[group] < least ? sums[group] : least;
    const float reach = reach_[query] + slack_;
    if (!any(least <= reach)) return;

    const auto distances = std::bit_cast<Gaps>(sums);
    const auto offer_if_close = [&](Index point) {
      if (distances[point] <= reach_[query] + slack_) offer(query, leaf * KdTree::leaf + point);
    };
    if (leaf == own_leaf_) {
      // In this order the points come nearest first, roughly, so few are offered in vain.
      for (Index step = 1; step < KdTree::leaf; ++step) offer_if_close(query ^ step);
      return;
    }
    for (auto close = within(sums, reach); close != 0; close &= close - 1) {
      offer_if_close(std::countr_zero(close));
    }
  }

  void offer(Index query, Index place) {
    const Points& points = tree_.points();
    if (place >= points.size()) return;
    const Neighbour offered{
        squared_distance(queries_.points()[first_ + query], points[place], dimensions_),
        points.rows[place], static_cast<std::uint32_t>(offset_ + place)};
    Neighbour* const nearest = found_ + query * count_;
    Index slot = count_ - 1;
    if (!(offered < nearest[slot])) return;
    for (; slot > 0 && offered < nearest[slot - 1]; --slot) nearest[slot] = nearest[slot - 1];
    nearest[slot] = offered;
    update_reach(query);
  }

  const KdTree& queries_;
  const KdTree& tree_;
  Index dimensions_;
  Index first_;
  const float* own_;
  Index offset_;
  Index count_;
  Neighbour* found_;
  const double* centre_;
  std::vector<float> shift_;  // From the scanned leaf's centre to this one's.
  std::vector<float> box_;
  double to_reach_ = 1.002 / (tree_.unit() * tree_.unit());
  float slack_ = 0;
  Index own_leaf_ = -1;
  std::array<double, KdTree::leaf> margins_{};
  Gaps reach_{};  // No nearer point is farther than this, as floats measure it, squared.
};

/// Improves `found`, the nearest so far of each query, by the points of `tree`.
inline void find_nearest(const KdTree& queries, const KdTree& tree, Index offset,
                         std::span<Neighbour> found, int threads) {
  if (found.empty()) return;
  const Index count = std::ssize(found) / queries.points().size();
  parallel_ranges(threads, queries.leaves(), 4, [&](Range leaves) {
    for (Index leaf = leaves.begin; leaf < leaves.end; ++leaf) {
      LeafSearch{queries, leaf, tree, offset, count, found.data() + leaf * KdTree::leaf * count}
          .run();
    }
  });
}

}  // namespace lodemill::detail
