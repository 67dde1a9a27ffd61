#pragma once

#include "lodemill/core/detail/json.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/merge_schemas.hpp"
#include "lodemill/data/detail/row_filter.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/training/detail/row_weights.hpp"

namespace lodemill::detail {

/// The classes of labels that have no names: each is named by its number.
inline Classes classes_of(std::span<const Label> labels) {
  Classes classes;
  auto& seen = classes.labels;
  for (const Label label : labels) {
    if (seen.size() == 2 && static_cast<bool>(int{label == seen[0]} | int{label == seen[1]}))
      continue;
    const auto place = std::ranges::lower_bound(seen, label);
    if (label == no_label) continue;
    if (place != seen.end() && *place == label) continue;
    if (std::ssize(seen) == max_classes) fail("there are over ", max_classes, " classes");
    seen.insert(place, label);
  }
  for (const Label label : seen) classes.names.push_back(concat(label));
  return classes;
}

/// Checks each rank's rows, leaves out those without a label if the method `needs_labels` and
/// `missing` allows it, or with a weight of 0, and puts the rest in the terms of one schema. Ranks
/// without rows do not affect the schema. Throws if no rank has rows. Collective.
inline Dataset unify(const Communicator& ranks, Dataset data, bool needs_labels = true) {
  data.check();
  const auto labelled = needs_labels ? RowFilter::labelled(data) : RowFilter{};
  data = labelled(std::move(data), ranks.storage());
  data = with_unit_mean_weights(ranks, std::move(data));
  if (data.schema.classes.names.empty()) data.schema.classes = classes_of(data.y);
  if (data.schema.fields.empty()) data.schema.fields = data.schema.usual_fields();
  if (all_reduce<Sum>(ranks, data.rows()) == 0) fail("there are no rows to train on");
  if (ranks.size() == 1) return data;

  const Json own = encode(data.schema);
  const std::string text = packed(own);
  auto first = text;
  broadcast(ranks, first);
  if (!any_of(ranks, first != text)) return data;

  std::vector<Schema> schemas;
  for (const auto& json : all_gather_json(ranks, data.rows() > 0 ? own : Json{})) {
    if (!json.is_null()) schemas.push_back(decode<Schema>(json));
  }
  const Schema schema = merge_schemas(schemas, "ranks");
  if (data.rows() == 0) {
    data.x = schema.sparse ? Features{SparseRows{}, schema.width}
                           : Features{std::vector<Values>(schema.width)};
    data.targets = Features{std::vector<Values>(schema.targets.size())};
  } else {
    data = conform(std::move(data), schema);
  }
  data.schema = schema;
  return data;
}

}  // namespace lodemill::detail
