#pragma once

#include "lodemill/cluster/detail/cpu_steps.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/packets.hpp"

namespace lodemill::detail {

/// Runs the kernels on the CPU or a device, and shares work between ranks if points are replicated.
struct Executor {
  Executor(const Context& whole, const SparseGrid& grid, const ClusterOptions& options,
           bool replicated)
      : context{whole},
        shares_work{replicated && whole.size() > 1 && options.packet_size != 0},
        steps{options.device ? options.device(grid, whole.threads())
                             : std::make_unique<CpuSteps>(grid, whole.threads())} {
    const Index packet = options.packet_size.value_or(8 * steps->batch());
    pace = {shares_work ? ceil_div(packet, KdTree::leaf) : 0,
            ceil_div(std::min(packet, steps->batch()), KdTree::leaf)};
  }

  /// Computes `each` results for every point of this rank. `work(home, points, results)` fills
  /// those of a leaf-aligned range of rank `home`'s points. `sizes` has each rank's point count.
  /// Collective.
  template <class T, class Work>
  Buffer<T> for_points(std::span<const Index> sizes, Index each, Work work) const {
    constexpr Index leaf = KdTree::leaf;
    auto results =
        in_packets<T>(context.ranks(), ceil_div(sizes[context.rank()], leaf), leaf * each, pace,
                      [&](Packet packet, std::span<T> some) {
                        const Range points{packet.items.begin * leaf,
                                           std::min(sizes[packet.home], packet.items.end * leaf)};
                        work(packet.home, points, some.first(points.size() * each));
                      });
    results.resize(sizes[context.rank()] * each);
    return results;
  }

  const Context& context;
  bool shares_work;
  std::unique_ptr<ClusterSteps> steps;
  Granularity pace;  ///< Packet sizes, in kd-tree leaves.
};

/// Maps points to the unit cube, given `value(point, column)` in the data's units.
template <class Value>
UnitPoints unit_points(Index count, std::span<const Bounds> bounds, Value value) {
  return {count, [bounds, value, columns = varying(bounds)](Range some, double* coordinates) {
            for (Index point = some.begin; point < some.end; ++point) {
              for (const Index column : columns)
                *coordinates++ = bounds[column].to_unit(value(point, column));
            }
          }};
}

}  // namespace lodemill::detail
