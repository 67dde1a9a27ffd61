#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/classes.hpp"

namespace lodemill {

inline constexpr Index max_width = Index{1} << 26;
inline constexpr Index max_categories = Index{1} << 20;

namespace detail {

/// Whether a column has too many different values for any to recur.
constexpr bool looks_like_identifiers(Index different, Index rows) {
  return rows >= 50 && 10 * different > 9 * rows;
}

}  // namespace detail

/// A feature. A categorical one holds places in `categories`, and any may hold NaN for "missing".
struct Column {
  std::string name = {};
  std::vector<std::string> categories = {};

  friend bool operator==(const Column&, const Column&) = default;
};

/// What becomes of missing values in the methods that cannot use them. Under `drop`, a row to
/// predict is treated as under `mean`.
enum class Missing {
  error,  ///< They are refused, also in prediction.
  drop,   ///< Such rows, and those without a label, are left out of training.
  mean    ///< A number becomes its column's mean, and a category none of the known ones.
};

/// What the numbers of a data set mean. A model keeps the schema of its training data.
struct Schema {
  std::vector<Column> columns = {};  ///< Empty if the features are numeric and known by position.
  Classes classes = {};
  std::string label = {};                 ///< The name of the label column.
  std::vector<std::string> fields = {};   ///< All columns of the file, to read one with no header.
  Index width = 0;                        ///< The number of features. A `Dataset` fills it in.
  bool sparse = false;                    ///< Absent features are zero, so any width fits.
  std::optional<Missing> missing = {};    ///< Not set where missing values are used as they are.
  std::vector<std::string> targets = {};  ///< The names of the real values to predict, if any.
  /// The cells that meant "missing" in the training file, if they were not the usual ones.
  std::optional<std::vector<std::string>> missing_values = {};

  [[nodiscard]] std::string name(Index column) const {
    return columns.empty() ? detail::concat('x', column) : columns[column].name;
  }

  [[nodiscard]] std::vector<std::string> column_names() const {
    std::vector<std::string> names;
    for (const auto& column : columns) names.push_back(column.name);
    return names;
  }

  [[nodiscard]] bool categorical(Index column) const {
    return !columns.empty() && !columns[column].categories.empty();
  }

  /// Throws unless the parts agree, and the names are UTF-8 and tell things apart.
  void check() const {
    if (width < 0 || width > max_width) detail::fail("the limit is ", max_width, " features");
    if (!columns.empty() && std::ssize(columns) != width) {
      detail::fail("the schema names ", columns.size(), " columns, but the data has ", width);
    }
    classes.check();
    check_names(classes.names, "classes");
    check_names(fields, "columns");
    check_names({label}, "labels");
    check_names(targets, "targets");
    for (const auto& column : columns) {
      check_names(column.categories, "categories of " + detail::quote(column.name));
      if (std::ssize(column.categories) > max_categories) {
        detail::fail("column ", detail::quote(column.name), " has over ", max_categories,
                     " categories");
      }
    }
    check_names(column_names(), "columns");
  }

  [[nodiscard]] Json to_json() const {
    Json described = Json::array();
    for (const auto& column : columns) {
      described.push_back({{"name", column.name}, {"categories", column.categories}});
    }
    Json json = {{"columns", described}, {"classes", classes.names}, {"labels", classes.labels},
                 {"label", label},       {"fields", fields},         {"width", width},
                 {"sparse", sparse}};
    if (missing) json["missing"] = missing_names.at(static_cast<std::size_t>(*missing));
    if (!targets.empty()) json["targets"] = targets;
    if (missing_values) json["missing_values"] = *missing_values;
    return json;
  }

  static Schema from_json(const Json& json) {
    Schema schema;
    for (const auto& column : json.at("columns")) {
      auto& added = schema.columns.emplace_back();
      column.at("name").get_to(added.name);
      column.at("categories").get_to(added.categories);
    }
    json.at("classes").get_to(schema.classes.names);
    for (const auto& number : json.at("labels")) {
      schema.classes.labels.push_back(detail::whole_number<Label>(number));
    }
    json.at("label").get_to(schema.label);
    json.at("fields").get_to(schema.fields);
    json.at("sparse").get_to(schema.sparse);
    schema.width = detail::whole_number<Index>(json.at("width"));
    if (json.contains("missing")) {
      schema.missing = static_cast<Missing>(detail::place_of(json["missing"], missing_names));
    }
    if (json.contains("targets")) json["targets"].get_to(schema.targets);
    if (json.contains("missing_values"))
      json["missing_values"].get_to(schema.missing_values.emplace());
    schema.check();
    return schema;
  }

  friend bool operator==(const Schema&, const Schema&) = default;

 private:
  static constexpr std::array<std::string_view, 3> missing_names = {"error", "drop", "mean"};

  static void check_names(const std::vector<std::string>& names, std::string_view kind) {
    std::set<std::string_view> seen;
    for (const auto& name : names) {
      if (!detail::is_utf8(name)) detail::fail("the names of the ", kind, " must be UTF-8");
      if (!seen.insert(name).second) detail::fail("two ", kind, " are named ", detail::quote(name));
    }
  }
};

}  // namespace lodemill
