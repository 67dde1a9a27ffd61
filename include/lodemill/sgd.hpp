#pragma once

#include "lodemill/linear/liblinear.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/online.hpp"

namespace lodemill {

namespace detail {

struct SgdMethod : MethodTraits<SgdOptions, LinearModel, SgdReport> {
  static constexpr bool divides_model = false;
  static constexpr bool streams_rows = true;
};

LODEMILL_API Trained<LinearModel, SgdReport> train_method(const Context& context,
                                                          const SgdOptions& options,
                                                          const Policies& policies,
                                                          const TrainingInput& input,
                                                          const Observer& observer);

LODEMILL_API std::unique_ptr<OnlineState<LinearModel>> start_online(const Context& context,
                                                                    const SgdOptions& options,
                                                                    const Policies& policies,
                                                                    const OnlineOptions& online);

}  // namespace detail

/// Trains logistic regression or a linear SVM by mini-batch stochastic gradient descent, with one
/// worker for each thread of each rank.
///
///     ParallelSgd<> trainer{{.sync = Sync::periodic, .epochs = 5}};
///     LinearModel model = trainer.fit(context, x, y);  // or fit(context, "huge.libsvm")
///
/// Under `Sync::bulk`, any number of workers gives the same model up to rounding. In the other
/// modes the model depends on that number. A file need not fit in memory.
template <class... Policies>
class ParallelSgd : public Trainer<detail::SgdMethod, Policies...> {
 public:
  ParallelSgd() : ParallelSgd{SgdOptions{}} {}
  explicit ParallelSgd(SgdOptions options) : ParallelSgd::Trainer{std::move(options)} {}

  /// A learner for rows that arrive during a run. A step is one `batch`. Collective.
  [[nodiscard]] Online<detail::SgdMethod> online(const Context& context,
                                                 const OnlineOptions& online = {}) const {
    return Online<detail::SgdMethod>{
        detail::start_online(context, this->options(), this->policies(), online)};
  }
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/linear/detail/online_impl.hpp"
#include "lodemill/linear/detail/sgd_impl.hpp"
#endif
