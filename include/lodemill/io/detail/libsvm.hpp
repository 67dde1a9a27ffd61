#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/io/detail/cells.hpp"

namespace lodemill::detail {

constexpr bool is_libsvm_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\r';
}

/// The text from `cursor` up to a blank or a comment.
inline std::string_view libsvm_word(const char* cursor, const char* end) {
  return {cursor, std::find_if(cursor, end, [](char c) { return is_libsvm_blank(c) || c == '#'; })};
}

/// The label that a row starts with. Empty if it starts with a pair.
inline std::string_view libsvm_label(std::string_view row) {
  const char* const end = row.data() + row.size();
  const auto word = libsvm_word(std::find_if_not(row.data(), end, is_libsvm_blank), end);
  return std::ranges::find(word, ':') == word.end() ? word : word.substr(0, 0);
}

/// Throws unless `label` is a number.
inline void check_libsvm_label(std::string_view label) {
  if (parse_number(label)) return;
  require_utf8(label);
  if (label.empty()) fail("the row has no label");
  if (label.find(',') != std::string_view::npos) {
    fail(quote(label), " lists several labels, but a row has one class");
  }
  fail("the label ", quote(label),
       " is not a number; if this is not a libsvm file, set the `format` option, and if the line "
       "is not a row, `skip`");
}

/// Parses any valid spelling of `index:value`, or throws.
inline Pair parse_pair(std::string_view word) {
  const auto colon = std::min(word.find(':'), word.size());
  const auto column = parse_integer<Index>(word.substr(0, colon));
  const auto value = parse_number(word.substr(std::min(colon + 1, word.size())));
  const bool in_range = column && *column >= 0 && *column < max_width;
  if (in_range && value) return {static_cast<std::int32_t>(*column), *value};
  require_utf8(word);
  if (colon == word.size()) fail(quote(word), " is not of the form index:value");
  if (!in_range) fail(quote(word), ": an index is a whole number from 0 to ", max_width - 1);
  fail(quote(word),
       colon + 1 == word.size() ? " has no value" : ": the value is not a finite number");
}

/// The leading digits of a text, up to seven, parsed without branches from one 8-byte load (SWAR).
struct DigitRun {
  explicit DigitRun(const char* text) {
    std::memcpy(&bytes, text, sizeof bytes);
    if constexpr (std::endian::native == std::endian::big) bytes = __builtin_bswap64(bytes);
    bytes ^= 0x3030303030303030;
    const std::uint64_t others = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
    size = std::countr_zero(others | std::uint64_t{1} << 63U) / 8;
  }

  /// Joins neighbouring digits, then pairs of them, and then fours.
  [[nodiscard]] std::int64_t value() const {
    std::uint64_t digits = bytes << (56 - 8 * size) << 8U;
    digits = (digits * (10 << 8 | 1) >> 8U) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1) >> 16U) & 0x0000ffff0000ffff;
    return static_cast<std::int64_t>(digits * (std::uint64_t{10'000} << 32U | 1) >> 32U);
  }

  std::uint64_t bytes = 0;
  int size = 0;
};

inline constexpr Index plain_pair_bytes = 32;

/// Fast path for a pair like `12:0.5` and its trailing blank. Returns their end, or null for other
/// text. May read `plain_pair_bytes` bytes. The value is exact as in `scan_short_decimal`.
[[gnu::always_inline]] inline const char* scan_plain_pair(const char* cursor, Pair& pair) {
  static constexpr std::array<double, 8> powers = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  const auto digits = [&](std::int32_t& number) {
    if (!is_digit(*cursor)) return false;
    number = *cursor++ - '0';
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) {
      if (!is_digit(*cursor)) break;
      number = 10 * number + (*cursor++ - '0');
    }
    return true;
  };
  std::int32_t whole = 0;
  if (!digits(pair.column) || *cursor++ != ':') return nullptr;
  const char* const value = cursor;
  const bool negative = !digits(whole);
  if (negative && (*cursor++ != '-' || !digits(whole))) return nullptr;
  pair.value = whole;
  if (*cursor == '.') {
    const DigitRun decimals{++cursor};
    const double power = powers[decimals.size];
    cursor += decimals.size;
    pair.value = (whole * power + static_cast<double>(decimals.value())) / power;
  }
  if (negative) pair.value = 0 - pair.value;
  if (*cursor != ' ') [[unlikely]]
    cursor = scan_short_decimal(value, value + 20, pair.value);
  return cursor != nullptr && *cursor == ' ' ? cursor + 1 : nullptr;
}

/// Slow path: parses the next pair in any valid spelling, if there is one, and moves past it.
inline std::optional<Pair> take_pair(const char*& cursor, const char* end) {
  for (;;) {
    cursor = std::find_if_not(cursor, end, is_libsvm_blank);
    if (cursor == end || *cursor == '#') return {};
    const auto word = libsvm_word(cursor, end);
    cursor += word.size();
    if (!word.starts_with("qid:")) return parse_pair(word);
  }
}

/// Fills `pairs` with those after the label of `row`, by rising index. Throws on a malformed one.
inline void parse_libsvm_pairs(std::string_view row, std::vector<Pair>& pairs) {
  pairs.clear();
  const auto label = libsvm_label(row);
  const char* end = row.data() + row.size();
  const char* cursor = std::find_if_not(label.data() + label.size(), end, is_libsvm_blank);
  // The end of the row is read from a blank-padded copy, since the fast path reads ahead.
  std::array<char, 2 * plain_pair_bytes> tail;
  std::int32_t previous = -1;
  bool rising = true;
  for (bool copied = false; cursor < end;) {
    if (!copied && end - cursor < plain_pair_bytes) {
      tail.fill(' ');
      end = std::copy(cursor, end, tail.data());
      cursor = tail.data();
      copied = true;
    }
    Pair pair;
    if (const char* const after = scan_plain_pair(cursor, pair)) [[likely]] {
      cursor = after;
    } else if (const auto other = take_pair(cursor, end)) {
      pair = *other;
      cursor += cursor != end && *cursor == ' ' ? 1 : 0;
    } else {
      break;
    }
    rising = rising && pair.column > previous;
    previous = pair.column;
    // Copied by member: one load of the whole pair would stall on store forwarding.
    Pair& added = pairs.emplace_back();
    added.column = pair.column;
    added.value = pair.value;
  }
  if (rising) return;
  std::ranges::sort(pairs, {}, &Pair::column);
  if (const auto duplicate = std::ranges::adjacent_find(pairs, {}, &Pair::column);
      duplicate != pairs.end()) {
    fail("index ", duplicate->column, " appears twice");
  }
}

}  // namespace lodemill::detail
