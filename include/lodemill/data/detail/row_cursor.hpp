#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/detail/number.hpp"

namespace lodemill {

inline constexpr Index max_row_bytes = Index{1} << 26;

/// How a text is split into rows and fields.
struct RowSyntax {
  char newline = '\n';
  char delimiter = ' ';
  bool quotes = false;  ///< A field that starts with a quote may hold delimiters and line breaks.
  /// A line like `#N/A,3,4` with this many fields is a row, not a comment.
  Index fields = 0;
  /// Whether the first column holds text, so that `#123,3,4` is a row and not commented out.
  bool starts_with_word = false;
  char comment = '#';         ///< Starts a line that is not a row.
  bool single_quotes = true;  ///< Apostrophes may enclose a field too.

  [[nodiscard]] bool is_blank(char letter) const {
    return letter == ' ' || letter == '\r' || (letter == '\t' && delimiter != '\t');
  }

  [[nodiscard]] bool separates(char letter) const {
    return letter == delimiter || (delimiter == ' ' && letter == '\t');
  }
};

namespace detail {

/// Lines that have the form of a row, but were not taken as one.
struct SkippedLines {
  Index count = 0;
  Index first = 0;  ///< The line number of the first one.

  /// Adds those of a later text, whose lines are numbered from `line`.
  void add(SkippedLines later, Index line) {
    if (count == 0) first = line + later.first;
    count += later.count;
  }
};

/// Steps through the rows of a text that starts at the start of a line, past comments and rows with
/// nothing in them.
class RowCursor {
 public:
  RowCursor(std::string_view text, const RowSyntax& syntax)
      : text_{text}, syntax_{syntax}, quote_{syntax.quotes ? text.find('"') : none} {}

  /// Moves past the end of a row in which a quote is open where the text starts.
  void finish_quoted_row() { move_past(row_end(closing_quote(0))); }

  /// Moves to the next row, and returns whether there is one.
  bool next() {
    while (place_ < text_.size()) {
      const std::size_t start = place_;
      const auto line = text_.substr(start, line_end(start) - start);
      if (!is_row(line)) {
        move_past(start + line.size());
        continue;
      }
      row_start_ = start;
      const std::size_t end = quote_ < start + line.size() ? row_end(start) : start + line.size();
      row_ = text_.substr(start, end - start);
      if (row_.ends_with('\r')) row_.remove_suffix(1);
      move_past(end);
      return true;
    }
    return false;
  }

  /// The current row, without its line end.
  [[nodiscard]] std::string_view row() const { return row_; }

  /// Where the text after the current row starts.
  [[nodiscard]] Index place() const { return static_cast<Index>(place_); }

  /// Whether the text has ended inside a quote.
  [[nodiscard]] bool in_quote() const { return in_quote_; }

  /// Lines of delimiters only, and comments with as many fields as a row, numbered from 0.
  [[nodiscard]] SkippedLines empty_rows() const { return empty_rows_; }
  [[nodiscard]] SkippedLines commented_rows() const { return commented_rows_; }

  /// The number of lines before the current row. Takes linear time, so keep it out of loops.
  [[nodiscard]] Index lines_before() const {
    return std::ranges::count(text_.substr(0, row_start_), syntax_.newline);
  }

 private:
  static constexpr std::size_t none = std::string_view::npos;

  [[nodiscard]] std::size_t line_end(std::size_t from) const {
    return std::min(text_.find(syntax_.newline, from), text_.size());
  }

  void move_past(std::size_t end) {
    place_ = std::min(end + 1, text_.size());
    if (quote_ < place_)
      quote_ = text_.substr(place_).starts_with('"') ? place_ : text_.find('"', place_);
  }

  bool is_row(std::string_view line) {
    bool first_field = true;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (syntax_.is_blank(line[i])) continue;
      if (line[i] != syntax_.delimiter) {
        return line[i] != syntax_.comment || !first_field ||
               (line[i] == '#' && is_row_with_hash(line.substr(i)));
      }
      first_field = false;
    }
    if (!first_field) note(empty_rows_);
    return false;
  }

  bool is_row_with_hash(std::string_view line) {
    if (syntax_.fields < 2 || count_fields(line) != syntax_.fields) return false;
    const char next = line[1];
    const bool number = is_digit(next) || next == '-' || next == '+' || next == '.';
    // A spreadsheet fills a cell that is too narrow with hashes.
    const bool overflow =
        line.starts_with("###") && line[line.find_first_not_of('#')] == syntax_.delimiter;
    const bool word = !syntax_.is_blank(next) && next != '#' && !number && syntax_.delimiter != ' ';
    const bool tag = !syntax_.is_blank(next) && next != '#' && syntax_.starts_with_word;
    if (!overflow && !word && !tag) note(commented_rows_);
    return overflow || word || tag;
  }

  [[nodiscard]] Index count_fields(std::string_view line) const {
    Index fields = 1;
    bool quoted = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      quoted = quoted != (line[i] == '"');
      const bool more_blanks =
          syntax_.delimiter == ' ' && (i + 1 == line.size() || syntax_.is_blank(line[i + 1]));
      fields += Index{!quoted && syntax_.separates(line[i]) && !more_blanks};
    }
    return fields;
  }

  void note(SkippedLines& lines) const {
    if (lines.count++ == 0)
      lines.first = std::ranges::count(text_.substr(0, place_), syntax_.newline);
  }

  /// The position of the quote that closes a field whose content starts at `from`.
  std::size_t closing_quote(std::size_t from) {
    for (;; from += 2) {
      // Most fields end sooner than a call of memchr does.
      const std::size_t near = std::min(from + 16, text_.size());
      while (from < near && text_[from] != '"') ++from;
      if (from >= near) from = text_.find('"', from);
      in_quote_ = from == none;
      if (in_quote_) return text_.size();
      if (from + 1 == text_.size() || text_[from + 1] != '"') return from;
    }
  }

  /// The end of a row with quotes, from its start or from a closing quote.
  std::size_t row_end(std::size_t from) {
    bool field_start = from == row_start_;
    for (; from < text_.size() && text_[from] != syntax_.newline; ++from) {
      const char letter = text_[from];
      if (letter == '"' && field_start) from = closing_quote(from + 1);
      field_start = syntax_.separates(letter) || (field_start && syntax_.is_blank(letter));
    }
    return std::min(from, text_.size());
  }

  std::string_view text_;
  RowSyntax syntax_;
  std::size_t quote_;  // The first quote from `place_` on.
  std::size_t place_ = 0;
  std::size_t row_start_ = none;
  std::string_view row_;
  bool in_quote_ = false;
  SkippedLines empty_rows_;
  SkippedLines commented_rows_;
};

/// Calls `parse(row)` for each row of `text`, and puts the file and the line before its errors.
template <class Parse>
void for_each_row(std::string_view text, const RowSyntax& syntax, std::string_view file,
                  Index first_line, Parse parse) {
  RowCursor cursor{text, syntax};
  try {
    while (cursor.next()) parse(cursor.row());
  } catch (const Error& error) {
    fail(file, ':', first_line + cursor.lines_before(), ": ", error.what());
  }
}

}  // namespace detail
}  // namespace lodemill
