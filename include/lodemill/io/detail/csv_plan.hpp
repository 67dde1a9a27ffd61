#pragma once

#include <set>

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/io/detail/dialect.hpp"
#include "lodemill/io/read_options.hpp"

namespace lodemill::detail {

/// How the cells of one field are read.
enum class Use {
  skip,
  label,
  number,
  truth,      ///< Numeric in the model, and TRUE and FALSE are read as 1 and 0.
  category,   ///< Categorical, as the options or the model declare.
  word,       ///< Categorical in the file's head; to be confirmed by the whole column.
  undecided,  ///< No value in the file's head; numeric unless a word occurs.
  trailing,   ///< No name and no value in the head, as after a trailing delimiter.
};

/// The name and use of each field of a delimited file.
struct CsvPlan {
  std::vector<std::string> names;
  std::vector<Use> uses;
  std::vector<Index> features;  ///< The field of each feature.
  std::vector<Index> targets;   ///< The field of each real target.
  std::vector<Index> kept;      ///< The fields whose text is kept.
  std::optional<Index> label;
  std::optional<Index> weight;
  bool labels_optional = false;
  bool numeric_labels = false;    ///< If so, a label such as `None` is missing.
  bool declared_classes = false;  ///< The user or the file says that the labels are categories.
  std::optional<Missing> missing;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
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
      if (plan_.label) plan_.uses[*plan_.label] = Use::label;
      for (const Index field : plan_.targets) plan_.uses[field] = Use::number;
      if (plan_.weight) plan_.uses[*plan_.weight] = Use::number;
      for (const auto& column : options_.keep) plan_.kept.push_back(find(column));
      require_unique_names();
    } catch (const Error& error) {
      fail(file.path.string(), ": ", error.what());
    }
    const auto is_number = [](const std::string& name) { return looks_numeric(name); };
    plan_.numeric_labels =
        plan_.label && !plan_.declared_classes && kind_of(*plan_.label) == CellKind::number &&
        (schema == nullptr || std::ranges::all_of(schema->classes.names, is_number));
    plan_.labels_optional = schema != nullptr;
    plan_.missing = options_.missing || schema == nullptr ? options_.missing : schema->missing;
  }

  [[nodiscard]] const CsvPlan& plan() const { return plan_; }

 private:
  [[nodiscard]] Index fields() const { return std::ssize(plan_.names); }
  [[nodiscard]] bool has_header() const { return !dialect_.header.empty(); }
  [[nodiscard]] CellKind kind_of(Index field) const { return dialect_.profiles[field].kind; }
  static std::string numbered(Index field) { return concat("column ", field + 1); }

  void name_fields() {
    plan_.names = dialect_.header;
    plan_.names.resize(dialect_.syntax.fields);
    plan_.uses.assign(fields(), Use::skip);
    while (fields() > 1 && plan_.names.back().empty() &&
           kind_of(fields() - 1) == CellKind::unknown) {
      plan_.uses[fields() - 1] = Use::trailing;
      plan_.names.pop_back();
    }
    for (Index field = 0; field < fields(); ++field) {
      require_utf8(plan_.names[field]);
      if (plan_.names[field].empty()) plan_.names[field] = numbered(field);
    }
    index_names();
    plan_.notes.push_back(dialect_.header_note);
    plan_.warnings = dialect_.warnings;
    if (dialect_.point == ',') plan_.notes.emplace_back("the comma is the decimal mark");
  }

  void index_names() {
    places_.clear();
    for (Index field = 0; field < fields(); ++field) places_.emplace(plan_.names[field], field);
  }

  /// The unique name for an unused column whose name is a duplicate.
  [[nodiscard]] std::string disambiguated_name(Index field) const {
    return concat(plan_.names[field], " (", numbered(field), ')');
  }

  /// Applies `disambiguated_name` to each column with a duplicate name for which `unused(field)`
  /// holds.
  template <class Unused>
  void rename_duplicates(Unused unused) {
    for (Index field = 0; field < fields(); ++field) {
      if (places_.count(plan_.names[field]) > 1 && unused(field))
        plan_.names[field] = disambiguated_name(field);
    }
    index_names();
  }

  /// Throws if two columns that are used have one name.
  void require_unique_names() {
    index_names();
    rename_duplicates([&](Index field) { return plan_.uses[field] == Use::skip; });
    for (const auto& name : plan_.names) static_cast<void>(place_of(name));
  }

  /// The index of the column with this name, if any. Throws if several have it.
  [[nodiscard]] std::optional<Index> place_of(const std::string& name) const {
    const auto [first, last] = places_.equal_range(name);
    if (first == last) return {};
    if (const auto second = std::next(first); second != last) {
      fail("columns ", first->second + 1, " and ", second->second + 1, " are both named ",
           quote(name), "; leave one out by its number in the `ignore` option");
    }
    return first->second;
  }

  [[nodiscard]] Index find(const ColumnName& column) const {
    if (const auto named = place_of(column.name)) return *named;
    const auto number = column.number ? column.number : parse_integer<Index>(column.name);
    if (!number) fail("there is no column ", quote(column.name), "; ", listing());
    if (*number < 1 || *number > fields()) {
      fail("there is no column ", *number, "; they are numbered from 1 to ", fields());
    }
    return *number - 1;
  }

  [[nodiscard]] std::vector<bool> mask_of(const std::vector<ColumnName>& columns) const {
    std::vector<bool> marked(fields());
    for (const auto& column : columns) {
      const auto [first, last] = places_.equal_range(column.name);
      for (auto each = first; each != last; ++each) marked[each->second] = true;
      if (first == last) marked[find(column)] = true;
    }
    return marked;
  }

  [[nodiscard]] std::string listing() const {
    if (!has_header()) return concat("the file has ", fields(), " columns and no header");
    std::string names;
    for (const auto& name : plan_.names) names += concat(names.empty() ? "" : ", ", quote(name));
    return "the header has " + shorten(names, 300);
  }

  /// Picks the columns by the options. `schema` is null, or has only unnamed features.
  void choose_by_options(const Schema* schema) {
    if (schema != nullptr && schema->sparse && schema->width != fields() &&
        schema->width != fields() - 1) {
      fail("the model was trained on sparse rows, but this is not a libsvm file");
    }
    auto ignored = mask_of(options_.ignore);
    rename_duplicates([&](Index field) -> bool { return ignored[field]; });
    auto wanted = mask_of(options_.columns);
    if (options_.label.given()) plan_.label = find(options_.label);
    if (options_.weight.given()) {
      plan_.weight = find(options_.weight);
      if (plan_.weight == plan_.label) fail("the `weight` and the `label` need a column each");
      ignored[*plan_.weight] = true;
    }
    choose_targets(schema, ignored);
    for (const auto& column : options_.keep) {
      const Index field = find(column);
      if (ignored[field] || wanted[field] || field == plan_.label) continue;
      ignored[field] = true;
      plan_.notes.push_back(
          concat("column ", quote(plan_.names[field]),
                 " is only copied; to use it as a feature too, name it in the `columns` option"));
    }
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
    auto categorical = mask_of(options_.categorical);
    for (Index field = 0; field < fields(); ++field) {
      if (!dialect_.profiles[field].declared.empty()) categorical[field] = true;
      if (!wanted[field] || ignored[field] || field == plan_.label) continue;
      plan_.features.push_back(field);
      plan_.uses[field] =
          schema != nullptr ? numeric_use(field) : use_of(field, categorical[field]);
    }
    plan_.declared_classes = plan_.label && categorical[*plan_.label];
    if (schema == nullptr && options_.columns.empty()) leave_out_counters();
    if (plan_.features.empty()) {
      fail("no column is left to be a feature", fields() == 1 ? "; is the delimiter right?" : "");
    }
  }

  void leave_out_counters() {
    for (const Index field : std::vector{plan_.features}) {
      const Counter counter = dialect_.profiles[field].counter;
      if (counter == Counter::no || plan_.uses[field] != Use::number) continue;
      const std::string finding = concat("column ", quote(plan_.names[field]), " counts the rows");
      if (counter == Counter::named && plan_.features.size() > 1) {
        std::erase(plan_.features, field);
        plan_.uses[field] = Use::skip;
        plan_.notes.push_back(finding +
                              ", and is left out; to use it, name it in the `columns` option");
      } else {
        plan_.warnings.push_back(
            finding + "; unless that is meant as a feature, name it in the `ignore` option");
      }
    }
  }

  /// For a model with unnamed features, the targets default to the columns after the features.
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
      if (kind_of(field) != CellKind::number && kind_of(field) != CellKind::unknown) {
        fail("column ", quote(plan_.names[field]),
             " holds words, but a `target` needs numbers; name classes in the `label` option");
      }
      taken[field] = true;
    }
  }

  [[nodiscard]] Use use_of(Index field, bool categorical) const {
    if (categorical) return Use::category;
    if (kind_of(field) == CellKind::unknown) return Use::undecided;
    return kind_of(field) == CellKind::number ? Use::number : Use::word;
  }

  /// How to read a column that is numeric in the model.
  [[nodiscard]] Use numeric_use(Index field) const {
    return kind_of(field) == CellKind::number ? Use::number : Use::truth;
  }

  /// Renames the columns to the model's spellings. The options may still use the file's names.
  void adopt_names(const Schema& schema) {
    std::set<std::string> known(schema.fields.begin(), schema.fields.end());
    for (const auto& names : {schema.column_names(), schema.targets, {schema.label}})
      known.insert(names.begin(), names.end());
    rename_duplicates([&](Index field) { return known.contains(disambiguated_name(field)); });
    const auto own =
        std::exchange(plan_.names, respelled(plan_.names, std::vector(known.begin(), known.end())));
    for (Index field = 0; field < fields(); ++field) {
      if (own[field] != plan_.names[field]) places_.emplace(plan_.names[field], field);
    }
    for (const auto& column : options_.ignore) {
      if (!column.number && !parse_integer<Index>(column.name)) continue;
      rename_duplicates([ignored = find(column)](Index field) { return field == ignored; });
    }
  }

  void choose_by_schema(const Schema& schema) {
    const bool trained_without_header =
        !schema.fields.empty() && schema.fields[0] == numbered(0) &&
        schema.fields.back() == numbered(std::ssize(schema.fields) - 1);
    !has_header() || trained_without_header ? name_by_position(schema) : adopt_names(schema);
    for (const auto& column : schema.columns) {
      const auto field = place_of(column.name);
      if (!field) fail("the model needs a column ", quote(column.name), "; ", listing());
      plan_.features.push_back(*field);
      plan_.uses[*field] = column.categories.empty() ? numeric_use(*field) : Use::category;
    }
    if (options_.label.given()) {
      plan_.label = find(options_.label);
      if (plan_.uses[*plan_.label] != Use::skip) {
        fail("column ", quote(plan_.names[*plan_.label]),
             " is a feature of the model, not a label");
      }
    } else if (options_.labelled) {
      plan_.label = place_of(schema.label);
    }
    if (options_.weight.given()) plan_.weight = find(options_.weight);
    const auto present = [&](const std::string& name) { return places_.contains(name); };
    if (options_.labelled && std::ranges::all_of(schema.targets, present)) {
      for (const auto& name : schema.targets) plan_.targets.push_back(find(name));
    }
  }

  /// Names the columns by position. By their count they are the training file's columns, with or
  /// without the label, or the model's features, with or without the label after them.
  void name_by_position(const Schema& schema) {
    auto unlabelled = schema.fields;
    const auto responses = schema.targets.empty() ? std::vector{schema.label} : schema.targets;
    for (const auto& name : responses) std::erase(unlabelled, name);
    const auto features = schema.column_names();
    auto labelled = features;
    labelled.insert(labelled.end(), responses.begin(), responses.end());
    const auto spare = std::ranges::count(plan_.uses, Use::trailing);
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
  std::multimap<std::string, Index> places_;
};

}  // namespace lodemill::detail
