#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/io/detail/sample.hpp"

namespace lodemill::detail {

enum class RowRole { header, data, unclear };

/// Whether `cells` are 0, 1, 2..., as data frames name their columns when they have no names. The
/// first may be empty, and the last a word.
inline bool counts_columns(std::span<const std::string> cells) {
  if (!cells.empty() && cells.front().empty()) cells = cells.subspan(1);
  if (!cells.empty() && !looks_numeric(cells.back())) cells = cells.first(cells.size() - 1);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != concat(i)) return false;
  }
  return cells.size() >= 3;
}

/// Whether `cells` name the columns of the rows `below`. Each column votes: a word above numbers is
/// a name, and a number above numbers or a word that recurs is data.
inline RowRole role_of(const std::vector<std::string>& cells, std::span<const SampleRow> below,
                       const MissingMarks& marks) {
  const Index fields = std::ssize(cells);
  const Index copies = std::ranges::count(below, cells, &SampleRow::cells);
  const bool rare_copies = 20 * copies < std::ssize(below);
  Index names = 0;
  Index data = 0;
  Index word_columns = 0;
  Index strangers = 0;  // Words that do not recur, in a column whose other words do.
  Index numbers_over_fractions = 0;
  for (Index column = 0; column < fields; ++column) {
    const auto& cell = cells[column];
    if (cell.empty()) continue;
    const CellKind kind = column_kind(below, fields, column, marks);
    std::set<std::string_view> seen;
    for (const auto& row : below) {
      if (std::ssize(row.cells) >= fields && !(rare_copies && row.cells == cells))
        seen.insert(row.cells[column]);
    }
    if (kind == CellKind::word) {
      ++word_columns;
      data += Index{seen.contains(cell) || marks.among_words(cell)};
      strangers += Index{!seen.contains(cell) && 10 * seen.size() <= below.size()};
    } else if (looks_numeric(cell) || marks.among_numbers(cell)) {
      ++data;
      numbers_over_fractions += Index{std::ranges::any_of(seen, [](std::string_view other) {
        return other.find_first_of(".,") != std::string_view::npos;
      })};
    } else {
      ++names;
    }
  }
  if (counts_columns(cells)) return numbers_over_fractions > 0 ? RowRole::header : RowRole::unclear;
  // In files that were joined, the header recurs whole.
  if (data == 0 || names + strangers > data || (copies > 0 && names > 0)) return RowRole::header;
  const bool odd_one_out = word_columns > 0 && strangers == word_columns;
  return names > 0 || odd_one_out ? RowRole::unclear : RowRole::data;
}

}  // namespace lodemill::detail
