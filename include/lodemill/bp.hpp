#pragma once

#include "lodemill/bp/options.hpp"
#include "lodemill/training/measure_machine.hpp"
#include "lodemill/training/online.hpp"

namespace lodemill {

namespace detail {

struct BpMethod : MethodTraits<BpOptions, Network, BpReport> {
  static constexpr bool takes_targets = true;
};

LODEMILL_API Trained<Network, BpReport> train_method(const Context& context,
                                                     const BpOptions& options,
                                                     const Policies& policies,
                                                     const TrainingInput& input,
                                                     const Observer& observer);

LODEMILL_API std::unique_ptr<OnlineState<Network>> start_online(const Context& context,
                                                                const BpOptions& options,
                                                                const Policies& policies,
                                                                const OnlineOptions& online);

}  // namespace detail

/// Trains a feed-forward network, as a classifier or for real targets.
///
///     Network model = BackPropagation<>{{.hidden = {64, 64}}}.fit(context, x, columns(energy));
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`, in any order. Steps agree up to rounding for
/// any process grid and thread count, and are bit-identical for the same ones.
template <class... Policies>
class BackPropagation : public Trainer<detail::BpMethod, Policies...> {
 public:
  BackPropagation() : BackPropagation{BpOptions{}} {}
  explicit BackPropagation(BpOptions options) : BackPropagation::Trainer{std::move(options)} {}

  /// A learner for rows that arrive during a run. A step is one `batch`, by default of 128 rows.
  /// Collective.
  [[nodiscard]] Online<detail::BpMethod> online(const Context& context,
                                                const OnlineOptions& online = {}) const {
    return Online<detail::BpMethod>{
        detail::start_online(context, this->options(), this->policies(), online)};
  }
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/bp/detail/online_impl.hpp"
#include "lodemill/bp/detail/training_impl.hpp"
#include "lodemill/core/eigen.hpp"
#endif
