#pragma once

#include <atomic>

#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/kernels/detail/product.hpp"
#include "lodemill/opencl/detail/queue.hpp"
#include "lodemill/opencl/detail/search_kernel.hpp"

namespace lodemill::opencl::detail {

/// What the searches of one run share.
struct SearchTotals {
  Index resident_bytes = 0;  ///< The memory of the trees that stay on the device.
  Index undecided = 0;       ///< The points whose search fell back to the CPU.
};

/// The exact neighbour search in one tree, on a device.
///
/// The device lists a few more candidates than are wanted, and a cutoff distance within which there
/// are no others. The host computes their distances in doubles. If the k-th is not below the
/// cutoff, as with many ties, the host searches that leaf itself. A tree too large for the device
/// is uploaded a subtree at a time.
class DeviceSearch {
 public:
  DeviceSearch(Queue& queue, const KdTree& tree, Index offset, int threads, SearchTotals& totals)
      : queue_{queue},
        tree_{tree},
        dimensions_{tree.dimensions()},
        offset_{offset},
        threads_{threads},
        totals_{totals} {
    if (tree.leaves() > 0) cut(0, {0, tree.leaves()});
    if (subtrees_.size() == 1 &&
        totals.resident_bytes + tree.leaves() * leaf_bytes() <= queue.memory() / 4) {
      resident_ = upload(subtrees_.front());
      totals.resident_bytes += tree.leaves() * leaf_bytes();
    }
  }

  DeviceSearch(const DeviceSearch&) = delete;
  DeviceSearch& operator=(const DeviceSearch&) = delete;
  ~DeviceSearch() { totals_.resident_bytes -= resident_ ? tree_.leaves() * leaf_bytes() : 0; }

  void operator()(const KdTree& queries, Range leaves, std::span<Neighbour> found) {
    if (found.empty()) return;
    const Index count = std::ssize(found) / queries.points_in(leaves).size();

    const Index most =
        std::min<Index>(queue_.piece(leaf_bytes() + 4 * leaf * (listed_for(count) + 3)),
                        32 * queue_.info().compute_units);
    const auto search_in = [&](const Subtree& subtree, Range some) {
      if (some.empty()) return;
      const Copy copy = resident_ ? *resident_ : upload(subtree);
      for (Index first = some.begin; first < some.end; first += most) {
        const Range piece{first, std::min(some.end, first + most)};
        search(subtree, copy, queries, piece,
               found.subspan((first - leaves.begin) * leaf * count,
                             queries.points_in(piece).size() * count));
      }
    };
    // A point's own subtree comes first, since that prunes most of the other subtrees.
    const auto own_part = [&](const Subtree& subtree) {
      const auto within = [&](Index number) {
        return &queries == &tree_ ? std::clamp(number, leaves.begin, leaves.end) : leaves.begin;
      };
      return Range{within(subtree.leaves.begin), within(subtree.leaves.end)};
    };
    for (const Subtree& subtree : subtrees_) search_in(subtree, own_part(subtree));
    for (const Subtree& subtree : subtrees_) {
      search_in(subtree, {leaves.begin, own_part(subtree).begin});
      search_in(subtree, {own_part(subtree).end, leaves.end});
    }
  }

 private:
  static constexpr Index leaf = KdTree::leaf;
  static constexpr double far = 1e15;
  using Pair = std::array<float, 2>;

  struct Subtree {
    Index node;
    Range leaves;
  };

  struct Copy {
    cl::Buffer points, centres, boxes, margins;
  };

  static Index listed_for(Index count) { return count + 3 + count / 8; }
  [[nodiscard]] Index leaf_bytes() const { return (4 * leaf + 40) * dimensions_ + 4; }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void cut(Index node, Range leaves) {
    // Where no box can be ruled out, one work-item reads the whole subtree within one launch.
    const Index most =
        std::min(queue_.piece(leaf_bytes()), (Index{1} << 26) / (leaf * dimensions_));
    if (leaves.size() <= most) return subtrees_.push_back({node, leaves});
    const Index half = leaves.size() / 2;
    cut(node + 1, {leaves.begin, leaves.begin + half});
    cut(node + 2 * half, {leaves.begin + half, leaves.end});
  }

  /// An offset from the tree's middle, as a sum of two floats. Clamping lengthens no distance.
  [[nodiscard]] Pair split(double value, Index dimension) const {
    const double offset =
        std::clamp((value - tree_.centre(tree_.leaves() / 2)[dimension]) / tree_.unit(), -far, far);
    const auto high = static_cast<float>(offset);
    return {high, static_cast<float>(offset - high)};
  }

  /// A bound on the rounding error of floats for a point `size` units from its leaf's centre. It is
  /// infinite where coordinates may have been clamped.
  [[nodiscard]] float margin_of(const KdTree& tree, Index number, double size) const {
    const double out = std::sqrt(squared_distance(tree.centre(number),
                                                  tree_.centre(tree_.leaves() / 2), dimensions_)) /
                       tree_.unit();
    return size + out < far / 10 ? static_cast<float>(1e-6 * size + 1e-13 * out + 1e-18)
                                 : HUGE_VALF;
  }

  cl::Buffer upload_points(const KdTree& tree, Range leaves) {
    return queue_.upload(
        std::span(tree.coordinates(leaves.begin), leaves.size() * leaf * dimensions_));
  }

  cl::Buffer upload_centres(const KdTree& tree, Range leaves) {
    std::vector<Pair> centres;
    for (Index number = leaves.begin; number < leaves.end; ++number) {
      for (Index i = 0; i < dimensions_; ++i) centres.push_back(split(tree.centre(number)[i], i));
    }
    return queue_.upload(centres);
  }

  Copy upload(const Subtree& subtree) {
    const auto [node, leaves] = subtree;
    std::vector<std::array<Pair, 2>> boxes;
    for (Index each = node; each < node + 2 * leaves.size() - 1; ++each) {
      for (Index i = 0; i < dimensions_; ++i)
        boxes.push_back({split(tree_.box(each)[i], i), split(tree_.box(each)[dimensions_ + i], i)});
    }
    std::vector<float> margins;
    for (Index number = leaves.begin; number < leaves.end; ++number)
      margins.push_back(margin_of(tree_, number, tree_.radius(number)));
    return {upload_points(tree_, leaves), upload_centres(tree_, leaves), queue_.upload(boxes),
            queue_.upload(margins)};
  }

  /// For each query, slightly more than its k-th distance so far, and its rounding margin. Padding
  /// has a negative distance.
  cl::Buffer upload_limits(const KdTree& queries, Range leaves, std::span<const Neighbour> found) {
    const Range points = queries.points_in(leaves);
    const Index count = std::ssize(found) / points.size();
    std::vector<Pair> limits(leaves.size() * leaf, {-1, 0});
    parallel_ranges(threads_, points.size(), 4096, [&](Range some) {
      for (Index i = some.begin; i < some.end; ++i) {
        const double radius =
            1.001 * std::sqrt(found[(i + 1) * count - 1].squared_distance) / tree_.unit() + 1e-18;
        limits[i] = {
            static_cast<float>(std::min(radius, 1e18)),
            margin_of(queries, leaves.begin + i / leaf, queries.from_centre(points.begin + i))};
      }
    });
    return queue_.upload(limits);
  }

  void search(const Subtree& subtree, const Copy& copy, const KdTree& queries, Range leaves,
              std::span<Neighbour> found) {
    const Index count = std::ssize(found) / queries.points_in(leaves).size();
    const Index size = leaves.size() * leaf;
    const Index own_index = (leaves.begin - subtree.leaves.begin) * leaf;
    const bool is_own = &queries == &tree_ && subtree.leaves.contains(leaves.begin);
    Buffer<cl_int> listed(size * listed_for(count));
    Buffer<float> cutoffs(size);
    const cl::Buffer device_listed = queue_.allocate(4 * std::ssize(listed));
    const cl::Buffer device_cutoffs = queue_.allocate(4 * size);
    PacedKernel& paced = kernels_[count];
    if (paced.kernel() == nullptr)
      paced.kernel =
          queue_.kernel(search_kernel, "search",
                        concat("-DDIMENSIONS=", dimensions_, " -DLISTED=", listed_for(count)));
    const Index group = queue_.group_for(paced.kernel);
    queue_.run(paced, {size / group, group, subtree.leaves.size()}, upload_points(queries, leaves),
               upload_centres(queries, leaves), upload_limits(queries, leaves, found),
               is_own ? own_index : -size, copy.points, copy.centres, copy.boxes, copy.margins,
               subtree.leaves.size(), tree_.points_in(subtree.leaves).size(), size, device_listed,
               device_cutoffs);
    queue_.download(device_listed, std::span{listed});
    queue_.download(device_cutoffs, std::span{cutoffs});

    std::atomic<Index> undecided = 0;
    parallel_for(threads_, leaves.size(), [&](Index i, int /*thread*/) {
      const Range points = queries.points_in({leaves.begin + i, leaves.begin + i + 1});
      const auto own = found.subspan(i * leaf * count, points.size() * count);
      if (merge_candidates(queries, points, {&listed[i * leaf], size}, &cutoffs[i * leaf],
                           subtree.leaves.begin * leaf, own))
        return;
      LODEMILL_KERNEL(search_leaf)
      (queries, leaves.begin + i, tree_, offset_, count, own.data(), subtree.node, subtree.leaves);
      undecided += points.size();
    });
    totals_.undecided += undecided;
  }

  /// Merges the candidates of one leaf's `points` into `found`, unless any may lack a neighbour.
  bool merge_candidates(const KdTree& queries, Range points, Strided<const cl_int> listed,
                        const float* cutoffs, Index first_index, std::span<Neighbour> found) const {
    const Index count = std::ssize(found) / points.size();
    std::vector<Neighbour> merged(found.begin(), found.end());
    NeighbourPool pool;
    for (Index i = 0; i < points.size(); ++i) {
      const auto nearest = std::span{merged}.subspan(i * count, count);
      pool.start(nearest);
      for (Index k = 0; k < listed_for(count) && listed[k][i] >= 0; ++k)
        pool.offer(queries.points()[points.begin + i], tree_.points(), first_index + listed[k][i],
                   offset_);
      if (listed[0][i] >= 0) pool.finish(nearest);
      const bool all_listed = listed[listed_for(count) - 1][i] < 0;
      if (!all_listed && !(std::sqrt(nearest.back().squared_distance) / tree_.unit() < cutoffs[i]))
        return false;
    }
    std::ranges::copy(merged, found.begin());
    return true;
  }

  Queue& queue_;
  const KdTree& tree_;
  Index dimensions_;
  Index offset_;
  int threads_;
  SearchTotals& totals_;
  std::vector<Subtree> subtrees_;
  std::optional<Copy> resident_;
  std::map<Index, PacedKernel> kernels_;  // By the number of neighbours.
};

}  // namespace lodemill::opencl::detail
