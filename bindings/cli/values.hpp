#pragma once

// How each type of option is written on the command line.

#include <CLI/CLI.hpp>
#include <charconv>
#include <lodemill/cluster/density.hpp>
#include <lodemill/som/options.hpp>
#include <lodemill/tree/options.hpp>

#include <lodemill/data/scale.hpp>

#include "summary.hpp"

namespace cli {

/// Adds an option that takes one of the named `choices`.
template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Value& target,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto choose = [&target, choices](const std::string& word) {
    target = std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second;
  };
  return app.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(words))
      ->type_name("");
}

/// All of `text` as a decimal number. CLI11 would take 010 as octal, and -1 as a huge unsigned one.
template <class Number>
Number to_number(const std::string& option, const std::string& text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw CLI::ValidationError{
        option,
        '"' + text +
            (std::integral<Number> ? "\" is not a whole number in range" : "\" is not a number")};
  }
  return value;
}

/// A number of bytes, or of K, M, G or T, which are powers of 1024.
inline lm::Index to_bytes(const std::string& option, const std::string& text) {
  std::string digits = text;
  if (text.find_first_of("-.,") != std::string::npos || !CLI::AsSizeValue{false}(digits).empty())
    throw CLI::ValidationError{option, "write it in whole units, like 256M or 2G"};
  return to_number<lm::Index>(option, digits);
}

template <class Path>
CLI::Option* add_path(CLI::App& app, const std::string& name, Path& target,
                      const std::string& help) {
  const auto not_empty = [](const std::string& path) {
    return path.empty() ? "the path is empty" : "";
  };
  const bool input = name == "DATA" || name == "MODEL" || name == "--test" || name == "--start" ||
                     name == "--codebook";
  const auto set = [&target, input](const std::string& path) {
    target = path != "-" ? path : input ? "/dev/stdin" : "/dev/stdout";
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("FILE")->check(not_empty);
}

/// Each `parse` sets a value from its text.
template <class Number>
  requires std::is_arithmetic_v<Number>
void parse(const std::string& option, const std::string& text, Number& value) {
  value = to_number<Number>(option, text);
}

inline void parse(const std::string& option, const std::string& text, char& delimiter) {
  if (text == "tab" || text == "\\t")
    delimiter = '\t';
  else if (text == "blank" || text == "space")
    delimiter = ' ';
  else if (text.size() == 1)
    delimiter = text[0];
  else
    throw CLI::ValidationError{option, "give one character, tab or blank"};
}

template <std::constructible_from<std::string> Text>
void parse(const std::string& /*option*/, const std::string& text, Text& value) {
  value = text;
}

/// A `Shape` or a `MapSize`, such as 2x3.
template <class Pair>
  requires std::same_as<Pair, lm::Shape> || std::same_as<Pair, lm::MapSize>
void parse(const std::string& option, const std::string& text, Pair& pair) {
  auto& [first, second] = pair;
  const auto cross = text.find('x');
  if (cross == std::string::npos) throw CLI::ValidationError{option, "write it like 2x3"};
  parse(option, text.substr(0, cross), first);
  parse(option, text.substr(cross + 1), second);
}

inline void parse(const std::string& option, const std::string& text, lm::Bounds& bounds) {
  const auto colon = text.find(':');
  if (colon == std::string::npos)
    throw CLI::ValidationError{option, "write it like 0:1, or 0:1,-5:5 for each column"};
  bounds = {to_number<double>(option, text.substr(0, colon)),
            to_number<double>(option, text.substr(colon + 1))};
}

/// Adds one item of a list.
inline void parse(const std::string& option, const std::string& text, lm::ClassWeights& weights) {
  const auto sign = text.rfind('=');
  if (text == "balanced")
    weights.balanced = true;
  else if (sign == std::string::npos)
    throw CLI::ValidationError{option, "write it like yes=5,no=1 or balanced"};
  else
    weights.by_name.emplace_back(text.substr(0, sign),
                                 to_number<double>(option, text.substr(sign + 1)));
}

inline void parse(const std::string& option, const std::string& text, lm::Scales& scales) {
  const auto names = names_of(lm::Scale{});
  const auto found = std::ranges::find(names, with_hyphens(text),
                                       [](const char* name) { return with_hyphens(name); });
  if (found == names.end())
    throw CLI::ValidationError{option, "give linear, log or signed-log, once or for each column"};
  scales.push_back(static_cast<lm::Scale>(found - names.begin()));
}

template <class Item>
void parse(const std::string& option, const std::string& text, std::vector<Item>& list) {
  if (!std::integral<Item> || text != "none") parse(option, text, list.emplace_back());
}

/// What `--help` shows for a value.
template <class T>
constexpr const char* placeholder =
    std::same_as<T, char>                                        ? "CHARACTER|tab|blank"
    : std::is_arithmetic_v<T>                                    ? "N"
    : std::same_as<T, lm::Shape> || std::same_as<T, lm::MapSize> ? "NxM"
    : std::same_as<T, lm::ClassWeights>                          ? "balanced|A=5,B=1"
    : std::same_as<T, lm::Scales>                                ? "linear|log|signed-log,..."
    : std::same_as<T, std::vector<lm::Bounds>>                   ? "LOW:HIGH,..."
    : std::same_as<T, std::vector<lm::Index>>                    ? "N,N|none"
    : std::same_as<T, std::vector<double>>                       ? "L|X,Y,Z"
    : std::constructible_from<T, std::string>                    ? "NAME"
                                                                 : "A,B";

/// The type that an option holds, whether or not it is optional.
template <class T>
struct Held : std::type_identity<T> {};
template <class T>
struct Held<std::optional<T>> : std::type_identity<T> {};

/// Adds an option for a value of any type. Returns null for a type that has no text.
template <class Target>
CLI::Option* add_value(CLI::App& app, const std::string& name, Target& target,
                       const std::string& help) {
  using T = typename Held<Target>::type;
  constexpr bool has_default = std::same_as<T, Target>;
  if constexpr (std::same_as<Target, bool>) {
    return target
               ? app.add_flag(name + ",!--no-" + name.substr(2), target, help + "; on by default")
               : app.add_flag(name, target, help);
  } else if constexpr (std::same_as<T, bool>) {
    if (name != "--header") {
      return app.add_flag_function(
          name + ",!--no-" + name.substr(2), [&target](std::int64_t count) { target = count > 0; },
          help);
    }
    return add_choice(app, name, target,
                      {{"yes", true}, {"no", false}, {"true", true}, {"false", false}}, help);
  } else if constexpr (std::same_as<T, lm::Criterion>) {
    return add_choice(
        app, name, target,
        {{"gini", lm::Gini{}}, {"entropy", lm::Entropy{}}, {"chi-square", lm::ChiSquare{}}}, help);
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return add_path(app, name, target, help);
  } else if constexpr (lm::NamedEnum<T>) {
    std::vector<std::pair<std::string, Target>> choices;
    for (const char* word : names_of(T{}))
      choices.emplace_back(with_hyphens(word), static_cast<T>(choices.size()));
    CLI::Option* const option = add_choice(app, name, target, choices, help);
    if constexpr (has_default) option->default_str(with_hyphens(lm::name_of(target)));
    return option;
  } else if constexpr (requires(T value) { parse(name, name, value); }) {
    const auto set = [&target, name](const std::vector<std::string>& texts) {
      T value{};
      for (const std::string& text : texts) parse(name, text, value);
      target = std::move(value);
    };
    CLI::Option* const option = app.add_option_function<std::vector<std::string>>(name, set, help)
                                    ->type_name(placeholder<T>);
    const bool list = std::string_view{placeholder<T>}.find(',') != std::string_view::npos;
    (list ? option->delimiter(',') : option->expected(1))->allow_extra_args(false);
    if constexpr (has_default &&
                  (std::is_arithmetic_v<T> || std::same_as<T, std::vector<lm::Index>>)) {
      std::string text = Json(target).dump();
      std::erase_if(text, [](char letter) { return letter == '[' || letter == ']'; });
      option->default_str(text);
    }
    return option;
  } else {
    return nullptr;
  }
}

}  // namespace cli
