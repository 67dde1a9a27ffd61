#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/dialect.hpp"
#include "lodemill/data/read_options.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// How the cells of one field are read.
enum class Use {
  skip,
  label,
  number,
  category,     ///< Because the user or the model says so.
  word,         ///< Categories, if the whole column bears that out.
  undecided,    ///< Numbers until a word shows: the head of the file has no value.
  unexplained,  ///< No name, and no value in the head: what a delimiter at each line's end leaves.
};

/// What becomes of each field of a delimited file.
struct CsvPlan {
  std::vector<std::string> names;  ///< Of each field.
  std::vector<Use> uses;           ///< Of each field.
  std::vector<Index> features;     ///< The field of each feature.
  std::vector<Index> targets;      ///< The field of each real target.
  std::optional<Index> label;
  bool labels_optional = false;
  std::optional<Missing> missing;
  std::vector<std::string> notes;
};

/// Works out a `CsvPlan` from the options, or from the schema that the file must fit.
class CsvPlanner {
 public:
  CsvPlanner(const Dialect& dialect, const File& file, const Schema* schema)
      : dialect_{dialect}, options_{file.options} {
    try {
      name_fields();
      if (schema == nullptr || schema->columns.empty()) {
        choose_by_options(schema);
      } else {
        choose_by_schema(*schema);
      }
    } catch (const Error& error) {
      fail(file.path.string(), ": ", error.what());
    }
    if (plan_.label) plan_.uses[*plan_.label] = Use::label;
    for (const Index field : plan_.targets) plan_.uses[field] = Use::number;
    plan_.labels_optional = schema != nullptr;
    plan_.missing = options_.missing || schema == nullptr ? options_.missing : schema->missing;
  }

  [[nodiscard]] const CsvPlan& plan() const { return plan_; }

 private:
  [[nodiscard]] Index fields() const { return std::ssize(plan_.names); }
  [[nodiscard]] bool has_header() const { return !dialect_.header.empty(); }
  static std::string numbered(Index field) { return concat("column ", field + 1); }

  void name_fields() {
    plan_.names = dialect_.header;
    plan_.names.resize(dialect_.syntax.fields);
    plan_.uses.assign(fields(), Use::skip);
    while (fields() > 1 && plan_.names.back().empty() &&
           dialect_.kinds[fields() - 1] == CellKind::unknown) {
      plan_.uses[fields() - 1] = Use::unexplained;
      plan_.names.pop_back();
    }
    for (Index field = 0; field < fields(); ++field) {
      require_utf8(plan_.names[field]);
      if (plan_.names[field].empty()) plan_.names[field] = numbered(field);
    }
    index_names();
    plan_.notes.push_back(has_header() ? concat("line ", dialect_.header_line, " is the header")
                                       : "no header: the first line is a row");
    if (dialect_.point == ',') plan_.notes.emplace_back("the comma is the decimal mark");
  }

  void index_names() {
    places_.clear();
    for (Index field = 0; field < fields(); ++field) {
      if (const auto [first, added] = places_.try_emplace(plan_.names[field], field); !added) {
        fail("columns ", first->second + 1, " and ", field + 1, " are both named ",
             quote(plan_.names[field]));
      }
    }
  }

  [[nodiscard]] Index find(const ColumnName& column) const {
    if (const auto named = places_.find(column.name); named != places_.end()) return named->second;
    const auto number = column.number ? column.number : parse_integer<Index>(column.name);
    if (!number) fail("there is no column ", quote(column.name), "; ", listing());
    if (*number < 1 || *number > fields()) {
      fail("there is no column ", *number, "; they are numbered from 1 to ", fields());
    }
    return *number - 1;
  }

  [[nodiscard]] std::vector<bool> marks(const std::vector<ColumnName>& columns) const {
    std::vector<bool> marked(fields());
    for (const auto& column : columns) marked[find(column)] = true;
    return marked;
  }

  [[nodiscard]] std::string listing() const {
    if (!has_header()) return concat("the file has ", fields(), " columns and no header");
    std::string names;
    for (const auto& name : plan_.names) names += concat(names.empty() ? "" : ", ", quote(name));
    return "the header has " + shorten(names, 300);
  }

  /// `schema`, if there is one, has features that are known by position.
  void choose_by_options(const Schema* schema) {
    if (schema != nullptr && schema->sparse && schema->width != fields() &&
        schema->width != fields() - 1) {
      fail("the model was trained on sparse rows, but this is not a libsvm file");
    }
    auto ignored = marks(options_.ignore);
    auto wanted = marks(options_.columns);
    if (options_.label.given()) plan_.label = find(options_.label);
    choose_targets(schema, ignored);
    if (has_header() && dialect_.header.front().empty() && !wanted[0] && plan_.label != 0) {
      ignored[0] = true;
      plan_.notes.emplace_back("column 1 has no name: taken for row names, and left out");
    }
    const bool only_features =
        schema != nullptr && schema->width == std::ranges::count(ignored, false);
    for (Index field = fields() - 1;
         options_.labelled && plan_.targets.empty() && !only_features && !plan_.label; --field) {
      if (field < 0) fail("no column is left to be the label; name one in the `label` option");
      if (!ignored[field] && !wanted[field]) plan_.label = field;
    }
    if (options_.columns.empty()) wanted.flip();
    const auto categorical = marks(options_.categorical);
    for (Index field = 0; field < fields(); ++field) {
      if (!wanted[field] || ignored[field] || field == plan_.label) continue;
      plan_.features.push_back(field);
      plan_.uses[field] = schema != nullptr ? Use::number : use_of(field, categorical[field]);
    }
    if (plan_.features.empty()) {
      fail("no column is left to be a feature", fields() == 1 ? "; is the delimiter right?" : "");
    }
  }

  /// A model that knows its features by position finds its targets after them.
  void choose_targets(const Schema* schema, std::vector<bool>& taken) {
    for (const auto& column : options_.target) plan_.targets.push_back(find(column));
    if (schema != nullptr && plan_.targets.empty() &&
        schema->width + std::ssize(schema->targets) == fields()) {
      for (Index field = schema->width; field < fields(); ++field) plan_.targets.push_back(field);
    }
    if (plan_.label && !plan_.targets.empty())
      fail("give the `label` or the `target` option, not both");
    for (const Index field : plan_.targets) {
      if (taken[field])
        fail("column ", quote(plan_.names[field]), " is a `target`, and is named again");
      if (dialect_.kinds[field] != CellKind::number && dialect_.kinds[field] != CellKind::unknown) {
        fail("column ", quote(plan_.names[field]),
             " holds words, but a `target` needs numbers; name classes in the `label` option");
      }
      taken[field] = true;
    }
  }

  [[nodiscard]] Use use_of(Index field, bool categorical) const {
    if (categorical) return Use::category;
    if (dialect_.kinds[field] == CellKind::unknown) return Use::undecided;
    return dialect_.kinds[field] == CellKind::number ? Use::number : Use::word;
  }

  void choose_by_schema(const Schema& schema) {
    const bool trained_without_header =
        !schema.fields.empty() && schema.fields[0] == numbered(0) &&
        schema.fields.back() == numbered(std::ssize(schema.fields) - 1);
    if (!has_header() || trained_without_header) name_by_position(schema);
    for (const auto& column : schema.columns) {
      const auto found = places_.find(column.name);
      if (found == places_.end()) {
        fail("the model needs a column ", quote(column.name), "; ", listing());
      }
      plan_.features.push_back(found->second);
      plan_.uses[found->second] = column.categories.empty() ? Use::number : Use::category;
    }
    if (options_.label.given()) {
      plan_.label = find(options_.label);
      if (plan_.uses[*plan_.label] != Use::skip) {
        fail("column ", quote(plan_.names[*plan_.label]),
             " is a feature of the model, not a label");
      }
    } else if (const auto found = places_.find(schema.label); found != places_.end()) {
      if (options_.labelled) plan_.label = found->second;
    }
    const auto present = [&](const std::string& name) { return places_.contains(name); };
    if (options_.labelled && std::ranges::all_of(schema.targets, present)) {
      for (const auto& name : schema.targets) plan_.targets.push_back(places_.at(name));
    }
  }

  /// The file has the training file's columns, or those without the label, or only the features,
  /// or those and then the label.
  void name_by_position(const Schema& schema) {
    auto unlabelled = schema.fields;
    const auto answers = schema.targets.empty() ? std::vector{schema.label} : schema.targets;
    for (const auto& name : answers) std::erase(unlabelled, name);
    std::vector<std::string> features;
    features.reserve(schema.columns.size());
    for (const auto& column : schema.columns) features.push_back(column.name);
    auto labelled = features;
    labelled.insert(labelled.end(), answers.begin(), answers.end());
    const auto spare = std::ranges::count(plan_.uses, Use::unexplained);
    if (has_header())
      plan_.notes.emplace_back("the model has no column names, so columns are matched by position");
    const bool row_names = has_header() && dialect_.header.front().empty();
    for (auto names : {schema.fields, unlabelled, features, labelled}) {
      if (row_names) names.insert(names.begin(), "");
      if (std::ssize(names) < fields() || std::ssize(names) > fields() + spare) continue;
      plan_.names = names;
      std::fill_n(plan_.uses.begin(), names.size(), Use::skip);
      index_names();
      return;
    }
    fail("the rows have ", fields(), " fields, but the model was trained on rows with ",
         schema.fields.empty() ? labelled.size() : schema.fields.size(),
         ", and there are no names to match them by");
  }

  const Dialect& dialect_;
  const ReadOptions& options_;
  CsvPlan plan_;
  std::map<std::string, Index> places_;
};

}  // namespace lodemill::detail
