#pragma once

// How each type of option is written on the command line.

#include <glob.h>

#include <CLI/CLI.hpp>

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

/// Sets `target` from the `words` of an option. Numbers are decimal: CLI11 would take 010 as octal,
/// and -1 as a huge unsigned one.
template <class Target>
void assign(const std::string& option, const std::vector<std::string>& words, Target& target) try {
  bindings::assign(target, words);
} catch (const lm::Error& error) {
  throw CLI::ValidationError{option, error.what()};
}

template <class Number>
Number to_number(const std::string& option, const std::string& word) {
  Number value{};
  assign(option, {word}, value);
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
  const bool input =
      name == "MODEL" || name == "--test" || name == "--start" || name == "--codebook";
  const auto set = [&target, input](const std::string& path) {
    target = path != "-" ? path : input ? "/dev/stdin" : "/dev/stdout";
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("FILE")->check(not_empty);
}

/// The files of a pattern like `step.*.h5:/gas`, which a shell cannot match; or else the path
/// itself.
inline std::vector<std::string> expanded(const std::string& path) {
  const std::string pattern = lm::File{path}.on_disk();
  if (std::error_code error; pattern == path || std::filesystem::exists(pattern, error))
    return {path};
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &found) != 0) return {path};
  for (const char* name : std::span{found.gl_pathv, found.gl_pathc})
    paths.push_back(name + path.substr(pattern.size()));
  globfree(&found);
  return paths;
}

/// Adds the files of rows, which are taken in order.
inline void add_data(CLI::App& app, std::vector<std::string>& paths, const std::string& help) {
  const auto set = [&paths](const std::vector<std::string>& given) {
    if (std::ranges::count(given, "") > 0) throw CLI::ValidationError{"DATA", "the path is empty"};
    paths.clear();
    for (const std::string& path : given)
      std::ranges::move(expanded(path == "-" ? "/dev/stdin" : path), std::back_inserter(paths));
  };
  app.add_option_function<std::vector<std::string>>("DATA", set, help)
      ->type_name("FILE")
      ->required();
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

/// Adds an option for a value of any type. Returns null for a type that has no text.
template <class Target>
CLI::Option* add_value(CLI::App& app, const std::string& name, Target& target,
                       const std::string& help) {
  using T = typename bindings::Held<Target>::type;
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
  } else if constexpr (bindings::Parsable<T>) {
    const auto set = [&target, name](const std::vector<std::string>& words) {
      assign(name, words, target);
    };
    CLI::Option* const option = app.add_option_function<std::vector<std::string>>(name, set, help)
                                    ->type_name(placeholder<T>);
    (bindings::List<T> ? option->delimiter(',') : option->expected(1))->allow_extra_args(false);
    if constexpr (has_default &&
                  (std::is_arithmetic_v<T> || std::same_as<T, std::vector<lm::Index>>)) {
      std::string shown = Json(target).dump();
      std::erase_if(shown, [](char letter) { return letter == '[' || letter == ']'; });
      option->default_str(shown);
    }
    return option;
  } else {
    return nullptr;
  }
}

}  // namespace cli
