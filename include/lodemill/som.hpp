#pragma once

#include <concepts>
#include <utility>

#include "lodemill/io/read.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/som/detail/training.hpp"
#include "lodemill/som/export.hpp"
#include "lodemill/som/model.hpp"
#include "lodemill/som/options.hpp"
#include "lodemill/training/scores.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

/// Trains Kohonen's self-organising map, in batches or online.
///
///     auto [model, report] = SelfOrganizingMap<>{{.map = MapSize{20, 20}}}.train(context, x);
///     report.units;  // of this rank's rows
///
/// It takes a `LoaderPolicy` and a `ParallelPolicy`. Neither, nor the ranks, the threads or the
/// assignment, changes a bit of the model. Labels only annotate the units, and a file has none
/// unless its options name them. See `detail::Trainer` for `fit` and `train`.
template <class... Policies>
class SelfOrganizingMap
    : public detail::UnlabelledTrainer<SelfOrganizingMap<Policies...>, SomOptions> {
  using Base = detail::UnlabelledTrainer<SelfOrganizingMap, SomOptions>;
  using Set =
      detail::PolicySet<boost::mp11::mp_list<LoaderPolicy<>, ParallelPolicy<>>, Policies...>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;
  using Parallel = typename Set::template Chosen<ParallelPolicy>;

  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(Layout<Parallel>, "ParallelPolicy takes Data, Node, Hybrid or a Layout.");

 public:
  SelfOrganizingMap() = default;
  explicit SelfOrganizingMap(SomOptions options) : Base{std::move(options)} {}

 private:
  friend detail::Trainer<SelfOrganizingMap, SomOptions>;

  [[nodiscard]] auto run(const Context& context, Dataset data, const Observer& observer) const {
    return detail::SomTraining{context, this->options(), Parallel::shape, std::move(data), observer}
        .run();
  }

  [[nodiscard]] auto run(const Context& context, File file, const Observer& observer) const {
    file.options.labelled = file.options.label.given();
    return this->read_and_run(
        [&] { return read<Loading>(context, file); },
        [&](Dataset data) { return run(context, std::move(data), observer); });
  }
};

}  // namespace lodemill
