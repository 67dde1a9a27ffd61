#pragma once

#include "lodemill/linear/liblinear.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/trainer.hpp"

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
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/linear/detail/sgd_impl.hpp"
#endif
