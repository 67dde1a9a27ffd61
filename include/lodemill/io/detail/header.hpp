#pragma once

#include <set>

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/dialect.hpp"
#include "lodemill/io/detail/row_role.hpp"

namespace lodemill::detail {

/// Finds the header of a delimited file, and where its rows begin.
class HeaderSearch {
 public:
  /// `rows` are sampled from `head` with the syntax of `dialect`.
  HeaderSearch(const FileHead& head, Dialect& dialect, std::span<SampleRow> rows)
      : head_{head},
        options_{head.options},
        dialect_{dialect},
        rows_{rows},
        usual_{dialect.syntax.fields} {}

  /// Moves the body past the header and any titles above it, and returns the rows below. Throws if
  /// something else stands above the table.
  std::span<const SampleRow> run() && {
    if (options_.header == false) return rows_;
    name_row_names();
    std::size_t first = 0;
    while (first < std::min(rows_.size() - 1, max_title_rows) && is_title(rows_[first])) ++first;
    if (first > 0 && (role(first) != RowRole::header || has_assignment(rows_[first]))) first = 0;
    const SampleRow& row = rows_[first];
    const RowRole found = role(first);
    if (std::ssize(row.cells) != usual_ && (row.cells.size() == 1 || found != RowRole::header))
      require_fit(first, usual_);
    if (found == RowRole::data && (take_commented_header() || options_.header != true))
      return rows_;
    if (found == RowRole::unclear && options_.header != true) {
      fail(head_.name, ':', line_of(row), ": cannot tell whether ",
           quote(head_.text.substr(row.bytes.begin, row.bytes.size() - 1)),
           " is a header or a row; set the `header` option, or if it is neither, `skip` to ",
           line_of(row));
    }
    set_header(row, "");
    if (first + 1 < rows_.size()) require_fit(first + 1, dialect_.syntax.fields);
    dialect_.body = row.bytes.end;
    return rows_.subspan(first + 1);
  }

 private:
  static constexpr std::size_t max_title_rows = 20;

  [[nodiscard]] Index line_of(const SampleRow& row) const {
    return head_.line_at(row.bytes.begin, dialect_.syntax.newline);
  }

  /// R leaves the column of row names out of the header.
  void name_row_names() {
    const auto below = rows_.subspan(1);
    if (std::ssize(rows_.front().cells) != usual_ - 1 || usual_ < 3 ||
        column_kind(below, usual_, usual_ - 1, dialect_.marks) == CellKind::unknown)
      return;
    std::set<std::string_view> names;
    for (const auto& row : below) {
      if (parse_integer<Index>(row.cells[0]) || !looks_numeric(row.cells[0]))
        names.insert(row.cells[0]);
    }
    auto header = rows_.front().cells;
    header.insert(header.begin(), "");
    if (names.size() == below.size() && role_of(header, below, dialect_.marks) == RowRole::header)
      rows_.front().cells = header;
  }

  [[nodiscard]] bool is_title(const SampleRow& row) const {
    return std::ssize(row.cells) != usual_ || (usual_ > 1 && filled(row) <= 1);
  }

  /// Whether a blank-separated row reads like `ZONE I=20 F=POINT`. Elsewhere `t=0` may be a name.
  [[nodiscard]] bool has_assignment(const SampleRow& row) const {
    return dialect_.syntax.delimiter == ' ' && options_.header != true &&
           !names_the_columns(row.cells) && std::ranges::any_of(row.cells, [](const auto& cell) {
             return cell.find('=') != std::string::npos;
           });
  }

  /// The number of fields up to the last non-empty one.
  static Index filled(const SampleRow& row) {
    return row.cells.rend() -
           std::find_if_not(row.cells.rbegin(), row.cells.rend(), std::mem_fn(&std::string::empty));
  }

  [[nodiscard]] RowRole role(std::size_t row) const {
    if (names_the_columns(rows_[row].cells)) return RowRole::header;
    if (is_known_row(rows_[row].cells)) return RowRole::data;
    return role_of(rows_[row].cells, rows_.subspan(row + 1), dialect_.marks);
  }

  /// Whether `cells` contain every column name that the schema or the options use.
  [[nodiscard]] bool names_the_columns(const std::vector<std::string>& cells) const {
    std::vector<std::string> names;
    if (head_.schema != nullptr) names = head_.schema->column_names();
    for (const auto& list :
         {{options_.label}, options_.target, options_.columns, options_.ignore}) {
      for (const ColumnName& column : list) {
        if (head_.schema == nullptr || head_.schema->columns.empty())
          if (!column.name.empty() && !looks_numeric(column.name)) names.push_back(column.name);
      }
    }
    const auto spelled = head_.schema != nullptr ? respelled(cells, names) : cells;
    const std::set<std::string_view> present(spelled.begin(), spelled.end());
    return !names.empty() &&
           std::ranges::all_of(names, [&](const auto& name) { return present.contains(name); });
  }

  /// Whether one of `cells` is a category or a class that the schema knows.
  [[nodiscard]] bool is_known_row(const std::vector<std::string>& cells) const {
    if (head_.schema == nullptr) return false;
    const std::set<std::string_view> present(cells.begin(), cells.end());
    const auto shows = [&](const std::vector<std::string>& names) {
      return std::ranges::any_of(names, [&](const auto& name) { return present.contains(name); });
    };
    return shows(head_.schema->classes.names) ||
           std::ranges::any_of(head_.schema->columns,
                               [&](const auto& c) { return shows(c.categories); });
  }

  /// Looks for the header in the comments above the rows: one with the expected column names, or
  /// else the last one, not counting a line of units. With a schema, only the first rule applies.
  bool take_commented_header() {
    const auto above = head_.text.substr(0, rows_.front().bytes.begin).substr(dialect_.body);
    auto comments = comments_in(head_.text, above, dialect_.syntax);
    const auto named =
        std::find_if(comments.rbegin(), comments.rend(), [&](const SampleRow& comment) {
          return std::ssize(comment.cells) == usual_ && names_the_columns(comment.cells);
        });
    if (named != comments.rend()) {
      set_header(*named, ", a comment,");
      return true;
    }
    const auto may_be_header = [&](std::size_t from_end) {
      if (comments.size() < from_end) return false;
      const SampleRow& comment = comments[comments.size() - from_end];
      const auto& cells = comment.cells;
      return std::ssize(cells) == usual_ &&
             std::set(cells.begin(), cells.end()).size() == cells.size() && !is_prose(comment) &&
             role_of(cells, rows_, dialect_.marks) == RowRole::header;
    };
    if (may_be_header(2) && reads_as_units(comments.back().cells)) comments.pop_back();
    if (head_.schema != nullptr || comments.empty()) return false;
    if (!may_be_header(1)) {
      if (std::ssize(comments.back().cells) == usual_ && is_prose(comments.back())) {
        dialect_.warnings.push_back(concat(
            "the comment on line ", line_of(comments.back()),
            " was taken as prose; if it is the header, name a column in the `label` option"));
      }
      return false;
    }
    set_header(comments.back(), ", a comment,");
    if (may_be_header(2)) {
      dialect_.warnings.push_back(concat("it is ambiguous whether the comment on line ",
                                         line_of(comments.end()[-2]), " or on line ",
                                         line_of(comments.back()),
                                         " is the header; the second was taken, unless the `label` "
                                         "option names a column of the first"));
    }
    return true;
  }

  [[nodiscard]] bool is_prose(const SampleRow& comment) const {
    return dialect_.syntax.delimiter == ' ' && reads_as_prose(comment.cells) &&
           !counts_columns(comment.cells);
  }

  void set_header(const SampleRow& row, std::string_view kind) {
    dialect_.header = row.cells;
    dialect_.header.resize(std::max(filled(row), std::min(std::ssize(row.cells), usual_)));
    dialect_.syntax.fields = std::ssize(dialect_.header);
    dialect_.header_note = concat("line ", line_of(row), kind, " is the header");
  }

  /// Whether a row has `fields` fields, ignoring empty ones from trailing delimiters.
  [[nodiscard]] bool has_fields(const SampleRow& row, Index fields) const {
    const Index size = std::ssize(row.cells);
    return filled(row) <= fields &&
           (size >= fields ||
            (size > 1 && fields <= usual_ &&
             column_kind(rows_.subspan(1), fields, size, dialect_.marks) == CellKind::unknown));
  }

  /// Whether a row has words in most of the numeric columns, and in at least two.
  [[nodiscard]] bool has_words_for_numbers(const SampleRow& row) {
    const auto is_word = [&](const std::string& cell) {
      return !looks_numeric(cell) && !dialect_.marks.among_numbers(cell);
    };
    if (std::ranges::count_if(row.cells, is_word) < 2) return false;
    for (Index field = std::ssize(numeric_); field < usual_; ++field) {
      const auto some = rows_.last(std::min<std::size_t>(rows_.size(), 50));
      numeric_.push_back(column_kind(some, usual_, field, dialect_.marks) == CellKind::number);
    }
    Index words = 0;
    for (Index field = 0; field < std::min(usual_, std::ssize(row.cells)); ++field)
      words += Index{numeric_[field] && is_word(row.cells[field])};
    return words >= 2 && 2 * words > std::ranges::count(numeric_, true);
  }

  /// The first row should have `fields` fields, and look like the others. If not, it may belong to
  /// another tool's preamble, so the error says where the table seems to begin.
  void require_fit(std::size_t place, Index fields) {
    const SampleRow& row = rows_[place];
    const bool all_used = head_.schema == nullptr && options_.categorical.empty() &&
                          options_.ignore.empty() && options_.columns.empty();
    if (has_fields(row, fields) && !(all_used && has_words_for_numbers(row))) return;
    const Index line = line_of(rows_[table_start()]);
    fail(head_.name, ':', line_of(row), ": the row has ",
         has_fields(row, fields)
             ? "words where most rows have numbers"
             : concat(row.cells.size(), row.cells.size() == 1 ? " field" : " fields", ", where ",
                      fields, " are expected"),
         line == line_of(rows_.front())
             ? ""
             : concat("; the table seems to begin on line ", line,
                      ", and if so, set the `skip` option to ", line - 1));
  }

  /// The index of the first of several consecutive typical rows, or of a header just above it.
  std::size_t table_start() {
    constexpr std::size_t enough = 4;
    std::size_t start = 0;
    std::size_t longest = 0;
    for (std::size_t i = 0, run = 0; i < rows_.size() && longest < enough; ++i) {
      run = std::ssize(rows_[i].cells) == usual_ && !has_words_for_numbers(rows_[i]) ? run + 1 : 0;
      if (run > longest) std::tie(start, longest) = std::pair{i + 1 - run, run};
    }
    const bool headed = start > 1 && !is_title(rows_[start - 1]) && is_title(rows_[start - 2]) &&
                        !has_assignment(rows_[start - 1]) && role(start - 1) == RowRole::header;
    return headed ? start - 1 : start;
  }

  const FileHead& head_;
  const ReadOptions& options_;
  Dialect& dialect_;
  std::span<SampleRow> rows_;
  Index usual_;                // The number of fields that most rows have.
  std::vector<bool> numeric_;  // Whether each field is numeric; filled lazily.
};

}  // namespace lodemill::detail
