#pragma once

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// Tells which cells stand for a missing value. An empty one always does.
class MissingMarks {
 public:
  /// The defaults: NA, ?, NaN and the like.
  MissingMarks() = default;

  /// A number among the `marks` matches by its value. Numbers alone add to the defaults, and any
  /// other list replaces them.
  explicit MissingMarks(std::vector<std::string> marks) : chosen_{std::move(marks)} {
    for (const auto& mark : *chosen_) {
      if (const auto number = parse_number(mark)) numbers_.push_back(*number);
    }
    if (!numbers_.empty() && numbers_.size() == chosen_->size()) chosen_.reset();
  }

  /// Whether a cell of a categorical or label column is missing. A quoted default mark that is all
  /// letters is not: "NA" may be North America.
  [[nodiscard]] bool among_words(std::string_view cell, bool quoted = false) const {
    static constexpr std::array<std::string_view, 4> signs = {"?", "N/A", "n/a", "#N/A"};
    static constexpr std::array<std::string_view, 5> words = {"NA", "NaN", "nan", "null", "NULL"};
    if (cell.empty() || (!numbers_.empty() && has(numbers_, parse_number(cell)))) return true;
    if (!chosen_) return cell.size() <= 4 && (has(signs, cell) || (!quoted && has(words, cell)));
    return has(*chosen_, cell);
  }

  /// Whether a cell of a numeric column is missing. More marks, such as `None`, apply there.
  [[nodiscard]] bool among_numbers(std::string_view cell) const {
    static constexpr std::array<std::string_view, 10> words = {
        "nan", "-nan", "+nan", "-nan(ind)", "na", "n/a", "<na>", "none", "null", "\\n"};
    return among_words(cell) || (!chosen_ && cell.size() <= 9 && has(words, lower_case(cell)));
  }

  [[nodiscard]] bool is_mark(double value) const {
    return !numbers_.empty() && has(numbers_, value);
  }

 private:
  static bool has(const auto& list, const auto& item) {
    return std::find(list.begin(), list.end(), item) != list.end();
  }

  std::optional<std::vector<std::string>> chosen_;
  std::vector<double> numbers_;
};

/// Whether `cell` is a number, perhaps formatted as in `1,234.5`, `$12` or `12%`. A column of these
/// must not silently become categorical.
inline bool looks_numeric(std::string_view cell) {
  if (parse_number(cell)) return true;
  if (cell == "inf" || cell == "-inf" || cell == "Inf" || cell == "-Inf") return true;
  std::string bare{cell};
  for (const std::string_view mark :
       {"$", "%", "\u20ac", "\u00a3", "\u00a5", "\u00a0", "\u202f", "\u2212", " ", "'"}) {
    for (auto at = bare.find(mark); at != std::string::npos; at = bare.find(mark, at)) {
      bare.erase(at, mark.size());
    }
  }
  if (bare.size() > 2 && bare.front() == '(' && bare.back() == ')') {
    bare = bare.substr(1, bare.size() - 2);
  }
  if (bare.find(',') != std::string::npos) std::erase(bare, '.');
  std::erase(bare, ',');
  return parse_number(bare).has_value();
}

/// Whether `mark` in `cell` may be a thousands separator, as in `12,345`.
inline bool may_be_grouped(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const auto place = cell.find(mark);
  return place >= 1 && place <= 3 && cell.size() == place + 4 && cell[0] != '0' &&
         std::ranges::count_if(cell, is_digit) == std::ssize(cell) - 1;
}

inline constexpr char unknown_decimal_mark = '\0';

/// Parses a number whose decimal mark is `point`. The other mark (comma or period) is accepted too,
/// unless it may be a thousands separator.
inline std::optional<double> parse_cell(std::string_view cell, char point) {
  if ((point != ',' && may_be_grouped(cell, ',')) || (point != '.' && may_be_grouped(cell, '.')))
    return {};
  if (cell.find(',') == std::string_view::npos) return parse_number(cell);
  std::string dotted{cell};
  std::ranges::replace(dotted, ',', '.');
  return parse_number(dotted);
}

/// Whether a spreadsheet would run `cell` as a formula. Writers escape it with a leading apostrophe
/// and readers remove one, so leading apostrophes are ignored here. Numbers and a lone sign are
/// safe.
inline bool looks_like_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("' \t\r\n"), cell.size()));
  return cell.size() > 1 && std::string_view{"=+-@"}.find(cell.front()) != std::string_view::npos &&
         !parse_cell(cell, ',') && !parse_number(cell);
}

inline void require_utf8(std::string_view text) {
  if (!is_utf8(text)) {
    fail("the text is not UTF-8; name its encoding in the `encoding` option, such as ",
         "windows-1252");
  }
}

}  // namespace lodemill::detail
