#pragma once

#include <set>

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/arff.hpp"
#include "lodemill/io/detail/dialect.hpp"
#include "lodemill/io/detail/header.hpp"

namespace lodemill::detail {

/// Finds the dialect of a file from its head.
class DialectProbe {
 public:
  explicit DialectProbe(const FileHead& head) : head_{head}, options_{head.options} {
    if (head.text.starts_with("\xff\xfe") || head.text.starts_with("\xfe\xff")) {
      fail(head.name, ": the text is UTF-16, not UTF-8; set the `encoding` option to UTF-16");
    }
    if (head.text.find('\0') != std::string_view::npos) {
      fail(head.name, ": this is a binary file, not CSV or libsvm text",
           head.text.starts_with("\x93NUMPY") ? "; set the `format` option to npy"
           : head.text.starts_with("\x89HDF") ? "; set the `format` option to hdf5"
                                              : "");
    }
    dialect_.syntax.newline = newline_of(head.text);
    dialect_.body = after_skipped(head.text, options_.skip).data() - head.text.data();
    if (options_.skip > 0 && dialect_.body == std::ssize(head.text))
      fail(head.name, ": no rows are left after the ", options_.skip, " lines to `skip`");
    const bool arff = is_arff(head.text.substr(dialect_.body), dialect_.syntax.newline);
    choose_marks(arff);
    dialect_.format = options_.format != Format::detect ? options_.format
                      : arff                            ? Format::csv
                                                        : find_format();
    if (dialect_.format == Format::csv) probe_csv(arff);
    dialect_.body_line = head.line_at(dialect_.body, dialect_.syntax.newline);
  }

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }

  /// Whether `text`, from the start of a file, has enough rows to infer the dialect.
  static bool is_enough(std::string_view text, Index skip) {
    const char newline = newline_of(text);
    text = after_skipped(text, skip);
    if (is_arff(text, newline))
      text.remove_prefix(std::min(lower_case(text).find("@data"), text.size()));
    return std::ranges::count(text, newline) >= 32;
  }

 private:
  static char newline_of(std::string_view text) {
    const bool returns = text.find('\r') != std::string_view::npos &&
                         std::ranges::count(text, '\r') > 2 * std::ranges::count(text, '\n');
    return returns && text.find("\r\n") == std::string_view::npos ? '\r' : '\n';
  }

  /// `text` without a byte-order mark and its first `lines`.
  static std::string_view after_skipped(std::string_view text, Index lines) {
    if (lines < 0) fail("`skip` must be at least 0");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    for (const char newline = lines > 0 ? newline_of(text) : '\n'; lines > 0 && !text.empty();
         --lines)
      take_line(text, newline);
    return text;
  }

  void choose_marks(bool arff) {
    if (options_.missing_values) {
      std::ranges::for_each(*options_.missing_values, require_utf8);
      dialect_.marks = MissingMarks{*options_.missing_values};
    } else if (head_.schema != nullptr && head_.schema->missing_values) {
      dialect_.marks = MissingMarks{*head_.schema->missing_values};
    } else if (arff) {
      dialect_.marks = MissingMarks{{"?"}};
    }
  }

  [[nodiscard]] std::vector<SampleRow> sample(const RowSyntax& syntax) const {
    return sample_of(head_.text, dialect_.body, syntax, true);
  }

  [[nodiscard]] Format find_format() const {
    Index pairs = 0;
    Index others = 0;
    for (const auto& [cells, bytes] : sample(dialect_.syntax)) {
      const bool alone = cells.size() == 1 || cells[1].starts_with('#');
      if (alone && parse_number(cells[0])) continue;
      const bool starts_well = is_libsvm_pair(cells[0]) || is_libsvm_label(cells[0]);
      ++(starts_well && is_libsvm_pair(cells[alone ? 0 : 1]) ? pairs : others);
    }
    if (pairs + others == 0 && head_.schema != nullptr && head_.schema->sparse)
      return Format::libsvm;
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

  /// The delimiter that gives the most rows the same field count. In a tie, commas win only if they
  /// give more fields and are not all decimal marks. Blanks come last, since text contains them
  /// too.
  [[nodiscard]] char find_delimiter() const {
    char best = ',';
    Index best_fields = 0;
    double best_share = 0;
    for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
      if (delimiter == ' ' && best != '\t' && best_share >= 0.5) break;
      if (delimiter != ' ' && head_.text.find(delimiter) == std::string_view::npos) continue;
      auto syntax = dialect_.syntax;
      syntax.delimiter = delimiter;
      const auto rows = sample(syntax);
      const auto title = [](const SampleRow& row) { return row.cells.size() == 1; };
      auto titles = std::ranges::find_if_not(rows, title) - rows.begin();
      if (delimiter == ' ' || 2 * titles >= std::ssize(rows)) titles = 0;
      auto [fields, share] = usual_fields(std::span{rows}.subspan(titles));
      if (titles > 0) share *= 0.9999;
      if (delimiter == ',' && are_decimal_commas(rows, fields)) continue;
      const bool wins_tie = delimiter == ',' && fields > best_fields && has_delimiting_commas(rows);
      if (fields > 1 && (share > best_share || (share == best_share && wins_tie))) {
        std::tie(best, best_fields, best_share) = std::tuple{delimiter, fields, share};
      }
    }
    return best;
  }

  /// Whether all rows have a comma that does not stand between digits or before a blank.
  [[nodiscard]] bool has_delimiting_commas(std::span<const SampleRow> rows) const {
    return std::ranges::all_of(rows, [&](const SampleRow& row) {
      const auto text = head_.text.substr(row.bytes.begin, row.bytes.size());
      for (std::size_t i = 1; i + 1 < text.size(); ++i) {
        if (text[i] == ',' && text[i + 1] != ' ' &&
            !(is_digit(text[i - 1]) && is_digit(text[i + 1])))
          return true;
      }
      return false;
    });
  }

  /// Whether the rows with `fields` comma-separated fields are really blank-separated, with decimal
  /// commas, as in `1,5 2,25`. The single comma of `Room 1,5` is a delimiter.
  [[nodiscard]] bool are_decimal_commas(std::span<const SampleRow> rows, Index fields) const {
    return fields > 1 && std::ranges::all_of(rows, [&](const SampleRow& row) {
             if (std::ssize(row.cells) != fields) return true;
             auto text = head_.text.substr(row.bytes.begin, row.bytes.size());
             const auto words = split_fields(take_line(text, dialect_.syntax.newline), RowSyntax{});
             if (words.size() < 2 || (fields == 2 && words.back().find(',') != std::string::npos &&
                                      !looks_numeric(words.end()[-2])))
               return false;
             return std::ranges::all_of(words, [](const std::string& word) {
               return word.find(',') == std::string::npos ||
                      (is_digit(word.back()) && word.front() != ',' && parse_cell(word, ','));
             });
           });
  }

  /// Excel's line `sep=;` names the delimiter, and is not part of the table.
  std::optional<char> take_declared_delimiter() {
    auto rest = head_.text.substr(dialect_.body);
    const auto start = rest.substr(rest.starts_with('"') ? 1 : 0);
    if (take_line(rest, dialect_.syntax.newline).size() > 7 || start.size() < 5 ||
        lower_case(start.substr(0, 4)) != "sep=")
      return {};
    dialect_.body = rest.data() - head_.text.data();
    return start[4];
  }

  void probe_csv(bool arff) {
    auto& syntax = dialect_.syntax;
    syntax.quotes = true;
    if (arff) read_arff_header(head_, dialect_);
    auto rows = arff ? sample(syntax) : find_fields();
    const std::span<const SampleRow> body = arff ? rows : HeaderSearch{head_, dialect_, rows}.run();
    dialect_.profiles.resize(syntax.fields);
    std::vector<SampleRow> more;
    for (Index field = 0; field < syntax.fields; ++field) {
      FieldProfile& profile = dialect_.profiles[field];
      if (!arff) profile.kind = column_kind(body, syntax.fields, field, dialect_.marks);
      const std::string name = dialect_.header.empty() ? "" : dialect_.header[field];
      if (profile.kind != CellKind::number || counter_in(body, field, name) == Counter::no)
        continue;
      // A brief sample is too little to leave a column out.
      if (more.empty()) more = sample_of(head_.text, body.front().bytes.begin, syntax, false);
      profile.counter = counter_in(more, field, name);
    }
    dialect_.point = find_decimal_mark(body);
  }

  /// Settles the delimiter and the number of fields, and returns the rows that they give.
  std::vector<SampleRow> find_fields() {
    auto& syntax = dialect_.syntax;
    const auto declared = take_declared_delimiter();
    syntax.delimiter = options_.delimiter ? *options_.delimiter
                       : declared         ? *declared
                                          : find_delimiter();
    if (std::string_view{"\"\r\n.-"}.find(syntax.delimiter) != std::string_view::npos) {
      fail(quote({&syntax.delimiter, 1}), " cannot be the delimiter");
    }
    syntax.single_quotes = has_single_quotes();
    const auto rows = sample(syntax);
    syntax.fields = usual_fields(rows).first;
    if (rows.empty()) fail(head_.name, ": the file has no rows");
    syntax.starts_with_word = column_kind(std::span{rows}.subspan(1), syntax.fields, 0,
                                          dialect_.marks) != CellKind::number;
    return sample(syntax);
  }

  /// Apostrophes are quotes if that makes the rows' field counts more uniform. In a tie they are
  /// quotes unless a column holds one word both with and without them.
  [[nodiscard]] bool has_single_quotes() const {
    if (head_.text.find('\'') == std::string_view::npos) return true;
    auto syntax = dialect_.syntax;
    const double share_with = usual_fields(sample(syntax)).second;
    syntax.single_quotes = false;
    const auto rows = sample(syntax);
    if (const double share = usual_fields(rows).second; share != share_with)
      return share < share_with;
    std::set<std::pair<std::size_t, std::string>> cells;
    for (const auto& row : rows) {
      for (std::size_t column = 0; column < row.cells.size(); ++column)
        cells.emplace(column, row.cells[column]);
    }
    return std::ranges::none_of(cells, [&](const auto& cell) {
      return !cell.second.empty() && cells.contains({cell.first, '\'' + cell.second + '\''});
    });
  }

  /// A cell like `1,5` or `1.5` shows the decimal mark. If a semicolon file has only cells like
  /// `1,500`, their mark is taken as decimal, unless integers in the same column suggest thousands.
  [[nodiscard]] char find_decimal_mark(std::span<const SampleRow> rows) const {
    std::map<char, Index> sure;
    std::map<char, Index> marked;
    std::set<std::size_t> marked_columns;
    std::set<std::size_t> whole_columns;
    if (dialect_.syntax.delimiter == ',' && head_.text.find('"') == std::string_view::npos &&
        head_.text.find('\'') == std::string_view::npos)
      return '.';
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
    if (mixed || (marked[','] > 0) == (marked['.'] > 0)) return unknown_decimal_mark;
    return marked[','] > 0 ? ',' : '.';
  }

  const FileHead& head_;
  const ReadOptions& options_;
  Dialect dialect_;
};

}  // namespace lodemill::detail
