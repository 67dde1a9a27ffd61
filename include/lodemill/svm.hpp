#pragma once

#include "lodemill/linear/liblinear.hpp"
#include "lodemill/linear/svm_options.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

namespace detail {

struct SvmMethod : MethodTraits<SvmOptions, LinearModel, SvmReport> {
  static constexpr bool divides_model = false;
  static constexpr bool streams_rows = true;
};

LODEMILL_API Trained<LinearModel, SvmReport> train_method(const Context& context,
                                                          const SvmOptions& options,
                                                          const Policies& policies,
                                                          const TrainingInput& input,
                                                          const Observer& observer);

}  // namespace detail

/// Trains a linear SVM by averaging the solutions of many small random subsamples. If the average
/// may be worse than the exact solution, Newton's method refines it on all rows.
///
///     AveragedSvm<LoaderPolicy<Indexed>> trainer{{.c = 0.5}};
///     LinearModel model = trainer.fit(context, "huge.libsvm");  // or fit(context, x, y)
///
/// A file need not fit in memory: a rank holds 10 bytes per row, and one subsample per thread. The
/// model is bit-identical for all loaders and numbers of ranks and threads.
template <class... Policies>
class AveragedSvm : public Trainer<detail::SvmMethod, Policies...> {
 public:
  AveragedSvm() : AveragedSvm{SvmOptions{}} {}
  explicit AveragedSvm(SvmOptions options) : AveragedSvm::Trainer{std::move(options)} {}
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/linear/detail/svm_impl.hpp"
#endif
