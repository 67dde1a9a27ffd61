#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/data/dataset.hpp"

namespace lodemill {

inline constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

namespace detail {

inline constexpr std::string_view missing_value_refused =
    "the value is missing, and this method cannot use that; set the `missing` option to drop or "
    "mean";

/// Whether `value` is a place in a list of `count` categories.
inline bool is_category(double value, Index count) {
  return value >= 0 && value < static_cast<double>(count) && std::trunc(value) == value;
}

inline std::string cell_name(int rank, Index row, const Schema& schema, Index feature) {
  return concat("row ", row, " of rank ", rank, ", column ", quote(schema.name(feature)), ": ");
}

/// Refuses a value in memory that is neither missing nor usable.
[[noreturn]] inline void refuse_value(int rank, Index row, const Schema& schema, Index feature,
                                      double value) {
  fail(cell_name(rank, row, schema, feature), value,
       schema.categorical(feature) ? " is not the number of a category"
                                   : " is not finite; NaN marks a missing value");
}

inline bool all_missing(const Values& values) {
  for (Index row = 0; row < values.size(); ++row) {
    if (!std::isnan(values[row])) return false;
  }
  return true;
}

/// Whether a column's categories are only TRUE and FALSE.
inline bool holds_truths(const Column& column) {
  return !column.categories.empty() &&
         std::ranges::all_of(column.categories,
                             [](const std::string& name) { return truth_value(name).has_value(); });
}

/// The values of column `from`, with its categories numbered as in `to`.
inline Values recode(const Values& values, const Column& from, const Column& to,
                     std::vector<std::string>& warnings) {
  if (from.categories == to.categories || all_missing(values)) return values;
  const bool truths = to.categories.empty() && holds_truths(from);
  if (!truths && (from.categories.empty() || to.categories.empty())) {
    fail("column ", quote(to.name), " holds numbers in one data set and categories in another; ",
         "name it in the `categorical` option wherever it is read");
  }
  NameMatcher match{to.categories};
  std::vector<double> code_of;
  for (const auto& name : from.categories) {
    const std::optional<double> code =
        truths ? truth_value(name) : std::optional<double>{match(name)};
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

inline void require_width(Index width, const Schema& schema) {
  if (width != schema.width) {
    fail("the rows have ", width, " features, where ", schema.width, " are expected");
  }
}

/// Throws unless features known by position can stand for those of `schema`.
inline void require_width(const Features& x, const Schema& schema) {
  x.check();
  if (x.sparse() == nullptr && x.rows() > 0) require_width(x.width(), schema);
}

/// The label in `to` of each class of `from`. Classes that `to` lacks are added to it.
inline std::vector<Label> match_classes(const Classes& from, Classes& to) {
  const bool by_value = to == Classes::named(to.names) && !to.names.empty() &&
                        Classes::whole_value(to.names.back()) == to.labels.back();
  NameMatcher match{to.names};
  std::map<Label, std::string> all;
  for (Index i = 0; i < to.size(); ++i) all.emplace(to.labels[i], to.names[i]);
  std::vector<Label> labels;
  for (const auto& name : from.names) {
    if (const auto place = match(name)) {
      labels.push_back(to.labels[*place]);
      continue;
    }
    Label label = by_value ? Classes::whole_value(name).value_or(0) : std::ssize(all);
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

}  // namespace detail

/// The features of `data` as `schema` orders and numbers them. Columns and categories are matched
/// by name, and a category that `schema` lacks becomes missing. Throws if a column is absent.
inline Features conform_features(const Dataset& data, const Schema& schema,
                                 std::vector<std::string>& warnings) {
  const auto& own = data.schema.columns;
  if (own == schema.columns || own.empty() || schema.columns.empty()) {
    detail::require_width(data.x, schema);
    return data.x;
  }
  const detail::MaskedTraps masked;
  data.check();
  if (data.x.sparse() != nullptr) detail::fail("sparse rows cannot be matched by column name");
  std::map<std::string, Index> places;
  for (const auto& name : detail::respelled(data.schema.column_names(), schema.column_names()))
    places.emplace(name, places.size());
  std::vector<Values> columns;
  for (const auto& column : schema.columns) {
    const auto found = places.find(column.name);
    if (found == places.end()) detail::fail("the data has no column ", detail::quote(column.name));
    columns.push_back(
        detail::recode(data.x.column(found->second), own[found->second], column, warnings));
  }
  return Features{std::move(columns)};
}

inline Features conform_features(const Dataset& data, const Schema& schema) {
  std::vector<std::string> warnings;
  return conform_features(data, schema, warnings);
}

/// The features of `data` for a model to predict. One of sparse rows takes any width.
inline Features features_of(const Dataset& data, const Schema& schema) {
  return schema.sparse && schema.columns.empty() ? data.x : conform_features(data, schema);
}

/// `data` in the terms of `schema`: its features as by `conform_features`, and its classes matched
/// by name. Classes that `schema` lacks get labels of their own.
inline Dataset conform(Dataset data, const Schema& schema) {
  data.x = conform_features(data, schema, data.warnings);
  const Classes own = std::exchange(data.schema, schema).classes;
  data.schema.width = data.x.width();
  if (own.names.empty() || own == schema.classes) return data;
  const auto labels = detail::match_classes(own, data.schema.classes);
  for (Label& label : data.y) {
    if (label != no_label) label = labels[own.index(label)];
  }
  return data;
}

namespace detail {

/// `data` for a method that takes only numbers: TRUE and FALSE become 1 and 0, and other categories
/// are an error. `method` is its name in a sentence.
inline Dataset with_numbers_only(Dataset data, std::string_view method) {
  Schema schema = data.schema;
  for (Column& column : schema.columns) {
    if (holds_truths(column)) column.categories.clear();
    if (!column.categories.empty()) {
      fail("column ", quote(column.name), " holds categories, but ", method,
           " needs numbers; name it in the `label` or the `ignore` option");
    }
  }
  data.x = conform_features(data, schema);
  data.schema = std::move(schema);
  return data;
}

}  // namespace detail
}  // namespace lodemill
