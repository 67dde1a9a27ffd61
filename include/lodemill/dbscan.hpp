#pragma once

#include "lodemill/cluster/dbscan_options.hpp"
#include "lodemill/cluster/matching.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/cluster/write_catalogue.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill {

namespace detail {

struct DbscanMethod : MethodTraits<DbscanOptions, ClusterModel, DbscanReport> {
  using TableValue = bool;
  static constexpr bool divides_model = false;
  static constexpr bool needs_labels = false;
};

LODEMILL_API Trained<ClusterModel, DbscanReport> train_method(const Context& context,
                                                              const DbscanOptions& options,
                                                              const Policies& policies,
                                                              const TrainingInput& input,
                                                              const Observer& observer);

}  // namespace detail

/// Exact DBSCAN, or friends-of-friends with `min_points` 1, also in a periodic box.
///
///     auto [model, report] = Dbscan<>{{.radius = 0.2, .min_points = 1}}.train(context, position);
///     report.labels;  // of this rank's rows
///
/// It takes a `TablePolicy` and a `LoaderPolicy`. The labels, the catalogue and the model are
/// bit-identical for any policies, ranks and threads.
template <class... Policies>
class Dbscan : public Trainer<detail::DbscanMethod, Policies...> {
 public:
  explicit Dbscan(DbscanOptions options) : Dbscan::Trainer{std::move(options)} {}
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/dbscan_impl.hpp"
#endif
