#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/detail/value_checks.hpp"

namespace lodemill {
namespace detail {

inline bool all_missing(const Values& values) {
  for (Index row = 0; row < values.size(); ++row) {
    if (!std::isnan(values[row])) return false;
  }
  return true;
}

/// Whether a column's categories are only TRUE and FALSE.
inline bool is_boolean(const Column& column) {
  return !column.categories.empty() &&
         std::ranges::all_of(column.categories,
                             [](const std::string& name) { return truth_value(name).has_value(); });
}

/// The values of column `from`, with its categories numbered as in `to`.
inline Values recode(const Values& values, const Column& from, const Column& to,
                     std::vector<std::string>& warnings) {
  if (from.categories == to.categories || all_missing(values)) return values;
  const bool boolean = to.categories.empty() && is_boolean(from);
  if (!boolean && (from.categories.empty() || to.categories.empty())) {
    fail("column ", quote(to.name), " holds numbers in one data set and categories in another; ",
         "name it in the `categorical` option wherever it is read");
  }
  NameMatcher match{to.categories};
  std::vector<double> code_of;
  for (const auto& name : from.categories) {
    const std::optional<double> code =
        boolean ? truth_value(name) : std::optional<double>{match(name)};
    code_of.push_back(code.value_or(missing_value));
  }
  if (const auto unseen =
          std::ranges::find_if(code_of, [](double code) { return std::isnan(code); });
      unseen != code_of.end()) {
    warnings.push_back(concat("column ", quote(to.name),
                              " has categories that training did not see, such as ",
                              quote(from.categories[unseen - code_of.begin()])));
  }
  Buffer<double> recoded(values.size());
  for (Index row = 0; row < values.size(); ++row) {
    const bool known = is_category(values[row], std::ssize(code_of));
    recoded[row] = known ? code_of[static_cast<Index>(values[row])] : missing_value;
  }
  return recoded;
}

/// The label in `to` of each class of `from`. Classes that `to` lacks are added to it.
inline std::vector<Label> match_classes(const Classes& from, Classes& to) {
  const bool by_value = to == Classes::named(to.names) && !to.names.empty() &&
                        Classes::integer_value(to.names.back()) == to.labels.back();
  NameMatcher match{to.names};
  std::map<Label, std::string> all;
  for (Index i = 0; i < to.size(); ++i) all.emplace(to.labels[i], to.names[i]);
  std::vector<Label> labels;
  for (const auto& name : from.names) {
    if (const auto place = match(name)) {
      labels.push_back(to.labels[*place]);
      continue;
    }
    Label label = by_value ? Classes::integer_value(name).value_or(0) : std::ssize(all);
    while (!all.try_emplace(label, name).second) ++label;
    labels.push_back(label);
  }
  to = {};
  for (auto& [label, name] : all) {
    to.labels.push_back(label);
    to.names.push_back(std::move(name));
  }
  return labels;
}

/// As `features_of`, but adds a warning for each column with categories that `schema` lacks.
inline Features conform_features(const Dataset& data, const Schema& schema,
                                 std::vector<std::string>& warnings) {
  const auto& own = data.schema.columns;
  if (own == schema.columns || own.empty() || schema.columns.empty()) {
    require_width(data.x, schema);
    return data.x;
  }
  const MaskedTraps masked;
  data.check();
  if (data.x.sparse() != nullptr) fail("sparse rows cannot be matched by column name");
  std::map<std::string, Index> places;
  for (const auto& name : respelled(data.schema.column_names(), schema.column_names()))
    places.emplace(name, places.size());
  std::vector<Values> columns;
  for (const auto& column : schema.columns) {
    const auto found = places.find(column.name);
    if (found == places.end()) fail("the data has no column ", quote(column.name));
    columns.push_back(recode(data.x.column(found->second), own[found->second], column, warnings));
  }
  return Features{std::move(columns)};
}

LODEMILL_API Dataset with_numbers_only(Dataset data, std::string_view method) {
  Schema schema = data.schema;
  for (Column& column : schema.columns) {
    if (is_boolean(column)) column.categories.clear();
    if (!column.categories.empty()) {
      fail("column ", quote(column.name), " holds categories, but ", method,
           " needs numbers; name it in the `label` or the `ignore` option");
    }
  }
  data.x = features_of(data, schema);
  data.schema = std::move(schema);
  return data;
}

}  // namespace detail

LODEMILL_API Features features_of(const Dataset& data, const Schema& schema) {
  std::vector<std::string> warnings;
  return schema.sparse && schema.columns.empty() ? data.x
                                                 : detail::conform_features(data, schema, warnings);
}

LODEMILL_API Dataset conform(Dataset data, const Schema& schema) {
  data.x = detail::conform_features(data, schema, data.warnings);
  const Classes own = std::exchange(data.schema, schema).classes;
  data.schema.width = data.x.width();
  if (own.names.empty() || own == schema.classes) return data;
  const auto labels = detail::match_classes(own, data.schema.classes);
  for (Label& label : data.y) {
    if (label != no_label) label = labels[own.index(label)];
  }
  return data;
}

}  // namespace lodemill
