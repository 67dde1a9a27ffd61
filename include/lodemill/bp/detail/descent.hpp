#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "lodemill/bp/detail/activations.hpp"
#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/io/detail/checkpoint_file.hpp"

namespace lodemill::detail {

/// How many arrays an optimiser keeps beside the weights.
inline Index moment_count(const BpOptions& options) {
  return options.optimizer == Optimizer::adam ? 2 : options.momentum > 0 ? 1 : 0;
}

/// A rank's weights, and the optimiser that moves them.
template <class T>
class Descent {
 public:
  /// The factors of one step.
  struct Step {
    T rate;
    T shrink;
    T epsilon;
  };

  /// `state` is used if it is that of the same optimiser.
  Descent(const Shard<T>& shard, const BpOptions& options, Buffer<T> start,
          const OptimizerState& state)
      : weights{std::move(start)},
        momentum_{options.momentum},
        weight_decay_{options.weight_decay},
        moments_{moment_count(options)} {
    const bool fits =
        state.first.empty() == (moments_ < 1) && state.second.empty() == (moments_ < 2);
    moments_at_.assign(moments_ * shard.size(), T{0});
    for (Index which = 0; fits && which < moments_; ++which)
      scatter_moment(shard, which, which == 0 ? state.first : state.second);
    steps = fits ? state.steps : 0;
  }

  /// Whether a step only takes the rate times the gradient from the weights.
  [[nodiscard]] bool is_plain() const { return moments_ == 0 && weight_decay_ == 0; }

  /// The factors of the step that follows `ahead` more than `steps`.
  [[nodiscard]] Step step(Index ahead, double rate) const {
    const auto shrink = static_cast<T>(1 - rate * weight_decay_);
    if (moments_ < 2) return {static_cast<T>(rate), shrink, 0};
    const auto number = static_cast<double>(steps + ahead + 1);
    const double root = std::sqrt(1 - std::pow(second_decay, number));
    return {static_cast<T>(rate * root / (1 - std::pow(momentum_, number))), shrink,
            static_cast<T>(1e-8 * root)};
  }

  /// Moves the weights in `places`, whose slopes start at `gradient`.
  [[gnu::noinline, gnu::flatten]] void apply(Step factors, Range places, T* gradient) {
    using Lanes = Eigen::Map<Eigen::Array<T, panel, 1>>;
    const auto momentum = static_cast<T>(momentum_);
    // An idle weight's moments would decay to subnormal numbers, which are slow. Tiny terms stop
    // that.
    constexpr auto tiny = static_cast<T>(1e-20);
    constexpr auto decay = static_cast<T>(second_decay);
    const Index moments = moments_;
    T* const all = weights.data();
    T* const state = moments_at_.data();
    for (Index place = places.begin; place < places.end; place += panel) {
      Lanes own{all + place};
      const Lanes slopes{gradient + (place - places.begin)};
      Lanes first{state + moments * place};
      if (moments == 0) {
        own = own * factors.shrink - factors.rate * slopes;
      } else if (moments == 1) {
        first = momentum * first + (slopes + tiny);
        own = own * factors.shrink - factors.rate * first;
      } else {
        Lanes second{first.data() + panel};
        first = momentum * first + ((1 - momentum) * slopes + tiny);
        second = decay * second +
                 (static_cast<T>(1 - second_decay) * slopes.square() + static_cast<T>(1e-30));
        own = own * factors.shrink - factors.rate * first / (second.sqrt() + factors.epsilon);
      }
    }
  }

  /// What `apply` will need of the optimiser's state.
  [[nodiscard]] std::span<const T> state_at(Range places) const {
    return std::span{moments_at_}.subspan(moments_ * places.begin, moments_ * places.size());
  }

  /// Collective.
  [[nodiscard]] OptimizerState state(const Shard<T>& shard, Index epochs) const {
    OptimizerState state{epochs, steps};
    for (Index which = 0; which < moments_; ++which)
      (which == 0 ? state.first : state.second) = gather_moment(shard, which);
    return state;
  }

  /// The weights and the state of the whole network, for a checkpoint. Collective.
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

 private:
  static constexpr double second_decay = 0.999;

  static constexpr Index panel = panel_width<T>;

  [[nodiscard]] Index place_of(Index weight, Index which) const {
    return (weight / panel * moments_ + which) * panel + weight % panel;
  }

  [[nodiscard]] std::vector<double> gather_moment(const Shard<T>& shard, Index which) const {
    Buffer<T> values(shard.size());
    for (Index i = 0; i < shard.size(); ++i) values[i] = moments_at_[place_of(i, which)];
    return shard.gather(values);
  }

  void scatter_moment(const Shard<T>& shard, Index which, std::span<const double> all) {
    const auto values = shard.scatter(all);
    for (Index i = 0; i < shard.size(); ++i) moments_at_[place_of(i, which)] = values[i];
  }

  double momentum_;
  double weight_decay_;
  Index moments_;
  Buffer<T> moments_at_;  // For each row of a panel, its moments in turn.
};

}  // namespace lodemill::detail
