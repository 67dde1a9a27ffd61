#pragma once

#include "lodemill/io/read.hpp"
#include "lodemill/linear/detail/svm_training.hpp"
#include "lodemill/linear/detail/trainer.hpp"
#include "lodemill/linear/liblinear.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/svm_options.hpp"
#include "lodemill/training/scores.hpp"

namespace lodemill {

/// Trains a linear SVM on many small random subsamples, and averages them. Where that would not be
/// as good as the exact solution, it goes on to that.
///
///     AveragedSvm<LoaderPolicy<Indexed>> trainer{{.c = 0.5}};
///     LinearModel model = trainer.fit(context, "huge.libsvm");
///
/// A file need not fit in memory: a rank holds 10 bytes a row, and one subsample a thread. Neither
/// the loader nor the number of ranks or threads changes a bit of the model. See `detail::Trainer`
/// for `fit` and `train`.
template <class... Policies>
using AveragedSvm = detail::LinearTrainer<detail::SvmTraining, SvmOptions, Policies...>;

}  // namespace lodemill
