#pragma once

#include "lodemill/data/detail/number.hpp"
#include "lodemill/data/detail/row_cursor.hpp"
#include "lodemill/io/detail/cells.hpp"

namespace lodemill::detail {

/// Steps through the fields of a row of delimited text.
class FieldCursor {
 public:
  /// `scratch` holds the text of a quoted field that needs rewriting.
  FieldCursor(std::string_view row, const RowSyntax& syntax, std::string& scratch)
      : place_{row.data()}, end_{row.data() + row.size()}, syntax_{syntax}, scratch_{scratch} {
    skip_blanks();
  }

  [[nodiscard]] bool done() const { return done_; }

  /// Whether a quoted field so far was not closed, or had text after its closing quote.
  [[nodiscard]] bool malformed() const { return malformed_; }

  /// Whether the last field stood in quotes.
  [[nodiscard]] bool quoted() const { return quoted_; }

  /// Takes the next field if it is a short decimal and nothing else, perhaps in quotes.
  bool take_number(double& value, char point) {
    const bool quoted = place_ != end_ && *place_ == '"';
    const char* after = scan_short_decimal(place_ + int{quoted}, end_, value, point);
    if (quoted && after != nullptr) after = after != end_ && *after == '"' ? after + 1 : nullptr;
    if (after == nullptr || (after != end_ && *after != syntax_.delimiter)) return false;
    place_ = after;
    step();
    return true;
  }

  /// Takes the next field, without its quotes, surrounding blanks, and the apostrophe that escapes
  /// a spreadsheet formula.
  [[gnu::always_inline]] std::string_view take() {
    const char first = place_ != end_ ? *place_ : ' ';
    quoted_ = first == '"' || (first == '\'' && syntax_.single_quotes && take_single_quoted());
    const std::string_view within = first == '"' ? take_quoted() : scratch_;
    const char* const start = place_;
    while (place_ != end_ && !syntax_.separates(*place_)) ++place_;
    const auto rest = trim({start, place_});
    malformed_ = malformed_ || (quoted_ && !rest.empty());
    step();
    const auto field = quoted_ ? trim(within) : rest;
    return field.starts_with('\'') && looks_like_formula(field) ? field.substr(1) : field;
  }

 private:
  void skip_blanks() {
    while (place_ != end_ && syntax_.is_blank(*place_)) ++place_;
  }

  /// Moves from the end of a field to the start of the next.
  void step() {
    done_ = place_ == end_;
    if (done_) return;
    ++place_;
    skip_blanks();
    done_ = place_ == end_ && syntax_.delimiter == ' ';
  }

  [[nodiscard]] std::string_view trim(std::string_view text) const {
    while (!text.empty() && syntax_.is_blank(text.back())) text.remove_suffix(1);
    while (!text.empty() && syntax_.is_blank(text.front())) text.remove_prefix(1);
    return text;
  }

  /// A doubled quote stands for one, and any kind of line break becomes "\n".
  std::string_view take_quoted() {
    const char* close = place_ + 1;
    while (close != end_ && *close != '"' && *close != '\r') ++close;
    if (close != end_ && *close == '"' && (close + 1 == end_ || close[1] != '"'))
      return {std::exchange(place_, close + 1) + 1, close};
    scratch_.clear();
    for (++place_; place_ != end_; ++place_) {
      const bool last = place_ + 1 == end_;
      if (*place_ == '"' && (last || place_[1] != '"')) {
        ++place_;
        return scratch_;
      }
      if (*place_ == '"' || (*place_ == '\r' && !last && place_[1] == '\n')) ++place_;
      scratch_ += *place_ == '\r' ? '\n' : *place_;
    }
    malformed_ = true;
    return scratch_;
  }

  /// An apostrophe is a quote only if another ends a field before any starts one, so
  /// `'s-Gravenhage` stays as it is. Within, one may be doubled or follow a backslash.
  bool take_single_quoted() {
    scratch_.clear();
    for (const char* letter = place_ + 1; letter != end_; scratch_ += *letter++) {
      const char next = letter + 1 != end_ ? letter[1] : ' ';
      if ((*letter == '\'' && next == '\'') ||
          (*letter == '\\' && (next == '\'' || next == '\\'))) {
        ++letter;
      } else if (*letter == '\'') {
        const char* after = letter + 1;
        while (after != end_ && !syntax_.separates(*after) && syntax_.is_blank(*after)) ++after;
        if (after == end_ || syntax_.separates(*after)) {
          place_ = after;
          return true;
        }
        if (syntax_.separates(letter[-1]) || syntax_.is_blank(letter[-1])) break;
      }
    }
    return false;
  }

  const char* place_;
  const char* end_;
  RowSyntax syntax_;
  std::string& scratch_;
  bool done_ = false;
  bool quoted_ = false;
  bool malformed_ = false;
};

inline std::vector<std::string> split_fields(std::string_view row, const RowSyntax& syntax) {
  std::string scratch;
  std::vector<std::string> fields;
  for (FieldCursor cursor{row, syntax, scratch}; !cursor.done();)
    fields.emplace_back(cursor.take());
  return fields;
}

}  // namespace lodemill::detail
