#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/io/detail/csv_plan.hpp"
#include "lodemill/io/detail/fields.hpp"
#include "lodemill/io/detail/vocabulary.hpp"

namespace lodemill::detail {

/// One thread's CSV row parser. It encodes categories and labels by thread-local dictionaries.
class CsvParser {
 public:
  CsvParser(const Dialect& dialect, const CsvPlan& plan)
      : syntax_{dialect.syntax},
        point_{dialect.point},
        // In a comma file, a decimal comma can only stand within quotes.
        bare_numbers_{dialect.syntax.delimiter != dialect.point},
        plan_{plan},
        marks_{dialect.marks},
        profiles_{dialect.profiles},
        cells_(plan.uses.size()),
        words_(plan.uses.size()) {}

  /// Parses a row. Throws an `Error` that names the cell.
  void parse(std::string_view text) {
    label_ = no_label;
    FieldCursor cursor{text, syntax_, scratch_};
    const Index fields = std::ssize(plan_.uses);
    for (Index field = 0; field < fields; ++field) {
      const Use use = plan_.uses[field];
      if (cursor.done()) {
        if (use == Use::trailing) return;
        wrong_field_count(text);
      }
      if (use == Use::number && bare_numbers_ && cursor.take_number(cells_[field], point_)) {
        if (marks_.is_mark(cells_[field])) cells_[field] = missing(field);
        continue;
      }
      const auto cell = cursor.take();
      if (cursor.malformed()) malformed_quote();
      if (!store_known(cell, cursor.quoted(), field)) store(cell, cursor.quoted(), field, text);
    }
    while (!cursor.done()) {
      if (!cursor.take().empty() || !has_label_last()) wrong_field_count(text);
    }
  }

  /// A field of the last row: a number, an index into `words(field)`, or NaN if missing.
  [[nodiscard]] double cell(Index field) const { return cells_[field]; }

  /// The last row's label as an index into `words` of the label field, or `no_label`.
  [[nodiscard]] Label label() const { return label_; }

  /// The distinct strings of a field; if it is `undecided`, one example of each kind of cell.
  [[nodiscard]] const Dictionary& words(Index field) const { return words_[field]; }

 private:
  /// Fast path: stores a word that is already in the field's dictionary, or returns false. A word
  /// that is the column's name or a missing-value mark is left to `store`.
  bool store_known(std::string_view cell, bool quoted, Index field) {
    const Use use = plan_.uses[field];
    if (use != Use::word && use != Use::category && use != Use::label) return false;
    if (ambiguous_[field] && (cell == plan_.names[field] || marks_.among_words(cell, quoted)))
      return false;
    const Index code = words_[field].count_if_known(cell);
    if (code < 0) return false;
    if (use == Use::label) label_ = code;
    cells_[field] = static_cast<double>(code);
    return true;
  }

  void store(std::string_view cell, bool quoted, Index field, std::string_view text) {
    switch (plan_.uses[field]) {
      case Use::label:
        store_label(cell, quoted, field, text);
        break;
      case Use::word:
      case Use::category:
        cells_[field] = marks_.among_words(cell, quoted)
                            ? missing(field)
                            : static_cast<double>(add_word(cell, field, max_categories, text));
        break;
      case Use::number:
      case Use::truth:
      case Use::undecided:
        cells_[field] = marks_.among_words(cell) ? missing(field) : number(cell, field, text);
        break;
      case Use::trailing:
        if (!cell.empty()) wrong_field_count(text);
        break;
      case Use::skip:
        break;
    }
  }

  void store_label(std::string_view cell, bool quoted, Index field, std::string_view text) {
    const bool absent = plan_.numeric_labels && !cell.empty() && !is_digit(cell.back())
                            ? marks_.among_numbers(cell)
                            : marks_.among_words(cell, quoted);
    if (!absent) {
      label_ = add_word(cell, field, max_classes, text);
    } else if (!plan_.labels_optional && !drops_unlabelled(plan_.missing)) {
      fail(column(field), "the label is missing (", quote(cell),
           "); set `missing` to drop to leave such rows out, ",
           cell.empty() ? "" : "set `missing_values` if this is a class, ",
           "or name another column in the `label` option");
    }
  }

  [[nodiscard]] double missing(Index field) const {
    if (plan_.labels_optional && std::ranges::count(plan_.targets, field) > 0) return missing_value;
    if (!drops_unlabelled(plan_.missing) && std::ranges::count(plan_.targets, field) > 0)
      fail(column(field), "the target is missing; set the `missing` option to drop such rows");
    if (field == plan_.weight) fail(column(field), "the weight is missing");
    if (plan_.missing == Missing::error) fail(column(field), missing_value_refused);
    return missing_value;
  }

  double number(std::string_view cell, Index field, std::string_view text) {
    const auto value = parse_cell(cell, point_);
    if (plan_.uses[field] == Use::undecided) {
      words_[field].add(value ? "0" : marks_.among_numbers(cell) ? "None" : "word");
      if (!value) return missing_value;
    }
    if (value) return marks_.is_mark(*value) ? missing(field) : *value;
    if (marks_.among_numbers(cell)) return missing(field);
    if (const auto truth = truth_value(cell); truth && plan_.uses[field] == Use::truth)
      return *truth;
    if (split_fields(text, syntax_).size() < plan_.names.size()) wrong_field_count(text);
    require_utf8(cell);
    if (may_be_grouped(cell, ',') || may_be_grouped(cell, '.')) {
      fail(column(field), quote(cell), " may have a decimal mark or a thousands separator; ",
           "write numbers without thousands separators");
    }
    if (cell == plan_.names[field]) fail("the header is repeated here");
    if (looks_numeric(cell) || std::ranges::count(plan_.targets, field) > 0)
      fail(column(field), quote(cell), " is not a plain, finite number");
    fail(column(field), quote(cell), " is not a number; name the column in the `categorical` ",
         "option if it holds categories, or the word in `missing_values` if it means missing");
  }

  Index add_word(std::string_view cell, Index field, Index limit, std::string_view text) {
    const Index code = words_[field].add(cell);
    if (cell == plan_.names[field] || marks_.among_words(cell)) ambiguous_[field] = true;
    if (cell == plan_.names[field] && split_fields(text, syntax_) == plan_.names)
      fail("the header is repeated here");
    if (const auto& declared = profiles_[field].declared;
        !declared.empty() && !declared.contains(cell))
      fail(column(field), quote(cell), " is not one of the categories that the file declares");
    if (code >= limit) {
      fail(column(field), "over ", limit, " different values; ",
           field == plan_.label
               ? "name the right column in the `label` option, or real numbers in `target`"
               : "leave an identifier out with the `ignore` option");
    }
    return code;
  }

  /// An empty field after the label is harmless. After a feature, it may show a shifted row.
  [[nodiscard]] bool has_label_last() const { return plan_.label == std::ssize(plan_.names) - 1; }

  [[nodiscard]] std::string column(Index field) const {
    const auto& name = plan_.names[field];
    return name == concat("column ", field + 1) ? name + ": "
                                                : concat("column ", quote(name), ": ");
  }

  [[noreturn]] void wrong_field_count(std::string_view text) const {
    fail("the row has ", split_fields(text, syntax_).size(), " fields, where ", plan_.names.size(),
         " are expected");
  }

  [[noreturn]] static void malformed_quote() {
    fail("a quoted field is not closed, or has text after its closing quote; ",
         "a quote within one is written twice");
  }

  RowSyntax syntax_;
  char point_;
  bool bare_numbers_;
  const CsvPlan& plan_;
  const MissingMarks& marks_;
  std::span<const FieldProfile> profiles_;
  std::vector<double> cells_;
  Label label_ = no_label;
  std::vector<Dictionary> words_;
  // Whether a field's dictionary has the column's name or a missing-value mark.
  std::vector<bool> ambiguous_ = std::vector<bool>(words_.size());
  std::string scratch_;
};

}  // namespace lodemill::detail
