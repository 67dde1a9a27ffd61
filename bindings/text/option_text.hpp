#pragma once

// How each type of option is written as text, for the program and the C library.

#include <charconv>
#include <lodemill/cluster/density.hpp>
#include <lodemill/data/scale.hpp>
#include <lodemill/som/options.hpp>
#include <lodemill/tree/options.hpp>

namespace bindings {

namespace lm = lodemill;

inline std::string with_hyphens(std::string_view name) {
  std::string hyphenated{name};
  std::ranges::replace(hyphenated, '_', '-');
  return hyphenated;
}

/// The type that an option holds, whether or not it is optional.
template <class T>
struct Held : std::type_identity<T> {};
template <class T>
struct Held<std::optional<T>> : std::type_identity<T> {};

/// Whether an option has several items.
template <class T>
concept List =
    std::same_as<T, lm::ClassWeights> || std::derived_from<T, std::vector<typename T::value_type>>;

/// Each `parse` sets a value from a word, or adds an item to a list. It throws an `lm::Error` that
/// says how to write it.
template <class Number>
  requires std::is_arithmetic_v<Number>
void parse(const std::string& word, Number& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size())
    throw lm::Error{
        '"' + word +
        (std::integral<Number> ? "\" is not a whole number in range" : "\" is not a number")};
}

inline void parse(const std::string& word, bool& value) {
  value = word == "true" || word == "yes" || word == "1";
  if (!value && word != "false" && word != "no" && word != "0")
    throw lm::Error{"give true or false"};
}

inline void parse(const std::string& word, char& delimiter) {
  if (word == "tab" || word == "\\t")
    delimiter = '\t';
  else if (word == "blank" || word == "space")
    delimiter = ' ';
  else if (word.size() == 1)
    delimiter = word[0];
  else
    throw lm::Error{"give one character, tab or blank"};
}

template <std::constructible_from<std::string> Text>
void parse(const std::string& word, Text& value) {
  value = word;
}

/// A hyphen may stand for an underscore.
template <lm::NamedEnum Enum>
void parse(const std::string& word, Enum& value) {
  std::string choices;
  for (int i = 0; const char* name : names_of(value)) {
    value = static_cast<Enum>(i++);
    if (with_hyphens(name) == with_hyphens(word)) return;
    choices += (choices.empty() ? "" : ", ") + std::string{name};
  }
  throw lm::Error{"give one of " + choices};
}

inline void parse(const std::string& word, lm::Criterion& criterion) {
  if (word == "gini") return void(criterion = lm::Gini{});
  if (word == "entropy") return void(criterion = lm::Entropy{});
  if (with_hyphens(word) != "chi-square") throw lm::Error{"give gini, entropy or chi-square"};
  criterion = lm::ChiSquare{};
}

/// Two numbers with a `separator` between them. `example` is for the message.
template <class Number>
void parse_pair(const std::string& word, char separator, const char* example, Number& first,
                Number& second) {
  const auto place = word.find(separator);
  if (place == std::string::npos) throw lm::Error{std::string{"write it like "} + example};
  parse(word.substr(0, place), first);
  parse(word.substr(place + 1), second);
}

inline void parse(const std::string& word, lm::Shape& shape) {
  parse_pair(word, 'x', "2x3", shape.data, shape.model);
}
inline void parse(const std::string& word, lm::MapSize& size) {
  parse_pair(word, 'x', "2x3", size.rows, size.columns);
}
inline void parse(const std::string& word, lm::Bounds& bounds) {
  parse_pair(word, ':', "0:1, or 0:1,-5:5 for each column", bounds.low, bounds.high);
}

inline void parse(const std::string& word, lm::ClassWeights& weights) {
  if (word == "balanced") return void(weights.balanced = true);
  const auto sign = word.rfind('=');
  if (sign == std::string::npos) throw lm::Error{"write it like yes=5,no=1 or balanced"};
  parse(word.substr(sign + 1), weights.by_name.emplace_back(word.substr(0, sign), 0).second);
}

template <class Item>
void parse(const std::string& word, std::vector<Item>& list) {
  if (!std::integral<Item> || word != "none") parse(word, list.emplace_back());
}

/// Whether options of this type can be set from text.
template <class Target>
concept Parsable =
    requires(std::string word, typename Held<Target>::type value) { parse(word, value); };

/// Sets an option from its `words`, of which a list has one for each item.
template <Parsable Target>
void assign(Target& target, std::span<const std::string> words) {
  using T = typename Held<Target>::type;
  if constexpr (std::default_initializable<T>) {
    T value{};
    for (const std::string& word : words) parse(word, value);
    target = std::move(value);
  } else {
    parse(words.front(), target);
  }
}

}  // namespace bindings
