#pragma once

#include <concepts>
#include <utility>

#include "lodemill/cluster/detail/training.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/cluster/options.hpp"
#include "lodemill/io/read.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/training/scores.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

/// Finds clusters of any shape, and noise, from a density on a sparse grid and the graph of the
/// nearest neighbours.
///
///     auto [model, report] = SparseGridClustering<>{}.train(context, columns(px, py, pz));
///     report.labels;  // of this rank's rows
///
/// It takes a `TablePolicy` and a `LoaderPolicy`. Neither, nor the number of ranks or threads,
/// changes a bit of the labels or the model. A file has no label column unless its options name
/// one. See `detail::Trainer` for `fit` and `train`.
template <class... Policies>
class SparseGridClustering
    : public detail::UnlabelledTrainer<SparseGridClustering<Policies...>, ClusterOptions> {
  using Base = detail::UnlabelledTrainer<SparseGridClustering, ClusterOptions>;
  using Set =
      detail::PolicySet<boost::mp11::mp_list<TablePolicy<>, LoaderPolicy<>, ParallelPolicy<Data>>,
                        Policies...>;
  using Table = typename Set::template Chosen<TablePolicy>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;

  static_assert(TablePlacement<Table>,
                "TablePolicy takes Replicated, Distributed or a TablePlacement.");
  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(std::same_as<typename Set::template Chosen<ParallelPolicy>, Data>,
                "The clustering divides only its points, so its only ParallelPolicy is Data.");

 public:
  SparseGridClustering() = default;
  explicit SparseGridClustering(ClusterOptions options) : Base{std::move(options)} {}

  /// Only the density of all ranks' rows, and its report. Collective.
  template <std::convertible_to<Features> X>
  [[nodiscard]] auto estimate_density(const Context& context, const X& x) const {
    return this->timed(context, [&] {
      return detail::ClusterTraining{context, this->options(), detail::PointTable::of<Table>(),
                                     Dataset{x}}
          .estimate_density();
    });
  }

 private:
  friend detail::Trainer<SparseGridClustering, ClusterOptions>;

  [[nodiscard]] auto run(const Context& context, Dataset data, const Observer& observer) const {
    return detail::ClusterTraining{context, this->options(), detail::PointTable::of<Table>(),
                                   std::move(data)}
        .cluster(observer);
  }

  [[nodiscard]] auto run(const Context& context, File file, const Observer& observer) const {
    file.options.labelled = file.options.label.given();
    file.options.missing = file.options.missing.value_or(Missing::error);
    return this->read_and_run(
        [&] { return read<Loading>(context, file); },
        [&](Dataset data) { return run(context, std::move(data), observer); });
  }
};

}  // namespace lodemill
