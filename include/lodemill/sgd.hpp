#pragma once

#include "lodemill/io/read.hpp"
#include "lodemill/linear/detail/sgd_training.hpp"
#include "lodemill/linear/detail/trainer.hpp"
#include "lodemill/linear/liblinear.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/scores.hpp"

namespace lodemill {

/// Trains logistic regression or a linear SVM by mini-batch stochastic gradient descent, with one
/// worker for each thread of each rank.
///
///     ParallelSgd<> trainer{{.sync = Sync::periodic, .epochs = 5}};
///     LinearModel model = trainer.fit(context, x, y);
///
/// Under `Sync::bulk`, any number of workers gives the same model to rounding. The other modes are
/// defined by that number. A file need not fit in memory. See `detail::Trainer` for `fit` and
/// `train`.
template <class... Policies>
using ParallelSgd = detail::LinearTrainer<detail::SgdTraining, SgdOptions, Policies...>;

}  // namespace lodemill
