#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/cluster/detail/neighbour.hpp"
#include "lodemill/cluster/sparse_grid.hpp"

namespace lodemill {
namespace detail {

/// Points in the unit cube. `fill(some, values)` writes their coordinates, point after point, and
/// is thread-safe.
struct UnitPoints {
  Index count;
  std::function<void(Range, double*)> fill;
};

/// The vectors of conjugate gradients on (3^d A + shift I) x = b, wherever they live. At first x is
/// 0, and the residual and the direction are b.
class GradientSpace {
 public:
  GradientSpace() = default;
  GradientSpace(const GradientSpace&) = delete;
  GradientSpace& operator=(const GradientSpace&) = delete;
  virtual ~GradientSpace() = default;

  /// Multiplies the direction by the matrix, and returns the dot product of the two.
  virtual double multiply() = 0;

  /// Moves x along the direction, and returns the squared norm of the new residual.
  virtual double advance(double length) = 0;

  /// Makes the direction the residual, plus `share` of itself.
  virtual void turn(double share) = 0;

  virtual std::vector<double> solution() = 0;
};

/// Improves `found`, the nearest so far of the points in some leaves of `queries`, by one tree's.
using TreeSearch =
    std::function<void(const KdTree& queries, Range leaves, std::span<Neighbour> found)>;

/// The four heavy steps of a clustering on one grid, as the processor or a device does them. All
/// are local.
class ClusterSteps {
 public:
  ClusterSteps() = default;
  ClusterSteps(const ClusterSteps&) = delete;
  ClusterSteps& operator=(const ClusterSteps&) = delete;
  virtual ~ClusterSteps() = default;

  /// The fewest points that keep it busy.
  [[nodiscard]] virtual Index batch() const = 0;

  /// The right-hand side: adds the points' values on each hat, in whole multiples of 1 / `units`.
  virtual void add_hats(const UnitPoints& points, double units) = 0;
  virtual std::vector<Index> take_hat_sums() = 0;

  /// The product with A.
  virtual std::unique_ptr<GradientSpace> gradient_space(std::vector<double> right_side,
                                                        double shift) = 0;

  /// The density at points or midpoints.
  virtual void evaluate(std::span<const double> coefficients, const UnitPoints& points,
                        std::span<double> densities) = 0;

  /// The neighbour search, which is exact. `offset` is added to the places that it finds.
  virtual TreeSearch search(const KdTree& tree, Index offset) = 0;

  /// The points whose neighbours a device had to leave to the processor, at most.
  [[nodiscard]] virtual Index undecided_points() const { return 0; }
};

}  // namespace detail

/// Where a clustering's heavy steps run, such as an `opencl::Device`. An empty one is the
/// processor.
using ClusterDevice =
    std::function<std::unique_ptr<detail::ClusterSteps>(const detail::SparseGrid&, int threads)>;

}  // namespace lodemill
