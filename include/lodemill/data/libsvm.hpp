#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/cells.hpp"
#include "lodemill/data/number.hpp"
#include "lodemill/data/one_hot.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

constexpr bool is_libsvm_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\r';
}

/// The text from `cursor` up to a blank or a comment.
inline std::string_view libsvm_word(const char* cursor, const char* end) {
  return {cursor, std::find_if(cursor, end, [](char c) { return is_libsvm_blank(c) || c == '#'; })};
}

/// The label that a row starts with.
inline std::string_view libsvm_label(std::string_view row) {
  const char* const end = row.data() + row.size();
  return libsvm_word(std::find_if_not(row.data(), end, is_libsvm_blank), end);
}

/// Throws unless `label` is a number.
inline void check_libsvm_label(std::string_view label) {
  if (parse_number(label)) return;
  require_utf8(label);
  if (label.find(':') != std::string_view::npos) fail("the row has no label before ", quote(label));
  if (label.find(',') != std::string_view::npos) {
    fail(quote(label), " lists several labels, but a row has one class");
  }
  fail("the label ", quote(label),
       " is not a number; if this is not a libsvm file, set the `format` option");
}

/// The pair that `word` spells in any of its forms, or an error.
inline Pair parse_pair(std::string_view word) {
  require_utf8(word);
  const auto colon = word.find(':');
  if (colon == std::string_view::npos) fail(quote(word), " is not of the form index:value");
  const auto column = parse_integer<Index>(word.substr(0, colon));
  if (!column || *column < 0 || *column >= max_width) {
    fail(quote(word), ": an index is a whole number from 0 to ", max_width - 1);
  }
  const auto value = parse_number(word.substr(colon + 1));
  if (!value) {
    fail(quote(word),
         colon + 1 == word.size() ? " has no value" : ": the value is not a finite number");
  }
  return {static_cast<std::int32_t>(*column), *value};
}

/// Reads a pair like `12:0.5` at `cursor` and returns its end, or null for any other text.
inline const char* scan_plain_pair(const char* cursor, const char* end, Pair& pair) {
  const char* const first = cursor;
  std::uint64_t column = 0;
  for (; cursor != end && is_digit(*cursor); ++cursor) column = 10 * column + (*cursor - '0');
  if (cursor == first || cursor - first > 8 || column >= max_width || cursor == end ||
      *cursor != ':') {
    return nullptr;
  }
  pair.column = static_cast<std::int32_t>(column);
  cursor = scan_short_decimal(cursor + 1, end, pair.value);
  return cursor != nullptr && (cursor == end || *cursor == ' ') ? cursor : nullptr;
}

/// Fills `pairs` with those after the label of `row`, by rising index. Throws on a malformed one.
inline void parse_libsvm_pairs(std::string_view row, std::vector<Pair>& pairs) {
  pairs.clear();
  const auto label = libsvm_label(row);
  const char* cursor = label.data() + label.size();
  const char* const end = row.data() + row.size();
  std::int32_t previous = -1;
  bool rising = true;
  for (;;) {
    while (cursor != end && is_libsvm_blank(*cursor)) ++cursor;
    if (cursor == end || *cursor == '#') break;
    Pair pair{};
    if (const char* const after = scan_plain_pair(cursor, end, pair)) {
      cursor = after;
    } else {
      const auto word = libsvm_word(cursor, end);
      cursor += word.size();
      if (word.starts_with("qid:")) continue;
      pair = parse_pair(word);
    }
    rising = rising && pair.column > previous;
    previous = pair.column;
    pairs.push_back(pair);
  }
  if (rising) return;
  std::ranges::sort(pairs, {}, &Pair::column);
  if (const auto twin = std::ranges::adjacent_find(pairs, {}, &Pair::column); twin != pairs.end()) {
    fail("index ", twin->column, " appears twice");
  }
}

}  // namespace lodemill::detail
