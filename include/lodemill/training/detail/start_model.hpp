#pragma once

#include "lodemill/core/report.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// Throws if the read options select other columns than those of the `start` model.
inline void require_same_columns(const ReadOptions& options, const Schema& schema) {
  if (!options.columns.empty() || !options.ignore.empty() || !options.categorical.empty() ||
      (options.label.given() && !schema.targets.empty()) ||
      !(options.target.empty() ||
        std::ranges::equal(options.target, schema.targets, {}, &ColumnName::name))) {
    fail(
        "the model to `start` from names its own columns; leave out the `columns`, `ignore`, "
        "`categorical`, `label` and `target` options");
  }
}

/// Rewrites the rows in the terms of the `schema` of a model that training goes on from. Throws if
/// they do not fit it. `noun` names the model in messages. Collective.
inline void conform_to_start(const Communicator& ranks, Dataset& data, const Schema& schema,
                             std::string_view noun, Report& report) {
  if (data.schema.targets.size() != schema.targets.size())
    fail("the ", noun, " to `start` from has ", schema.targets.size(),
         " real targets, but the rows have ", data.schema.targets.size());
  if (data.x.sparse() != nullptr && !schema.sparse)
    fail("the ", noun, " to `start` from was trained on dense rows, but these are sparse");
  const Features x = features_of(data, schema);
  Dataset labels{Features{}, data.y, {.classes = data.schema.classes}};
  labels = conform(std::move(labels), {.classes = schema.classes});
  for (const Label label : labels.y) {
    if (label != no_label && !schema.classes.find(label))
      fail("the ", noun, " to `start` from has no class ",
           quote(labels.schema.classes.name(label)));
  }
  data.x = x;
  data.y = std::move(labels.y);
  report.warnings = data.warnings;
  if (const Index width = all_reduce<Maximum>(ranks, x.width()); width > schema.width)
    report.warnings.push_back(concat("the ", noun, " takes ", schema.width,
                                     " features, so the rows' other ", width - schema.width,
                                     " are left out"));
}

}  // namespace lodemill::detail
