#pragma once

#include <concepts>
#include <utility>

#include "lodemill/bp/detail/training.hpp"
#include "lodemill/bp/model.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/io/read.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/training/scores.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

/// Trains a feed-forward network, as a classifier or for real targets.
///
///     Network model = BackPropagation<>{{.hidden = {64, 64}}}.fit(context, x, columns(energy));
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`, in any order. On any grid and threads each
/// step agrees to rounding, and the same run repeats exactly. See `detail::Trainer` for `fit` and
/// `train`.
template <class... Policies>
class BackPropagation : public detail::Trainer<BackPropagation<Policies...>, BpOptions> {
  using Base = detail::Trainer<BackPropagation, BpOptions>;
  using Set =
      detail::PolicySet<boost::mp11::mp_list<LoaderPolicy<>, ParallelPolicy<>>, Policies...>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;
  using Parallel = typename Set::template Chosen<ParallelPolicy>;

  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(Layout<Parallel>, "ParallelPolicy takes Data, Node, Hybrid or a Layout.");

 public:
  BackPropagation() = default;
  explicit BackPropagation(BpOptions options) : Base{std::move(options)} {}

  using Base::fit;
  using Base::train;

  /// Trains on this rank's rows and their real targets: a matrix, `columns(...)` or one array.
  template <std::convertible_to<Features> X, RealTargets Y>
  [[nodiscard]] auto train(const Context& context, const X& x, const Y& y,
                           const Observer& observer = {}) const {
    return this->timed(context, [&] {
      if constexpr (std::convertible_to<Y, Features>) {
        return run(context, Dataset{x, Features{y}}, observer);
      } else {
        return run(context, Dataset{x, columns(y)}, observer);
      }
    });
  }

  template <std::convertible_to<Features> X, RealTargets Y>
  [[nodiscard]] auto fit(const Context& context, const X& x, const Y& y,
                         const Observer& observer = {}) const {
    return train(context, x, y, observer).model;
  }

 private:
  friend Base;

  [[nodiscard]] auto run(const Context& context, Dataset data, const Observer& observer) const {
    return detail::BpTraining{context, this->options(), Parallel::shape, std::move(data), observer}
        .run();
  }

  [[nodiscard]] auto run(const Context& context, File file, const Observer& observer) const {
    const auto& start = this->options().start;
    if (start) detail::require_same_columns(file.options, start->schema());
    const Missing usual = start ? start->schema().missing.value_or(Missing::error) : Missing::error;
    file.options.missing = file.options.missing.value_or(usual);
    return this->read_and_run(
        [&] {
          return start ? read<Loading>(context, file, start->schema())
                       : read<Loading>(context, file);
        },
        [&](Dataset data) {
          data.schema.missing = file.options.missing;
          return run(context, std::move(data), observer);
        });
  }
};

}  // namespace lodemill
