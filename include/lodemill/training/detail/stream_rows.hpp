#pragma once

#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/training/detail/replay_memory.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// The factor that undoes the scaling of the weights by `unify`. Collective.
inline double mean_weight(const Communicator& ranks, const Values& weights) {
  Index count = 0;
  weights.for_each({0, weights.size()},
                   [&](Index /*row*/, double weight) { count += Index{weight > 0}; });
  return exact_sum(ranks, weights.size(), [&](Index row) { return weights[row]; }) /
         static_cast<double>(all_reduce<Sum>(ranks, count));
}

/// Rewrites unified rows in the terms of the `schema` of earlier ones, which gains their new
/// classes. Labels that had no `names` stand for themselves.
inline Dataset conform_to_stream(Dataset data, Schema& schema, bool names) {
  if (data.schema.targets.size() != schema.targets.size())
    fail("the earlier rows had ", schema.targets.size(), " real targets, but these have ",
         data.schema.targets.size());
  if (data.x.sparse() != nullptr) require_width(data.x.width(), schema);
  if (data.schema.classes.size() > 0 && schema.classes.size() == 0)
    fail("the earlier rows had no labels, but these have");
  if (data.rows() > 0 && data.y.empty() && schema.classes.size() > 0)
    fail("the earlier rows had labels, but these have none");
  const Classes own = data.schema.classes;
  if (!names) data.schema.classes = {};
  data = conform(std::move(data), schema);
  Classes& classes = schema.classes = data.schema.classes;
  for (Index i = 0; !names && i < own.size(); ++i) {
    if (classes.find(own.labels[i])) continue;
    const Index place = index_in(classes.labels, own.labels[i]);
    classes.labels.insert(classes.labels.begin() + place, own.labels[i]);
    classes.names.insert(classes.names.begin() + place, own.names[i]);
  }
  classes.check();
  return data;
}

/// Whether the labels are of two classes or more.
inline bool has_two_classes(std::span<const Label> labels) {
  return std::ranges::adjacent_find(labels, std::not_equal_to{}) != labels.end();
}

}  // namespace lodemill::detail
