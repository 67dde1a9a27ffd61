#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lodemill/core/error.hpp"
#include "lodemill/core/json.hpp"
#include "lodemill/data/number.hpp"

namespace lodemill::detail {

inline bool is_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 10> marks = {"",     "?",   "NA",  "N/A",  "n/a",
                                                             "#N/A", "NaN", "nan", "null", "NULL"};
  return cell.size() <= 4 && std::ranges::find(marks, cell) != marks.end();
}

/// Whether a writer meant `cell` as a quantity, though perhaps as in `1,234.5`, `$12` or `12%`.
/// A column of these must not silently become categories.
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

/// Whether `mark` in `cell` may part thousands, as in `12,345`.
inline bool may_be_grouped(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const auto place = cell.find(mark);
  return place >= 1 && place <= 3 && cell.size() == place + 4 && cell[0] != '0' &&
         std::ranges::count_if(cell, is_digit) == std::ssize(cell) - 1;
}

inline constexpr char unknown_point = '\0';

/// The number in a cell of a file whose decimal mark is `point`. The other mark is taken too,
/// unless it may part thousands.
inline std::optional<double> parse_cell(std::string_view cell, char point) {
  if ((point != ',' && may_be_grouped(cell, ',')) || (point != '.' && may_be_grouped(cell, '.')))
    return {};
  if (cell.find(',') == std::string_view::npos) return parse_number(cell);
  std::string dotted{cell};
  std::ranges::replace(dotted, ',', '.');
  return parse_number(dotted);
}

inline void require_utf8(std::string_view text) {
  if (!is_utf8(text)) {
    fail("the text is not UTF-8; name its encoding in the `encoding` option, such as ",
         "windows-1252");
  }
}

}  // namespace lodemill::detail
