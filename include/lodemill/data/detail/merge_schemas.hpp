#pragma once

#include <map>
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// The union of the schemas' classes. Their labels are kept if all schemas have the same classes.
inline Classes merge_classes(std::span<const Schema> schemas) {
  std::vector<std::string> names;
  for (const auto& schema : schemas) {
    names.insert(names.end(), schema.classes.names.begin(), schema.classes.names.end());
  }
  const auto like_first = [&](const Schema& other) { return other.classes == schemas[0].classes; };
  return std::ranges::all_of(schemas, like_first) ? schemas[0].classes : Classes::named(names);
}

/// One schema that covers all `schemas`, with the columns in the first one's order. Lists of
/// categories that differ give a sorted union. `parts` names their sources in messages.
inline Schema merge_schemas(std::span<const Schema> schemas, std::string_view parts) {
  Schema merged = schemas.front();
  merged.classes = merge_classes(schemas);
  std::map<std::string, Column*> columns;
  for (auto& column : merged.columns) columns[column.name] = &column;
  for (const auto& other : schemas) {
    if (other.sparse != merged.sparse)
      fail("some ", parts, " have sparse rows, and others dense ones");
    if (other.columns.empty() != merged.columns.empty()) {
      fail("some ", parts, " have named their columns, and others have not");
    }
    if (other.width != merged.width && !merged.sparse) {
      fail("some ", parts, " have ", merged.width, " features, and others ", other.width);
    }
    if (other.targets != merged.targets) fail("the ", parts, " have different targets");
    merged.width = std::max(merged.width, other.width);
    for (const auto& [name, categories] : other.columns) {
      const auto found = columns.find(name);
      if (found == columns.end()) fail("only some ", parts, " have a column ", quote(name));
      auto& all = found->second->categories;
      if (all.empty()) all = categories;
      if (categories.empty() || categories == all) continue;
      all.insert(all.end(), categories.begin(), categories.end());
      sort_unique(all);
    }
  }
  merged.check();
  return merged;
}

}  // namespace lodemill::detail
