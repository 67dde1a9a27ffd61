#pragma once

#include <set>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

LODEMILL_API bool is_utf8(std::string_view text) {
  try {
    return !Json(text).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

inline void check_names(const std::vector<std::string>& names, std::string_view kind) {
  std::set<std::string_view> seen;
  for (const auto& name : names) {
    if (!is_utf8(name)) fail("the names of the ", kind, " must be UTF-8");
    if (!seen.insert(name).second) fail("two ", kind, " are named ", quote(name));
  }
}

}  // namespace lodemill::detail

namespace lodemill {

LODEMILL_API void Schema::check() const {
  if (width < 0 || width > max_width) detail::fail("the limit is ", max_width, " features");
  if (!columns.empty() && std::ssize(columns) != width) {
    detail::fail("the schema names ", columns.size(), " columns, but the data has ", width);
  }
  classes.check();
  detail::check_names(classes.names, "classes");
  detail::check_names(fields, "columns");
  detail::check_names({label}, "labels");
  detail::check_names(targets, "targets");
  for (const auto& column : columns) {
    detail::check_names(column.categories, "categories of " + detail::quote(column.name));
    if (std::ssize(column.categories) > max_categories) {
      detail::fail("column ", detail::quote(column.name), " has over ", max_categories,
                   " categories");
    }
  }
  detail::check_names(column_names(), "columns");
}

}  // namespace lodemill
