#pragma once

#include <set>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/detail/number.hpp"

namespace lodemill::detail {

/// `text` with its ASCII letters in lower case, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) letter = letter >= 'A' && letter <= 'Z' ? char(letter + 32) : letter;
  return result;
}

/// The integer of any size that `name` spells in digits, in its shortest form.
inline std::optional<std::string> canonical_integer(std::string_view name, bool leading_zeros) {
  const bool negative = name.starts_with('-');
  if (negative || name.starts_with('+')) name.remove_prefix(1);
  auto digits = name.substr(0, name.find('.'));
  if (digits.empty() || !std::ranges::all_of(digits, is_digit) ||
      name.find_first_not_of('0', digits.size() + 1) != std::string_view::npos)
    return {};
  while (leading_zeros && digits.size() > 1 && digits.front() == '0') digits.remove_prefix(1);
  if (digits.size() > 1 && digits.front() == '0') return {};
  return concat(negative && digits != "0" ? "-" : "", digits);
}

/// The canonical spelling of a class's name: `1`, `+1` and `1.0` all give "1". Any other name
/// is its own key, so `1.1` and `1.10`, `007` and `7`, or `1E2` and `100` stay apart.
inline std::string class_key(std::string_view name) {
  return canonical_integer(name, false).value_or(std::string{name});
}

/// A key for fuzzy matching: a number's value, or else the lower-case text without single quotes.
inline std::string loose_key(std::string_view name) {
  while (name.starts_with('\'')) name.remove_prefix(1);
  while (name.ends_with('\'')) name.remove_suffix(1);
  if (auto whole = canonical_integer(name, true)) return *whole;
  const auto number = parse_number(name);
  if (!number) return lower_case(name);
  const bool whole = std::abs(*number) < 0x1p63 && std::trunc(*number) == *number;
  return whole ? concat(static_cast<Index>(*number)) : concat(*number);
}

/// 1 for TRUE and 0 for FALSE, in any case.
inline std::optional<double> truth_value(std::string_view word) {
  const std::string lower = word.size() <= 5 ? lower_case(word) : "";
  if (lower != "true" && lower != "false") return {};
  return lower == "true" ? 1 : 0;
}

/// Finds which of a model's names a file means: the one that is spelled alike, or else the only one
/// with the same `class_key`, or else the only one with the same `loose_key`.
class NameMatcher {
 public:
  /// `names` must outlive it.
  explicit NameMatcher(std::span<const std::string> names) : names_{names} {}

  std::optional<Index> operator()(std::string_view name) {
    using KeyOf = std::string (*)(std::string_view);
    static constexpr std::array<KeyOf, 3> keys = {
        [](std::string_view own) { return std::string{own}; }, class_key, loose_key};
    for (std::size_t level = 0; level < keys.size(); ++level) {
      auto& places = places_[level];
      const bool built = !places.empty();
      for (Index i = 0; !built && i < std::ssize(names_); ++i) {
        if (const auto [entry, added] = places.try_emplace(keys[level](names_[i]), i); !added)
          entry->second.reset();
      }
      if (const auto found = places.find(keys[level](name)); found != places.end())
        return found->second;
    }
    return {};
  }

 private:
  std::span<const std::string> names_;
  std::array<std::map<std::string, std::optional<Index>>, 3> places_;  // No index if ambiguous.
};

/// The column `names` of a file, each replaced by the `known` name that it matches, unless another
/// of them matches that too.
inline std::vector<std::string> respelled(std::vector<std::string> names,
                                          std::span<const std::string> known) {
  NameMatcher match{known};
  std::multimap<Index, std::string*> meanings;
  for (std::string& name : names) {
    if (const auto place = match(name)) meanings.emplace(*place, &name);
  }
  for (const auto& [place, name] : meanings) {
    if (meanings.count(place) == 1) *name = known[place];
  }
  return names;
}

/// Adds a warning if some of the different `names` in `where` may mean the same.
inline void warn_of_spellings(std::span<const std::string> names, std::string_view where,
                              std::vector<std::string>& warnings) {
  std::multimap<std::string, std::string_view> groups;
  for (const auto& name : names) groups.emplace(loose_key(name), name);
  const auto twin = std::ranges::adjacent_find(
      groups, {}, [](const auto& entry) -> auto& { return entry.first; });
  if (twin == groups.end()) return;
  std::string spellings;
  for (auto each = twin; each != groups.end() && each->first == twin->first; ++each)
    spellings += concat(spellings.empty() ? "" : ", ", quote(each->second));
  warnings.push_back(concat(shorten(spellings, 200), " in ", where,
                            " are taken as different; if they mean the same, spell them alike"));
}

/// Whether a word starts with three numbers, as 2024-03-01, 1/3/24 and 01.03.2024 do.
inline bool looks_like_date(std::string_view word) {
  std::string shape;
  for (const char letter : word.substr(0, word.find_first_of(" T"))) {
    const bool digit = is_digit(letter);
    if (!digit || !shape.ends_with('0')) shape += digit ? '0' : letter;
  }
  return word.size() >= 6 && (shape == "0-0-0" || shape == "0/0/0" || shape == "0.0.0");
}

/// Adds a warning if the categories in `where` are mostly dates, and over 31 of them.
inline void warn_of_dates(std::span<const std::string> categories, std::string_view where,
                          std::vector<std::string>& warnings) {
  if (std::ranges::count_if(categories, looks_like_date) <=
      std::max<Index>(31, std::ssize(categories) / 2))
    return;
  warnings.push_back(
      concat(where, " has dates, which are taken as categories and say nothing of other days; ",
             "convert them to numbers, such as the month and the weekday, or name it in `ignore`"));
}

}  // namespace lodemill::detail
