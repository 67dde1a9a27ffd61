inline constexpr float far = 1e37F;  // Beyond any squared distance of floats.

/// The rounding error m of floats grows with their `size`. It adds to a radius r, and (r + m)^2
/// is at most 1.001 r^2 + 1001 m^2. The query and the leaf each contribute one such error.
/// Offsets past 1e14 may have been clamped, and then give no upper bound.
inline float slack_for(double size) {
  constexpr double rounding = 5e-7;  // The relative error of a few float operations.
  return size > 1e14 ? far : static_cast<float>(2002 * std::pow(rounding * size, 2) + 1e-33);
}

/// Finds the exact nearest neighbours of one leaf of queries, which descend a tree together.
///
/// SIMD floats bound each distance from both sides. A query's k-th smallest upper bound is its
/// search radius, which prunes boxes and points. Only the candidates still within that radius at
/// the end get their distance in doubles.
class LeafSearch {
 public:
  /// `found` has the `count` nearest neighbours so far of each query, nearest first.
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
        box_(2 * dimensions_),
        upper_bounds_(KdTree::leaf * padded_count_, far),
        candidates_(KdTree::leaf * capacity_) {
    radii_.fill(-1);
    for (Index query = 0; query < size_; ++query) {
      margins_[query] = slack_for(queries.from_centre(first_ + query));
      radii_[query] = far;
      for (Index i = 0; i < count; ++i)
        upper_bounds_[query * padded_count_ + i] = upper_bound_of(query, i);
      tighten(query, upper_bound_of(query, count - 1));
    }
  }

  /// Searches one subtree. A point is not its own neighbour, if the queries are the tree's points.
  void run(Index node, Range leaves) {
    if (leaves.empty()) return;
    if (&queries_ == &tree_ && leaves.contains(first_ / KdTree::leaf)) {
      own_leaf_ = first_ / KdTree::leaf;
      scan(own_leaf_, points_of(tree_, own_leaf_));
    }
    Gaps gaps;
    descend(node, leaves, gaps, measure_box(node, (1U << groups) - 1, gaps).groups);
    for (Index query = 0; query < size_; ++query) flush(query);
  }

 private:
  using S = Simd<float>;
  using Floats = S::Vector;
  static constexpr Index lanes = S::lanes;
  static constexpr Index groups = KdTree::leaf / lanes;
  static constexpr int together = groups <= 4 ? 4 : 1;  // The queries whose sums fit in registers.
  using Gaps = std::array<float, KdTree::leaf>;  // The squared distance of each query from a box.

  struct Overlap {
    unsigned groups = 0;  // A bit for each SIMD group with a query whose radius meets the box.
    float total_gap = 0;
  };

  struct Candidate {
    float lower_bound;  // A lower bound on the squared distance.
    std::uint32_t index;
  };

  [[nodiscard]] float upper_bound_of(Index query, Index nth) const {
    const double squared =
        found_[query * count_ + nth].squared_distance / tree_.unit() / tree_.unit();
    return static_cast<float>(std::min<double>(1.001 * squared + 1e-33, far));
  }

  void tighten(Index query, float upper_bound) {
    radii_[query] = std::min(radii_[query], 1.002F * upper_bound + margins_[query]);
  }

  /// A bit for each of a leaf's squared distances that is at most `limit`.
  static std::uint64_t within(const Gaps& distances, float limit) {
    std::uint64_t bits = 0;
#pragma GCC unroll 16
    for (Index first = 0; first < KdTree::leaf; first += lanes)
      bits |= at_most(S::load(&distances[first]), limit - Floats{}) << first;
    return bits;
  }

  Overlap measure_box(Index node, unsigned candidates, Gaps& gaps) {
    float* const box = box_.data();
    tree_.to_floats(tree_.box(node), centre_, box);
    tree_.to_floats(tree_.box(node) + dimensions_, centre_, box + dimensions_);
    Overlap overlap;
    Floats total{};
    for (; candidates != 0; candidates &= candidates - 1) {
      const int group = std::countr_zero(candidates);
      Floats sum{};
      for (Index i = 0; i < dimensions_; ++i) {
        const Floats values = S::load(own_ + i * KdTree::leaf + group * lanes);
        const Floats gap =
            values - S::min(S::max(values, box[i] - Floats{}), box[dimensions_ + i] - Floats{});
        sum += gap * gap;
      }
      S::store(&gaps[group * lanes], sum);
      overlap.groups |= unsigned{at_most(sum, S::load(&radii_[group * lanes])) != 0} << group;
      total += sum;
    }
    overlap.total_gap = S::sum(total);
    return overlap;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void descend(Index node, Range leaves, const Gaps& gaps, unsigned candidates) {
    if (candidates == 0) return;
    if (leaves.size() == 1) {
      if (leaves.begin == own_leaf_) return;
      std::uint64_t queries = 0;
      for (; candidates != 0; candidates &= candidates - 1) {
        const int first = std::countr_zero(candidates) * int{lanes};
        queries |= at_most(S::load(&gaps[first]), S::load(&radii_[first])) << first;
      }
      return scan(leaves.begin, queries);
    }
    const Index half = leaves.size() / 2;
    const std::array nodes{node + 1, node + 2 * half};
    const std::array ranges{Range{leaves.begin, leaves.begin + half},
                            Range{leaves.begin + half, leaves.end}};
    std::array<Gaps, 2> child_gaps;
    const std::array overlaps{measure_box(nodes[0], candidates, child_gaps[0]),
                              measure_box(nodes[1], candidates, child_gaps[1])};
    const int nearer = overlaps[1].total_gap < overlaps[0].total_gap ? 1 : 0;
    for (const int side : {nearer, 1 - nearer})
      descend(nodes[side], ranges[side], child_gaps[side], overlaps[side].groups);
  }

  /// A bit for each point of a leaf that is not padding.
  static std::uint64_t points_of(const KdTree& tree, Index leaf) {
    return ~std::uint64_t{0} >>
           std::max<Index>(0, (leaf + 1) * KdTree::leaf - tree.points().size());
  }

  /// Compares some queries with all points of a leaf. The arithmetic comes first, free of branches.
  void scan(Index leaf, std::uint64_t queries) {
    tree_.to_floats(centre_, tree_.centre(leaf), shift_.data());
    slack_ = slack_for(tree_.radius(leaf));
    std::uint64_t hits = 0;
    while (std::popcount(queries) >= together) hits |= compare<together>(leaf, queries);
    while (queries != 0) hits |= compare<1>(leaf, queries);
    for (; hits != 0; hits &= hits - 1) {
      const int query = std::countr_zero(hits);
      const std::uint64_t others =
          points_of(tree_, leaf) & ~(std::uint64_t{leaf == own_leaf_} << query);
      shortlist(query, leaf, within(distances_[query], radii_[query] + slack_) & others);
    }
  }

  /// Takes `Count` of the `queries`, finds their `distances_`, and returns a bit for each that has
  /// any within its radius.
  template <int Count>
  std::uint64_t compare(Index leaf, std::uint64_t& queries) {
    const float* const coordinates = tree_.coordinates(leaf);
    std::array<int, Count> taken{};
    for (int& query : taken)
      query = std::countr_zero(std::exchange(queries, queries & (queries - 1)));
    std::array<std::array<Floats, groups>, Count> sums{};
    for (Index i = 0; i < dimensions_; ++i) {
#pragma GCC unroll 4
      for (int nth = 0; nth < Count; ++nth) {
        const float value = own_[i * KdTree::leaf + taken[nth]] + shift_[i];
#pragma GCC unroll 16
        for (Index group = 0; group < groups; ++group) {
          const Floats difference = S::load(coordinates + i * KdTree::leaf + group * lanes) - value;
          sums[nth][group] += difference * difference;
        }
      }
    }
    std::uint64_t hits = 0;
#pragma GCC unroll 4
    for (int nth = 0; nth < Count; ++nth) {
      Floats least = sums[nth][0];
#pragma GCC unroll 16
      for (Index group = 0; group < groups; ++group) {
        least = S::min(sums[nth][group], least);
        S::store(&distances_[taken[nth]][group * lanes], sums[nth][group]);
      }
      hits |= std::uint64_t{at_most(least, radii_[taken[nth]] + slack_ - Floats{}) != 0}
              << taken[nth];
    }
    return hits;
  }

  /// Shrinks a query's radius with some `points` of a leaf, and lists those that stay within it.
  void shortlist(Index query, Index leaf, std::uint64_t points) {
    if (listed_[query] + KdTree::leaf > capacity_) flush(query);
    const Gaps& distances = distances_[query];
    float* const upper_bounds = upper_bounds_.data() + query * padded_count_;
    const float margin = margins_[query] + slack_;
    const auto rank = [&](std::uint64_t some) {
      const auto bound = [&] {
        const float squared = distances[std::countr_zero(std::exchange(some, some & (some - 1)))];
        return squared < 1e28F ? 1.002F * squared + margin : far;
      };
      // The first vector stays in a register, and for most counts is the only one.
      Floats first = S::load(upper_bounds);
      while (some != 0) {
        const Floats values = bound() - Floats{};
        insert_rest(upper_bounds, first, values);
        first = S::min(S::max(S::shift_in(Floats{}, first), values), first);
      }
      S::store(upper_bounds, first);
      tighten(query, upper_bounds[count_ - 1]);
      points &= within(distances, radii_[query] + slack_);
    };
    // The query's own quarter of its leaf gives a radius that rules out most of the rest.
    const std::uint64_t quarter = leaf == own_leaf_ ? std::uint64_t{0xffff} << (query & 48) : 0;
    if (quarter != 0) rank(points & quarter);
    rank(points & ~quarter);
    Candidate* next = candidates_.data() + query * capacity_ + listed_[query];
    listed_[query] += std::popcount(points);
    for (; points != 0; points &= points - 1) {
      const int point = std::countr_zero(points);
      *next++ = {distances[point] - slack_,
                 static_cast<std::uint32_t>(leaf * KdTree::leaf + point)};
    }
  }

  /// Puts a value among the `sorted` ones after the vector `lower`. The greatest drops out.
  void insert_rest(float* sorted, Floats lower, Floats values) const {
    for (Index i = lanes; i < padded_count_; i += lanes) {
      const Floats own = S::load(sorted + i);
      S::store(sorted + i, S::min(S::max(S::shift_in(lower, own), values), own));
      lower = own;
    }
  }

  /// Computes exact distances for the candidates still within the radius, and empties the list.
  void flush(Index query) {
    Candidate* const list = candidates_.data() + query * capacity_;
    Index left = 0;
    for (Index i = 0; i < listed_[query]; ++i) {
      list[left] = list[i];
      left += list[i].lower_bound <= radii_[query] ? 1 : 0;
    }
    const std::span nearest(found_ + query * count_, count_);
    pool_.start(nearest);
    for (Index i = 0; i < left; ++i)
      pool_.offer(queries_.points()[first_ + query], tree_.points(), list[i].index, offset_);
    if (left > 0) pool_.finish(nearest);
    listed_[query] = 0;
    tighten(query, upper_bound_of(query, count_ - 1));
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
  Index size_ = std::min(KdTree::leaf, queries_.points().size() - first_);
  Index padded_count_ = ceil_div(count_, lanes) * lanes;
  Index capacity_ = 4 * count_ + 2 * KdTree::leaf;
  std::vector<float> upper_bounds_;  // Each query's smallest upper bounds, ascending.
  Buffer<Candidate> candidates_;
  NeighbourPool pool_;
  std::array<Index, KdTree::leaf> listed_{};
  float slack_ = 0;
  alignas(64) std::array<Gaps, KdTree::leaf> distances_;  // From each query to the scanned leaf.
  Index own_leaf_ = -1;
  Gaps margins_{};
  Gaps radii_{};  // Each query's squared search radius, with room for rounding.
};

/// Runs a `LeafSearch` in the subtree of `node`, which has these `leaves`.
inline void search_leaf(const KdTree& queries, Index leaf, const KdTree& tree, Index offset,
                        Index count, Neighbour* found, Index node, Range leaves) {
  LeafSearch{queries, leaf, tree, offset, count, found}.run(node, leaves);
}

/// Lowers `nearest` to the nearest point of a leaf, if that is nearer to `point`.
inline void scan_leaf(const KdTree& tree, Index leaf, const double* point, Neighbour& nearest) {
  using S = Simd<float>;
  constexpr Index groups = KdTree::leaf / S::lanes;
  std::array<float, max_cluster_columns> offsets;
  tree.to_floats(point, tree.centre(leaf), offsets.data());
  std::array<Vector<float>, groups> sums{};
  for (Index i = 0; i < tree.dimensions(); ++i) {
#pragma GCC unroll 16
    for (Index group = 0; group < groups; ++group) {
      const auto difference =
          S::load(tree.coordinates(leaf) + i * KdTree::leaf + group * S::lanes) - offsets[i];
      sums[group] += difference * difference;
    }
  }
  auto lowest = sums[0];
#pragma GCC unroll 16
  for (Index group = 1; group < groups; ++group) lowest = S::min(lowest, sums[group]);
  const double least = S::least(lowest);
  const double slack = 2.0 * slack_for(tree.radius(leaf) + std::sqrt(least));
  const double bound =
      std::min(nearest.squared_distance / tree.unit() / tree.unit(), 1.002 * least + slack);
  const auto limit = S::all(static_cast<float>(std::min<double>(1.002 * bound + slack, far)));
  std::uint64_t near = 0;
#pragma GCC unroll 16
  for (Index group = 0; group < groups; ++group)
    near |= at_most(sums[group], limit) << group * S::lanes;
  for (const Points& points = tree.points(); near != 0; near &= near - 1) {
    const Index index = std::min(leaf * KdTree::leaf + std::countr_zero(near), points.size() - 1);
    nearest = std::min(
        nearest, {squared_distance(point, points[index], points.dimensions), points.rows[index]});
  }
}

/// Lowers `nearest` to the nearest point in the subtree of `node`, which has these `leaves`.
// NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
inline void search_point(const KdTree& tree, const double* point, Index node, Range leaves,
                         Neighbour& nearest) {
  if (leaves.size() == 1) return scan_leaf(tree, leaves.begin, point, nearest);
  const Index half = leaves.size() / 2;
  const Index dimensions = tree.dimensions();
  const std::array nodes{node + 1, node + 2 * half};
  const std::array ranges{Range{leaves.begin, leaves.begin + half},
                          Range{leaves.begin + half, leaves.end}};
  std::array<double, 2> gaps{};
  for (const int side : {0, 1}) {
    using S = Simd<double>;
    const double* const box = tree.box(nodes[side]);
    Vector<double> sums{};
    Index i = 0;
    for (; i + S::lanes <= dimensions; i += S::lanes) {
      const auto values = S::load(point + i);
      const auto gap =
          values - S::min(S::max(values, S::load(box + i)), S::load(box + dimensions + i));
      sums += gap * gap;
    }
    if (i > 0) gaps[side] = S::sum(sums);
    for (Index rest = 0; rest < dimensions % S::lanes; ++rest, ++i) {
      const double gap = point[i] - std::min(std::max(point[i], box[i]), box[dimensions + i]);
      gaps[side] += gap * gap;
    }
  }
  const int nearer = int{gaps[1] < gaps[0]};
  for (const int side : {nearer, 1 - nearer}) {
    if (gaps[side] <= nearest.squared_distance * (1 + 1e-12))
      search_point(tree, point, nodes[side], ranges[side], nearest);
  }
}
