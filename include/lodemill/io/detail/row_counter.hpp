#pragma once

#include <set>

#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/sample.hpp"

namespace lodemill::detail {

/// Whether a column only numbers the rows. In a file that is sorted by class it would be the best
/// feature, and worthless on other rows.
enum class Counter {
  no,
  unnamed,  ///< It counts the rows, but its name suggests a meaning, such as a time step.
  named
};

/// Whether `name` is like `Id`, `index`, `No.`, `PassengerId` or pandas' `Unnamed: 0`.
inline bool is_named_like_counter(std::string_view name) {
  static constexpr std::array<std::string_view, 14> usual = {
      "id",  "index", "idx",   "no",       "nr",        "sno",    "srno",
      "row", "rowid", "rowno", "rownames", "rownumber", "serial", "unnamed"};
  std::string letters = lower_case(name);
  const bool suffix =
      letters.ends_with("_id") || letters.ends_with(" id") || letters.ends_with(".id") ||
      name.ends_with("Id") ||
      (name.size() > 2 && name.ends_with("ID") && name.end()[-3] == letters.end()[-3]);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return suffix || name == "#" || std::ranges::count(usual, letters) > 0;
}

/// Classifies a column from the head of its file. A counter holds integers that rise by one. If
/// named like a counter, they may also skip or restart, as in a filtered or concatenated file, and
/// pandas' index may be in any order.
inline Counter counter_in(std::span<const SampleRow> rows, Index column, std::string_view name) {
  const bool named = is_named_like_counter(name);
  const Index steps = std::ssize(rows) - 1;
  Index ones = 0;
  Index rises = 0;
  std::set<Index> seen;
  for (Index i = 0, previous = 0; i <= steps; ++i) {
    const auto& cells = rows[i].cells;
    const auto digits =
        column < std::ssize(cells) ? canonical_integer(cells[column], true) : std::nullopt;
    const auto value = parse_integer<Index>(digits.value_or(""));
    if (!value) return Counter::no;
    rises += Index{i > 0 && *value > previous};
    ones += Index{i > 0 && *value > previous && *value - 1 == previous};
    if (!named && ones < i) return Counter::no;
    seen.insert(previous = *value);
  }
  if (!named) return steps >= 9 ? Counter::unnamed : Counter::no;
  const bool shuffled = name.starts_with("Unnamed: ") && seen.size() == rows.size();
  const bool counts =
      ones == steps || shuffled || (steps >= 9 && (rises == steps || 10 * ones >= 9 * steps));
  return steps >= 2 && counts ? Counter::named : Counter::no;
}

}  // namespace lodemill::detail
