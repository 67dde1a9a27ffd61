#pragma once

#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/options.hpp"
#include "lodemill/training/detail/conjugate_gradients.hpp"

namespace lodemill::detail {

/// Points in the unit cube. `fill(some, values)` writes their coordinates, in row-major order, and
/// is thread-safe.
struct UnitPoints {
  Index count;
  std::function<void(Range, double*)> fill;
};

/// Updates `found` with the points of one tree, as `find_nearest` does.
using TreeSearch =
    std::function<void(const KdTree& queries, Range leaves, std::span<Neighbour> found)>;

/// The kernels of a clustering on one grid, for the CPU or a device. None is collective.
class ClusterSteps {
 public:
  ClusterSteps() = default;
  ClusterSteps(const ClusterSteps&) = delete;
  ClusterSteps& operator=(const ClusterSteps&) = delete;
  virtual ~ClusterSteps() = default;

  /// The number of points in a call that keeps the CPU or device busy.
  [[nodiscard]] virtual Index batch() const = 0;

  /// Adds each hat's values at the points to the right-hand side, in fixed point of scale `units`.
  virtual void add_hats(const UnitPoints& points, double units) = 0;
  virtual std::vector<Index> take_hat_sums() = 0;

  /// The solver of (3^d A + `shift` I) x = `right_side`, where A is the mass matrix.
  virtual std::unique_ptr<ConjugateGradients> solver(std::vector<double> right_side,
                                                     double shift) = 0;

  /// The density at points or midpoints.
  virtual void evaluate(std::span<const double> coefficients, const UnitPoints& points,
                        std::span<double> densities) = 0;

  /// The neighbour search, which is exact. `offset` is added to the indices that it finds.
  virtual TreeSearch search(const KdTree& tree, Index offset) = 0;

  /// An upper bound on the number of points whose neighbour search fell back to the CPU.
  [[nodiscard]] virtual Index undecided_points() const { return 0; }
};

}  // namespace lodemill::detail
