#pragma once

#include "lodemill/som/combine.hpp"
#include "lodemill/som/export.hpp"
#include "lodemill/som/options.hpp"
#include "lodemill/training/measure_machine.hpp"
#include "lodemill/training/online.hpp"

namespace lodemill {

namespace detail {

struct SomMethod : MethodTraits<SomOptions, SomModel, SomReport> {
  static constexpr bool needs_labels = false;
};

LODEMILL_API Trained<SomModel, SomReport> train_method(const Context& context,
                                                       const SomOptions& options,
                                                       const Policies& policies,
                                                       const TrainingInput& input,
                                                       const Observer& observer);

LODEMILL_API std::unique_ptr<OnlineState<SomModel>> start_online(const Context& context,
                                                                 const SomOptions& options,
                                                                 const Policies& policies,
                                                                 const OnlineOptions& online);

}  // namespace detail

/// Trains Kohonen's self-organising map (SOM), in batches or online.
///
///     auto [model, report] = SelfOrganizingMap<>{{.map = MapSize{20, 20}}}.train(context, x);
///     report.units;  // the best matching unit of each of this rank's rows
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`. The model is bit-identical for any policies,
/// ranks, threads and `assignment`. Labels only annotate the units, and are read from a file only
/// if its options name a label column.
template <class... Policies>
class SelfOrganizingMap : public Trainer<detail::SomMethod, Policies...> {
 public:
  SelfOrganizingMap() : SelfOrganizingMap{SomOptions{}} {}
  explicit SelfOrganizingMap(SomOptions options) : SelfOrganizingMap::Trainer{std::move(options)} {}

  /// A learner for rows that arrive during a run. A step is an epoch over 20 rows a unit.
  /// Collective.
  [[nodiscard]] Online<detail::SomMethod> online(const Context& context,
                                                 const OnlineOptions& online = {}) const {
    return Online<detail::SomMethod>{
        detail::start_online(context, this->options(), this->policies(), online)};
  }
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/som/detail/online_impl.hpp"
#include "lodemill/som/detail/training_impl.hpp"
#endif
