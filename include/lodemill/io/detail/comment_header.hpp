#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/io/detail/sample.hpp"

namespace lodemill::detail {

/// The comments in `text`, which lies above the rows of `head`, that hold more than a rule of
/// dashes. NumPy and gnuplot users put the header in one.
inline std::vector<SampleRow> comments_in(std::string_view head, std::string_view text,
                                          const RowSyntax& syntax) {
  std::vector<SampleRow> comments;
  while (!text.empty()) {
    const auto line = take_line(text, syntax.newline);
    if (!line.starts_with('#') || line.find_first_not_of("#-=_*~+|,; \t") == std::string_view::npos)
      continue;
    const auto words = line.substr(line.find_first_not_of('#'));
    auto cells = split_fields(words, syntax);
    // Names may stand between commas above rows that have blanks.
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
  return 2 * std::ranges::count_if(cells,
                                   [](const std::string& cell) {
                                     return usual.contains(cell) || cell.starts_with('[') ||
                                            cell.starts_with('(') ||
                                            cell.find_first_of("/^%") != std::string::npos ||
                                            cell.starts_with("\u00b0");
                                   }) >
         std::ssize(cells);
}

/// Whether the words of a comment make a sentence, which may happen to have one for each column.
inline bool reads_as_prose(std::span<const std::string> words) {
  static const std::set<std::string_view> telling = {"The", "the", "This",      "this",     "of",
                                                     "by",  "for", "with",      "and",      "using",
                                                     "was", "are", "Generated", "generated"};
  return std::ranges::any_of(words, [](const std::string& word) {
    return telling.contains(word) || parse_number(word) || word.ends_with(':') ||
           word.ends_with(',') || word.find('=') != std::string::npos;
  });
}

}  // namespace lodemill::detail
