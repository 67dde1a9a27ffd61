#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "lodemill/bp/activations.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/bp/shard.hpp"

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
      : weights{std::move(start)}, options_{options}, moments_{moment_count(options)} {
    const bool fits =
        state.first.empty() == (moments_ < 1) && state.second.empty() == (moments_ < 2);
    const auto load = [&](const std::vector<double>& values) {
      return fits ? shard.scatter(values) : Buffer<T>(shard.size(), T{0});
    };
    if (moments_ >= 1) first_ = load(state.first);
    if (moments_ >= 2) second_ = load(state.second);
    steps = fits ? state.steps : 0;
  }

  /// Whether a step only takes the rate times the gradient from the weights.
  [[nodiscard]] bool is_plain() const { return moments_ == 0 && options_.weight_decay == 0; }

  /// The factors of the step that follows `ahead` more than `steps`.
  [[nodiscard]] Step step(Index ahead, double rate) const {
    const auto shrink = static_cast<T>(1 - rate * options_.weight_decay);
    if (moments_ < 2) return {static_cast<T>(rate), shrink, 0};
    const auto number = static_cast<double>(steps + ahead + 1);
    const double root = std::sqrt(1 - std::pow(second_decay, number));
    return {static_cast<T>(rate * root / (1 - std::pow(options_.momentum, number))), shrink,
            static_cast<T>(1e-8 * root)};
  }

  /// Moves the weights in `places`, whose slopes start at `gradient`.
  [[gnu::noinline]] void apply(Step factors, Range places, T* gradient) {
    const auto view = [&](Buffer<T>& values) {
      return ArrayView<T>{values.data() + places.begin, places.size()};
    };
    const ArrayView<T> slopes{gradient, places.size()};
    const auto momentum = static_cast<T>(options_.momentum);
    // An idle weight's moments would decay to subnormal numbers, which are slow. Tiny terms keep
    // them clear.
    constexpr auto tiny = static_cast<T>(1e-20);
    auto own = view(weights);
    if (moments_ == 0) {
      own = own * factors.shrink - factors.rate * slopes;
    } else if (moments_ == 1) {
      view(first_) = momentum * view(first_) + (slopes + tiny);
      own = own * factors.shrink - factors.rate * view(first_);
    } else {
      view(first_) = momentum * view(first_) + ((1 - momentum) * slopes + tiny);
      view(second_) = static_cast<T>(second_decay) * view(second_) +
                      (static_cast<T>(1 - second_decay) * slopes.square() + static_cast<T>(1e-30));
      own = own * factors.shrink -
            factors.rate * view(first_) / (view(second_).sqrt() + factors.epsilon);
    }
  }

  /// Collective.
  [[nodiscard]] OptimizerState state(const Shard<T>& shard, Index epochs) const {
    return {epochs, steps, moments_ >= 1 ? shard.gather(first_) : std::vector<double>{},
            moments_ >= 2 ? shard.gather(second_) : std::vector<double>{}};
  }

  /// Takes over the weights and the state of a copy.
  void restore(Descent&& other) {
    weights = std::move(other.weights);
    first_ = std::move(other.first_);
    second_ = std::move(other.second_);
    steps = other.steps;
  }

  Buffer<T> weights;
  Index steps = 0;

 private:
  static constexpr double second_decay = 0.999;

  const BpOptions& options_;
  Index moments_;
  Buffer<T> first_;
  Buffer<T> second_;
};

}  // namespace lodemill::detail
