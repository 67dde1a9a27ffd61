#pragma once

#include <set>

#include "lodemill/data/detail/number.hpp"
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
  Index unseen_words = 0;  // Words not seen below, in a column with few distinct values.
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
      unseen_words += Index{!seen.contains(cell) && 10 * seen.size() <= below.size()};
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
  // In concatenated files, the whole header recurs.
  if (data == 0 || names + unseen_words > data || (copies > 0 && names > 0)) return RowRole::header;
  const bool odd_one_out = word_columns > 0 && unseen_words == word_columns;
  return names > 0 || odd_one_out ? RowRole::unclear : RowRole::data;
}

/// The comment lines in `text`, the part of `head` above the rows, except rules such as `# ----`.
/// NumPy and gnuplot users put the header in a comment.
inline std::vector<SampleRow> comments_in(std::string_view head, std::string_view text,
                                          const RowSyntax& syntax) {
  std::vector<SampleRow> comments;
  while (!text.empty()) {
    const auto line = take_line(text, syntax.newline);
    if (!line.starts_with('#') || line.find_first_not_of("#-=_*~+|,; \t") == std::string_view::npos)
      continue;
    const auto words = line.substr(line.find_first_not_of('#'));
    auto cells = split_fields(words, syntax);
    // The names may be comma-separated even if the rows are blank-separated.
    if (syntax.delimiter == ' ') {
      auto listed = split_fields(words, {.delimiter = ','});
      if (std::ssize(listed) == syntax.fields && std::ssize(cells) <= syntax.fields) cells = listed;
    }
    comments.push_back({cells, {line.data() - head.data(), text.data() - head.data()}});
  }
  return comments;
}

/// Whether most cells are units, such as `m/s`, `[K]` or `kg`.
inline bool reads_as_units(std::span<const std::string> cells) {
  static const std::set<std::string_view> usual = {
      "",    "-",  "1",  "m", "cm",  "mm", "um", "nm", "km",  "s",   "ms",  "us",
      "ns",  "ps", "fs", "h", "min", "g",  "kg", "K",  "C",   "Pa",  "kPa", "MPa",
      "bar", "N",  "J",  "W", "eV",  "V",  "A",  "Hz", "mol", "rad", "deg"};
  const auto is_unit = [](const std::string& cell) {
    return usual.contains(cell) || cell.starts_with('[') || cell.starts_with('(') ||
           cell.find_first_of("/^%") != std::string::npos || cell.starts_with("\u00b0");
  };
  return 2 * std::ranges::count_if(cells, is_unit) > std::ssize(cells);
}

/// Whether the words of a comment make a sentence, which may happen to have one for each column.
inline bool reads_as_prose(std::span<const std::string> words) {
  static const std::set<std::string_view> prose_words = {
      "The",  "the", "This",  "this", "of",  "by",        "for",
      "with", "and", "using", "was",  "are", "Generated", "generated"};
  return std::ranges::any_of(words, [](const std::string& word) {
    return prose_words.contains(word) || parse_number(word) || word.ends_with(':') ||
           word.ends_with(',') || word.find('=') != std::string::npos;
  });
}

}  // namespace lodemill::detail
