#pragma once

#include <set>
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// A numbering that the user chose is kept, if all have chosen the same.
inline Classes merge_classes(std::span<const Schema> schemas) {
  std::vector<std::string> names;
  for (const auto& schema : schemas) {
    names.insert(names.end(), schema.classes.names.begin(), schema.classes.names.end());
  }
  const auto like_first = [&](const Schema& other) { return other.classes == schemas[0].classes; };
  return std::ranges::all_of(schemas, like_first) ? schemas[0].classes : Classes::named(names);
}

/// Columns are in the first schema's order. Lists of categories that differ give a sorted union.
/// `parts` says in messages what the schemas are of.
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
      std::set<std::string> both(all.begin(), all.end());
      both.insert(categories.begin(), categories.end());
      all.assign(both.begin(), both.end());
    }
  }
  merged.check();
  return merged;
}

}  // namespace lodemill::detail
