#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill {

/// What a plan needs to know of a machine. The defaults are those of a usual cluster.
struct Machine {
  double flops = 70e9;  ///< Of one core, in a matrix product of floats.
  /// Bytes a second that one core reads and writes, from its outer caches.
  double memory_rate = 60e9;
  double latency = 3e-6;   ///< Seconds, of one round of a small sum over ranks.
  double bandwidth = 3e9;  ///< Bytes a second that a rank sends in a large one.
  double memory = 4e9;     ///< Bytes for each rank.

  /// A sum takes log2(ranks) rounds, and each rank sends all but its own share twice.
  [[nodiscard]] double all_reduce_seconds(double bytes, int ranks) const {
    return latency * std::ceil(std::log2(ranks)) + 2 * bytes * (ranks - 1) / ranks / bandwidth;
  }

  void check() const {
    if (!(std::min({flops, memory_rate, bandwidth, memory}) > 0 && latency >= 0 &&
          std::isfinite(flops + memory_rate + bandwidth + memory + latency)))
      detail::fail("the rates and the memory of the `machine` must be finite, and above 0");
  }

  [[nodiscard]] Json to_json() const {
    return {{"flops", flops},
            {"memory_rate", memory_rate},
            {"latency", latency},
            {"bandwidth", bandwidth},
            {"memory", memory}};
  }
};

namespace detail {

/// The seconds of `work()` on the slowest rank: the best of three means over `calls`. Collective.
template <class Work>
double seconds_of(const Communicator& ranks, int calls, Work work) {
  double best = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    Stopwatch watch;
    for (int call = 0; call < calls; ++call) work();
    best = std::min(best, all_reduce<Maximum>(ranks, watch.lap()) / calls);
  }
  return best;
}

}  // namespace detail

/// Times the ranks of `context` for a moment. All get the same figures, which differ from run to
/// run; store them, to get the same plan every time. Collective.
inline Machine measure_machine(const Context& context) {
  const detail::MaskedTraps masked;
  return context.collectively([&] {
    using detail::seconds_of;
    const Communicator& ranks = context.ranks();
    constexpr Index side = 192;
    constexpr Index panel = detail::panel_width<float>;
    const detail::PaddedMatrix<float> left{side, side};
    detail::PaddedMatrix<float> right{side, side};
    detail::PaddedMatrix<float> product{side, side};
    std::vector<float> values(Index{1} << 18);
    const double bytes = sizeof(float) * static_cast<double>(values.size());

    Machine machine;
    machine.flops =
        2 * side * side * side / seconds_of(ranks, 40, [&] {
          for (Index column = 0; column < side; column += panel)
            detail::multiply_panel<float>(side, side, left.factor(0), right.from(0, column),
                                          product.from(0, column), true);
        });
    machine.memory_rate = 2 * bytes / seconds_of(ranks, 40, [&] {
                            for (float& value : values) value = value / 2 + product[0][0];
                          });
    if (ranks.size() > 1) {
      // Through a sum of a few kilobytes, as those of a mini-batch are: a single number takes a
      // shortcut.
      const auto some = std::span{values}.first(1024);
      machine.bandwidth = 2 * bytes * (ranks.size() - 1) / ranks.size() /
                          seconds_of(ranks, 2, [&] { all_reduce<Sum>(ranks, values); });
      machine.latency = 0;
      const double waiting =
          seconds_of(ranks, 100, [&] { all_reduce<Sum>(ranks, some); }) -
          machine.all_reduce_seconds(static_cast<double>(some.size_bytes()), ranks.size());
      machine.latency =
          std::max(waiting,
                   seconds_of(ranks, 100, [&] { all_reduce<Sum>(ranks, some.first(1)); })) /
          std::ceil(std::log2(ranks.size()));
    }
    machine.memory = static_cast<double>(all_reduce<Minimum>(ranks, detail::memory_share(context)));
    return machine;
  });
}

}  // namespace lodemill
