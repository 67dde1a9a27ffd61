#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/cells.hpp"
#include "lodemill/data/fields.hpp"
#include "lodemill/data/header.hpp"
#include "lodemill/data/read_options.hpp"
#include "lodemill/data/rows.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// How a file is written.
struct Dialect {
  Format format = Format::csv;
  RowSyntax syntax;
  char point = '.';
  Index body = 0;                   ///< Where the rows start, after any title and header.
  Index body_line = 1;              ///< The line that starts there.
  Index header_line = 0;            ///< 0 without a header.
  std::vector<std::string> header;  ///< Empty without one.
  std::vector<CellKind> kinds;      ///< What each field holds in the head of the file.
};

/// Finds the dialect of a file from its head: some whole lines from its start.
class DialectProbe {
 public:
  /// `schema`, if not null, is what the file is expected to hold.
  DialectProbe(std::string_view head, const File& file, const Schema* schema)
      : head_{head}, name_{file.path.string()}, options_{file.options}, schema_{schema} {
    if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
      fail(name_, ": the text is UTF-16, not UTF-8; set the `encoding` option to UTF-16");
    }
    if (head.find('\0') != std::string_view::npos) {
      fail(name_, ": this is a binary file, not CSV or libsvm text");
    }
    if (head.starts_with("\xef\xbb\xbf")) dialect_.body = 3;
    if (std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n')) {
      dialect_.syntax.newline = head.find("\r\n") == std::string_view::npos ? '\r' : '\n';
    }
    dialect_.format = options_.format == Format::detect ? find_format() : options_.format;
    if (dialect_.format == Format::csv) probe_csv();
    dialect_.body_line = line_at(dialect_.body);
  }

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }

 private:
  static constexpr std::size_t sample_rows = 1000;
  static constexpr std::size_t max_title_rows = 20;

  [[nodiscard]] Index line_at(Index offset) const {
    return 1 + std::ranges::count(head_.substr(0, offset), dialect_.syntax.newline);
  }

  [[nodiscard]] std::vector<SampleRow> sample(const RowSyntax& syntax) const {
    std::vector<SampleRow> rows;
    RowCursor cursor{head_.substr(dialect_.body), syntax};
    while (rows.size() < sample_rows && cursor.next()) {
      rows.push_back({split_fields(cursor.row(), syntax),
                      {cursor.row().data() - head_.data(), dialect_.body + cursor.place()}});
    }
    return rows;
  }

  [[nodiscard]] Format find_format() const {
    Index pairs = 0;
    Index others = 0;
    for (const auto& [cells, bytes] : sample(dialect_.syntax)) {
      const bool alone = cells.size() == 1 || cells[1].starts_with('#');
      if (alone && parse_number(cells[0])) continue;
      ++(!alone && is_libsvm_pair(cells[1]) && is_libsvm_label(cells[0]) ? pairs : others);
    }
    if (pairs + others == 0 && schema_ != nullptr && schema_->sparse) return Format::libsvm;
    return pairs > 0 && pairs >= others && !options_.delimiter ? Format::libsvm : Format::csv;
  }

  static bool is_libsvm_pair(std::string_view word) {
    const auto colon = word.find(':');
    return colon != std::string_view::npos && word.find_first_of(",;:", colon + 1) == word.npos &&
           (word.starts_with("qid:") || parse_integer<Index>(word.substr(0, colon)));
  }

  static bool is_libsvm_label(std::string_view word) {
    return word.find_first_of(",;/") == word.npos
               ? word.find('-', 1) == word.npos
               : word.find_first_not_of("0123456789,") == word.npos;
  }

  /// The most common number of fields, and the share of the rows that have it.
  static std::pair<Index, double> usual_fields(std::span<const SampleRow> rows) {
    std::map<Index, Index> counts;
    std::pair<Index, Index> best;
    for (const auto& row : rows) {
      const Index fields = std::ssize(row.cells);
      if (++counts[fields] > best.second) best = {fields, counts[fields]};
    }
    return {best.first,
            rows.empty() ? 0 : static_cast<double>(best.second) / static_cast<double>(rows.size())};
  }

  /// The delimiter that gives most rows one number of fields. In a tie, commas win only if they
  /// give more fields and are not all decimal marks. Blanks come last, since they also part words.
  [[nodiscard]] char find_delimiter() const {
    char best = ',';
    Index best_fields = 0;
    double best_share = 0;
    for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
      if (delimiter == ' ' && best != '\t' && best_share >= 0.5) break;
      auto syntax = dialect_.syntax;
      syntax.delimiter = delimiter;
      const auto rows = sample(syntax);
      const auto title = [](const SampleRow& row) { return row.cells.size() == 1; };
      auto titles = std::ranges::find_if_not(rows, title) - rows.begin();
      if (delimiter == ' ' || 2 * titles >= std::ssize(rows)) titles = 0;
      auto [fields, share] = usual_fields(std::span{rows}.subspan(titles));
      if (titles > 0) share *= 0.9999;
      const bool wins_tie = delimiter == ',' && fields > best_fields && has_parting_commas(rows);
      if (fields > 1 && (share > best_share || (share == best_share && wins_tie))) {
        std::tie(best, best_fields, best_share) = std::tuple{delimiter, fields, share};
      }
    }
    return best;
  }

  /// Whether all rows have a comma that does not stand between digits or before a blank.
  [[nodiscard]] bool has_parting_commas(std::span<const SampleRow> rows) const {
    return std::ranges::all_of(rows, [&](const SampleRow& row) {
      const auto text = head_.substr(row.bytes.begin, row.bytes.size());
      for (std::size_t i = 1; i + 1 < text.size(); ++i) {
        if (text[i] == ',' && text[i + 1] != ' ' &&
            !(is_digit(text[i - 1]) && is_digit(text[i + 1])))
          return true;
      }
      return false;
    });
  }

  void probe_csv() {
    auto& syntax = dialect_.syntax;
    syntax.quotes = true;
    syntax.delimiter = options_.delimiter ? *options_.delimiter : find_delimiter();
    if (std::string_view{"\"\r\n.-"}.find(syntax.delimiter) != std::string_view::npos) {
      fail(quote({&syntax.delimiter, 1}), " cannot be the delimiter");
    }
    auto rows = sample(syntax);
    syntax.fields = usual_fields(rows).first;
    if (rows.empty()) fail(name_, ": the file has no rows");
    const auto below_first = std::span{rows}.subspan(1);
    syntax.starts_with_word = column_kind(below_first, syntax.fields, 0) != CellKind::number;
    rows = sample(syntax);

    name_row_names(rows);
    const auto body = take_header(rows);
    for (Index field = 0; field < syntax.fields; ++field) {
      dialect_.kinds.push_back(column_kind(body, syntax.fields, field));
    }
    dialect_.point = find_point(body);
  }

  /// R leaves the column of row names out of the header.
  void name_row_names(std::span<SampleRow> rows) const {
    const Index fields = dialect_.syntax.fields;
    const auto below = rows.subspan(1);
    if (std::ssize(rows.front().cells) != fields - 1 || fields < 3 ||
        column_kind(below, fields, fields - 1) == CellKind::unknown)
      return;
    std::set<std::string_view> names;
    for (const auto& row : below) {
      if (parse_integer<Index>(row.cells[0]) || !looks_numeric(row.cells[0]))
        names.insert(row.cells[0]);
    }
    auto header = rows.front().cells;
    header.insert(header.begin(), "");
    if (names.size() == below.size() && role_of(header, below) == RowRole::header)
      rows.front().cells = header;
  }

  /// Moves the body past the header and any titles above it, and returns the rows below.
  std::span<const SampleRow> take_header(std::span<const SampleRow> rows) {
    if (options_.header == false) return rows;
    std::size_t titles = 0;
    while (titles < std::min(rows.size() - 1, max_title_rows) && is_title(rows[titles])) ++titles;
    if (titles > 0 && role(rows.subspan(titles)) != RowRole::header) titles = 0;
    const auto& first = rows[titles];
    if (first.cells.size() == 1 && dialect_.syntax.fields > 1) {
      fail(name_, ':', line_at(first.bytes.begin), ": this line has one field, where most have ",
           dialect_.syntax.fields, "; a title needs a header below it, or a # before it");
    }
    const auto found = options_.header == true ? RowRole::header : role(rows.subspan(titles));
    if (found == RowRole::unclear) {
      fail(name_, ':', line_at(first.bytes.begin), ": cannot tell whether ",
           quote(head_.substr(first.bytes.begin, first.bytes.size() - 1)),
           " is a header or a row; set the `header` option");
    }
    if (found == RowRole::data) {
      take_commented_header(rows);
      return rows;
    }
    set_header(first.cells, first.bytes.begin);
    dialect_.body = first.bytes.end;
    return rows.subspan(titles + 1);
  }

  /// NumPy and gnuplot users put the header in the comment just above the rows.
  void take_commented_header(std::span<const SampleRow> rows) {
    auto above = head_.substr(0, rows.front().bytes.begin).substr(dialect_.body);
    if (above.empty()) return;
    above.remove_suffix(1);
    above.remove_prefix(above.rfind(dialect_.syntax.newline) + 1);
    if (!above.starts_with('#')) return;
    const auto cells = split_fields(above.substr(1), dialect_.syntax);
    // For a model, only its own names tell a header from prose.
    const bool prose_fits =
        schema_ != nullptr || std::set(cells.begin(), cells.end()).size() < cells.size();
    if (std::ssize(cells) == dialect_.syntax.fields &&
        (names_a_column(cells) || (!prose_fits && role_of(cells, rows) == RowRole::header))) {
      set_header(cells, above.data() - head_.data());
    }
  }

  void set_header(const std::vector<std::string>& cells, Index offset) {
    dialect_.header = cells;
    dialect_.header_line = line_at(offset);
    auto& fields = dialect_.syntax.fields;
    while (std::ssize(dialect_.header) > fields && dialect_.header.back().empty()) {
      dialect_.header.pop_back();
    }
    fields = std::ssize(dialect_.header);
  }

  [[nodiscard]] bool is_title(const SampleRow& row) const {
    const auto empty = [](const std::string& cell) { return cell.empty(); };
    return std::ssize(row.cells) != dialect_.syntax.fields ||
           (row.cells.size() > 1 && std::all_of(row.cells.begin() + 1, row.cells.end(), empty));
  }

  [[nodiscard]] RowRole role(std::span<const SampleRow> rows) const {
    if (names_a_column(rows.front().cells)) return RowRole::header;
    if (is_known_row(rows.front().cells)) return RowRole::data;
    return role_of(rows.front().cells, rows.subspan(1));
  }

  /// Whether `cells` hold all the names that the schema or the options call columns by.
  [[nodiscard]] bool names_a_column(const std::vector<std::string>& cells) const {
    const std::set<std::string_view> present(cells.begin(), cells.end());
    if (schema_ != nullptr && !schema_->columns.empty()) {
      return std::ranges::all_of(
          schema_->columns, [&](const Column& column) { return present.contains(column.name); });
    }
    const auto& label = options_.label.name;
    return !label.empty() && !looks_numeric(label) && present.contains(label);
  }

  /// Whether one of `cells` is a category or a class that the schema knows.
  [[nodiscard]] bool is_known_row(const std::vector<std::string>& cells) const {
    if (schema_ == nullptr) return false;
    const std::set<std::string_view> present(cells.begin(), cells.end());
    const auto shows = [&](const std::vector<std::string>& names) {
      return std::ranges::any_of(names, [&](const auto& name) { return present.contains(name); });
    };
    return shows(schema_->classes.names) ||
           std::ranges::any_of(schema_->columns,
                               [&](const auto& c) { return shows(c.categories); });
  }

  /// A cell like `1,5` or `1.5` shows the decimal mark. With only cells like `1,500`, a semicolon
  /// file is taken at its word, unless whole numbers in the same column suggest thousands.
  [[nodiscard]] char find_point(std::span<const SampleRow> rows) const {
    std::map<char, Index> sure;
    std::map<char, Index> marked;
    std::set<std::size_t> marked_columns;
    std::set<std::size_t> whole_columns;
    for (const auto& row : rows) {
      for (std::size_t column = 0; column < row.cells.size(); ++column) {
        const auto& cell = row.cells[column];
        const auto place = cell.find_first_of(",.");
        if (place == std::string::npos && parse_number(cell)) whole_columns.insert(column);
        if (place == std::string::npos || !parse_cell(cell, cell[place])) continue;
        marked_columns.insert(column);
        ++marked[cell[place]];
        sure[cell[place]] += Index{!may_be_grouped(cell, cell[place])};
      }
    }
    if (sure[','] + sure['.'] > 0 || dialect_.syntax.delimiter != ';')
      return sure[','] > sure['.'] ? ',' : '.';
    const bool mixed = std::ranges::any_of(
        marked_columns, [&](std::size_t c) { return whole_columns.contains(c); });
    if (mixed || (marked[','] > 0) == (marked['.'] > 0)) return unknown_point;
    return marked[','] > 0 ? ',' : '.';
  }

  std::string_view head_;
  std::string name_;
  const ReadOptions& options_;
  const Schema* schema_;
  Dialect dialect_;
};

}  // namespace lodemill::detail
