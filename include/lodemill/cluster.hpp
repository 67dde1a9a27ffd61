#pragma once

#include "lodemill/cluster/matching.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/cluster/write_catalogue.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

namespace detail {

struct ClusterMethod : MethodTraits<ClusterOptions, ClusterModel, ClusterReport> {
  using TableValue = double;
  static constexpr bool divides_model = false;
  static constexpr bool needs_labels = false;
};

LODEMILL_API Trained<ClusterModel, ClusterReport> train_method(const Context& context,
                                                               const ClusterOptions& options,
                                                               const Policies& policies,
                                                               const TrainingInput& input,
                                                               const Observer& observer);
LODEMILL_API Trained<Density, DensityReport> estimate_density(const Context& context,
                                                              const ClusterOptions& options,
                                                              const Policies& policies,
                                                              const Features& x);

}  // namespace detail

/// Finds clusters of any shape, and noise, from a density on a sparse grid and the graph of the
/// nearest neighbours.
///
///     auto [model, report] = SparseGridClustering<>{}.train(context, columns(px, py, pz));
///     report.labels;  // of this rank's rows
///
/// It takes a `TablePolicy` and a `LoaderPolicy`. The labels and the model are bit-identical for
/// any policies, ranks and threads. A file has no label column unless its options name one.
template <class... Policies>
class SparseGridClustering : public Trainer<detail::ClusterMethod, Policies...> {
 public:
  SparseGridClustering() : SparseGridClustering{ClusterOptions{}} {}
  explicit SparseGridClustering(ClusterOptions options)
      : SparseGridClustering::Trainer{std::move(options)} {}

  /// Estimates the density of all ranks' rows, without clustering them. Collective.
  [[nodiscard]] Trained<Density, DensityReport> estimate_density(const Context& context,
                                                                 const Features& x) const {
    return detail::estimate_density(context, this->options(), this->policies(), x);
  }
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/training_impl.hpp"
#endif
