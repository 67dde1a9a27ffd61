#pragma once

#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/training/measure_machine.hpp"

namespace lodemill {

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

LODEMILL_API Machine measure_machine(const Context& context) {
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
    const auto multiply = LODEMILL_KERNEL(multiply_panel<float>);
    const double product_seconds = seconds_of(ranks, 40, [&] {
      for (Index column = 0; column < side; column += panel)
        multiply(side, side, panel, left.factor(0), right.from(0, column), product.from(0, column),
                 true, {});
    });
    const double pass_seconds = seconds_of(ranks, 40, [&] {
      detail::vectorized([&, term = product[0][0]] {
        for (float& value : values) value = value / 2 + term;
      });
    });
    machine.flops = 2 * side * side * side / product_seconds;
    machine.memory_rate = 2 * bytes / pass_seconds;
    if (ranks.size() > 1) {
      // Latency is timed on a few kilobytes, like a mini-batch's: MPI has a fast path for scalars.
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
