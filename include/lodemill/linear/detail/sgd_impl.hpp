#pragma once

#include "lodemill/linear/detail/run.hpp"
#include "lodemill/linear/detail/sgd_training.hpp"

namespace lodemill::detail {

LODEMILL_API Trained<LinearModel, SgdReport> train_method(const Context& context,
                                                          const SgdOptions& options,
                                                          const Policies& /*policies*/,
                                                          const TrainingInput& input,
                                                          const Observer& observer) {
  return train_linear<SgdTraining>(context, options, input, observer);
}

}  // namespace lodemill::detail
