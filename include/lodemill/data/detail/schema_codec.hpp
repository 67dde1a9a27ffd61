#pragma once

#include "lodemill/core/detail/stored_array.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

template <>
struct Codec<Schema> {
  static Json write(const Schema& schema) {
    const auto& [columns, classes, label, fields, width, sparse, missing, targets, missing_values] =
        schema;
    Json described = Json::array();
    for (const auto& column : columns) {
      described.push_back({{"name", column.name}, {"categories", column.categories}});
    }
    Json json = {{"columns", described}, {"classes", classes.names}, {"labels", classes.labels},
                 {"label", label},       {"fields", fields},         {"width", width},
                 {"sparse", sparse}};
    if (missing) json["missing"] = name_of(*missing);
    if (!targets.empty()) json["targets"] = targets;
    if (missing_values) json["missing_values"] = *missing_values;
    return json;
  }

  static Schema read(const Json& json) {
    Schema schema;
    for (const auto& column : json.at("columns")) {
      auto& added = schema.columns.emplace_back();
      column.at("name").get_to(added.name);
      column.at("categories").get_to(added.categories);
    }
    json.at("classes").get_to(schema.classes.names);
    schema.classes.labels = read_integers<Label>(json.at("labels"));
    json.at("label").get_to(schema.label);
    json.at("fields").get_to(schema.fields);
    json.at("sparse").get_to(schema.sparse);
    schema.width = read_integer<Index>(json.at("width"));
    if (json.contains("missing")) schema.missing = named_value<Missing>(json["missing"]);
    if (json.contains("targets")) json["targets"].get_to(schema.targets);
    if (json.contains("missing_values"))
      json["missing_values"].get_to(schema.missing_values.emplace());
    schema.check();
    return schema;
  }
};

}  // namespace lodemill::detail
