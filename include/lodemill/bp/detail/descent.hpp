#pragma once

#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/io/detail/checkpoint_file.hpp"

namespace lodemill::detail {

/// The number of moment estimates that the optimiser keeps per weight.
inline Index moment_count(const BpOptions& options) {
  return options.optimizer == Optimizer::adam ? 2 : options.momentum > 0 ? 1 : 0;
}

/// This rank's weights, and their optimiser: SGD or Adam.
template <class T>
class Descent {
 public:
  /// `state` is ignored if it comes from another optimiser.
  Descent(const Shard<T>& shard, const BpOptions& options, Buffer<T> start,
          const OptimizerState& state)
      : weights{std::move(start)},
        momentum_{options.momentum},
        weight_decay_{options.weight_decay},
        penalised_{options.penalty > 0},
        moments_{moment_count(options)} {
    const bool fits =
        state.first.empty() == (moments_ < 1) && state.second.empty() == (moments_ < 2);
    moments_at_.assign(moments_ * shard.size(), T{0});
    for (Index which = 0; fits && which < moments_; ++which)
      scatter_moment(shard, which, which == 0 ? state.first : state.second);
    steps = fits ? state.steps : 0;
  }

  /// Whether a step is just weights -= rate * gradient.
  [[nodiscard]] bool is_plain() const { return moments_ == 0 && weight_decay_ == 0 && !penalised_; }

  /// The coefficients of step number `steps` + `ahead`, with the bias correction for Adam.
  [[nodiscard]] Step<T> step(Index ahead, double rate) const {
    const auto shrink = static_cast<T>(1 - rate * weight_decay_);
    if (moments_ < 2)
      return {static_cast<T>(rate), shrink, 0, static_cast<T>(momentum_), static_cast<T>(penalty)};
    const auto number = static_cast<double>(steps + ahead + 1);
    const double root = std::sqrt(1 - std::pow(second_decay, number));
    return {static_cast<T>(rate * root / (1 - std::pow(momentum_, number))), shrink,
            static_cast<T>(1e-8 * root), static_cast<T>(momentum_), static_cast<T>(penalty)};
  }

  /// Updates the weights at `offsets`. `gradient` points to the derivative for the first of them.
  void apply(Step<T> factors, Range offsets, const T* gradient) {
    LODEMILL_KERNEL(descend<T>)
    (factors, moments_, offsets.size(), gradient, moments_at_.data() + moments_ * offsets.begin,
     weights.data() + offsets.begin);
  }

  /// The moments that `apply` will read, for prefetching.
  [[nodiscard]] std::span<const T> state_at(Range offsets) const {
    return std::span{moments_at_}.subspan(moments_ * offsets.begin, moments_ * offsets.size());
  }

  /// Collective.
  [[nodiscard]] OptimizerState state(const Shard<T>& shard, Index epochs) const {
    OptimizerState state{epochs, steps};
    for (Index which = 0; which < moments_; ++which)
      (which == 0 ? state.first : state.second) = gather_moment(shard, which);
    return state;
  }

  /// Writes the weights and moments of the whole network to a checkpoint. Collective.
  void store(const Shard<T>& shard, const PutArray& put) const {
    put(std::array{static_cast<double>(steps)});
    put(shard.gather(weights));
    for (Index which = 0; which < moments_; ++which) put(gather_moment(shard, which));
  }

  void restore(const Shard<T>& shard, const GetArray& get) {
    steps = static_cast<Index>(get().at(0));
    weights = shard.scatter(get());
    for (Index which = 0; which < moments_; ++which) scatter_moment(shard, which, get());
  }

  Buffer<T> weights;
  Index steps = 0;
  double penalty = 0;  ///< The objective has this times half the sum of the squared weights.

 private:
  static constexpr Index panel = panel_width<T>;

  [[nodiscard]] Index offset_of(Index weight, Index which) const {
    return (weight / panel * moments_ + which) * panel + weight % panel;
  }

  [[nodiscard]] std::vector<double> gather_moment(const Shard<T>& shard, Index which) const {
    Buffer<T> values(shard.size());
    for (Index i = 0; i < shard.size(); ++i) values[i] = moments_at_[offset_of(i, which)];
    return shard.gather(values);
  }

  void scatter_moment(const Shard<T>& shard, Index which, std::span<const double> all) {
    const auto values = shard.scatter(all);
    for (Index i = 0; i < shard.size(); ++i) moments_at_[offset_of(i, which)] = values[i];
  }

  double momentum_;
  double weight_decay_;
  bool penalised_;  // Whether the user set a penalty. Only Adam has one by default.
  Index moments_;
  Buffer<T> moments_at_;  // The moments, interleaved by panel rows.
};

}  // namespace lodemill::detail
