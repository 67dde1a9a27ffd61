#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/number.hpp"
#include "lodemill/data/rows.hpp"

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

  /// Takes the next field if it is a short decimal and nothing else.
  bool take_number(double& value, char point) {
    const char* const after = scan_short_decimal(place_, end_, value, point);
    if (after == nullptr || (after != end_ && *after != syntax_.delimiter)) return false;
    place_ = after;
    step();
    return true;
  }

  /// Takes the next field, without its quotes and the blanks around it.
  std::string_view take() {
    const bool quoted = place_ != end_ && *place_ == '"';
    auto field = quoted ? take_quoted() : std::string_view{};
    const char* const start = place_;
    while (place_ != end_ && !syntax_.separates(*place_)) ++place_;
    const auto rest = trim({start, place_});
    malformed_ = malformed_ || (quoted && !rest.empty());
    step();
    return quoted ? trim(field) : rest;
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

  const char* place_;
  const char* end_;
  RowSyntax syntax_;
  std::string& scratch_;
  bool done_ = false;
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
