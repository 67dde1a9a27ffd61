#pragma once

#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/grid.hpp"

namespace lodemill {

/// The hardware parameters of the cost model. The defaults are those of a typical cluster.
struct Machine {
  LODEMILL_FIELD(double, flops, "FLOP/s of one core, in a single-precision matrix product") = 70e9;
  LODEMILL_FIELD(double, memory_rate,
                 "Bytes per second that one core reads and writes in its L2 or L3 cache") = 60e9;
  LODEMILL_FIELD(double, latency, "Seconds per round of a small all-reduce") = 3e-6;
  LODEMILL_FIELD(double, bandwidth,
                 "Bytes per second that a rank sends in a large all-reduce") = 3e9;
  LODEMILL_FIELD(double, memory, "Bytes of memory for each rank") = 4e9;

  /// One core's time to do `operations` operations, and to read or write `bytes` bytes.
  [[nodiscard]] double seconds(double operations, double bytes) const {
    return operations / flops + bytes / memory_rate;
  }

  /// An all-reduce takes log2(ranks) rounds, and each rank sends all but its own share twice.
  [[nodiscard]] double all_reduce_seconds(double bytes, int ranks) const {
    return latency * std::ceil(std::log2(ranks)) + 2 * bytes * (ranks - 1) / ranks / bandwidth;
  }

  void check() const {
    if (!(std::min({flops, memory_rate, bandwidth, memory}) > 0 && latency >= 0 &&
          std::isfinite(flops + memory_rate + bandwidth + memory + latency)))
      detail::fail("the rates and the memory of the `machine` must be finite, and above 0");
  }
};

/// What one shape of the process grid would cost.
struct ShapePlan {
  Shape shape = {};
  double seconds = 0;  ///< The time of an epoch. Infinite if the method cannot use the shape.
  double bytes = 0;    ///< Peak memory of any rank, without the caller's data and the final model.
};

/// The plan of every shape of `ranks` ranks, the best first: the fastest that fits the machine's
/// memory, or else the smallest. A tie goes to dividing the rows.
inline std::vector<ShapePlan> plan_shapes(int ranks, const Machine& machine,
                                          const std::function<ShapePlan(Shape)>& plan) {
  machine.check();
  if (ranks < 1) detail::fail("a plan needs at least one rank");
  std::vector<ShapePlan> plans;
  for (int model = 1; model <= ranks; ++model) {
    if (ranks % model == 0) plans.push_back(plan({ranks / model, model}));
  }
  std::ranges::sort(plans, {}, [&](const ShapePlan& each) {
    return std::tuple{each.seconds > 1e300, std::max(each.bytes, machine.memory), each.seconds,
                      each.shape.model};
  });
  return plans;
}

}  // namespace lodemill
