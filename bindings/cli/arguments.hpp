#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <functional>
#include <lodemill/data/class_weights.hpp>
#include <lodemill/parallel/context.hpp>
#include <string>
#include <utility>
#include <vector>

#include "settings.hpp"

namespace cli {

/// A subcommand whose options are declared, and what it does once they are parsed.
struct Command {
  CLI::App* app;
  std::function<void(const lm::Context&)> run;
};

/// An option whose words stand for values.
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

/// Two numbers with an x between.
template <class Number>
std::pair<Number, Number> to_pair(const std::string& option, const std::string& text) {
  const auto cross = text.find('x');
  if (cross == std::string::npos) throw CLI::ValidationError{option, "write it like 2x3"};
  return {to_number<Number>(option, text.substr(0, cross)),
          to_number<Number>(option, text.substr(cross + 1))};
}

template <class Number>
CLI::Option* add_number(CLI::App& app, const std::string& name, std::optional<Number>& target,
                        const std::string& help) {
  const auto set = [&target, name](const std::string& text) {
    target = to_number<Number>(name, text);
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("N");
}

/// A number whose help shows its default.
template <class Number>
CLI::Option* add_number(CLI::App& app, const std::string& name, Number& target,
                        const std::string& help) {
  const auto set = [&target, name](const std::string& text) {
    target = to_number<Number>(name, text);
  };
  return app.add_option_function<std::string>(name, set, help)
      ->type_name("N")
      ->default_str(lm::Json(target).dump());
}

inline CLI::Option* add_path(CLI::App& app, const std::string& name, std::string& target,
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

inline CLI::Option* add_columns(CLI::App& app, const std::string& name,
                                std::vector<lm::ColumnName>& target, const std::string& help) {
  const auto set = [&target](const std::vector<std::string>& names) {
    target.assign(names.begin(), names.end());
  };
  return app.add_option_function<std::vector<std::string>>(name, set, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->group("Reading");
}

/// `wants_mpi` reads these, since MPI must start before the call is parsed.
inline void add_mpi_options(CLI::App& app) {
  app.add_flag("--mpi")
      ->description("Start MPI even if no launcher of several tasks is seen")
      ->group("Running");
  app.add_flag("--no-mpi")
      ->description("Never start MPI, and run as one process")
      ->excludes("--mpi")
      ->group("Running");
}

inline void add_run_options(CLI::App& app, Settings& settings) {
  add_number(app, "--threads", settings.threads, "Threads a rank; 0 shares out the free processors")
      ->check(CLI::Range(0, 1024).description(""))
      ->group("Running");
  add_mpi_options(app);
}

inline void add_reading_options(CLI::App& app, Settings& settings) {
  auto& reading = settings.reading;
  app.add_option("--label", reading.label.name, "The label column, by name or number from 1")
      ->type_name("COLUMN")
      ->group("Reading");
  add_columns(app, "--columns", reading.columns, "The feature columns; by default all the others");
  add_columns(app, "--ignore", reading.ignore, "Columns to leave out");
  add_columns(app, "--categorical", reading.categorical, "Columns whose numbers are names");
  add_choice(app, "--header", reading.header,
             {{"yes", true}, {"no", false}, {"true", true}, {"false", false}},
             "Whether the first row names the columns")
      ->group("Reading");
  const auto set_delimiter = [&reading](const std::string& text) {
    if (text == "tab" || text == "\\t")
      reading.delimiter = '\t';
    else if (text == "blank" || text == "space")
      reading.delimiter = ' ';
    else if (text.size() == 1)
      reading.delimiter = text[0];
    else
      throw CLI::ValidationError{"--delimiter", "give one character, tab or blank"};
  };
  app.add_option_function<std::string>("--delimiter", set_delimiter, "One character, tab or blank")
      ->type_name("C")
      ->group("Reading");
  add_choice(app, "--format", reading.format,
             {{"csv", lm::Format::csv}, {"libsvm", lm::Format::libsvm}},
             "By default known from the content")
      ->group("Reading");
  app.add_option("--encoding", reading.encoding, "Such as windows-1252 or UTF-16; by default UTF-8")
      ->type_name("NAME")
      ->group("Reading");
  add_number(app, "--skip", reading.skip, "Leading lines to pass over")
      ->check(CLI::Range(0, 1 << 30).description(""))
      ->group("Reading");
  app.add_option_function<std::vector<std::string>>(
         "--missing-values",
         [&reading](const std::vector<std::string>& marks) { reading.missing_values = marks; },
         "The words and numbers that mean missing, in place of NA, ? and the like")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->group("Reading");
  add_choice(app, "--loader", settings.loader, {{"stream", 0}, {"indexed", 1}, {"mapped", 2}},
             "How rows leave the file; by default mapped")
      ->group("Running");
}

inline void add_output_options(CLI::App& app, Settings& settings, const std::string& rows) {
  add_path(app, "--output", settings.output, "Write a prediction for each row of " + rows);
  app.add_flag("--json", settings.json, "Print one JSON object in place of the summary");
}

inline CLI::Option* add_probabilities(CLI::App& app, Settings& settings) {
  return app.add_flag("--probabilities", settings.probabilities,
                      "Follow each label by the probability of each class, with tabs between");
}

inline CLI::Option* add_decision_values(CLI::App& app, Settings& settings) {
  return app.add_flag("--decision-values", settings.decision_values,
                      "Follow each label by a linear model's value on each plane");
}

inline void add_plot_columns(CLI::App& app, Settings& settings) {
  app.add_option("--plot-columns", settings.plot_columns,
                 "The two features in which to draw clusters")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->needs("--plot");
}

inline void add_map_files(CLI::App& app, Settings& settings) {
  add_path(app, "--plot-planes", settings.map_files.planes, "Draw a map's component planes as SVG");
  add_path(app, "--csv", settings.map_files.csv,
           "Write a map's codebook as CSV, as --codebook reads it");
  add_path(app, "--som-pak", settings.map_files.som_pak, "Write a map as SOM_PAK's .cod file");
  add_path(app, "--esom", settings.map_files.esom,
           "Write a map as NAME.wts and NAME.umx, and after training NAME.bm")
      ->type_name("NAME");
}

inline void add_checkpoint_options(CLI::App& app, Settings& settings) {
  auto* const file = add_path(app, "--checkpoint", settings.checkpoint,
                              "Keep the state of the run here, as it goes")
                         ->group("Running");
  app.add_flag("--resume", settings.resume, "Go on from that file, if it is there")
      ->needs(file)
      ->group("Running");
}

inline void add_missing_option(CLI::App& app, Settings& settings) {
  add_choice(
      app, "--missing", settings.reading.missing,
      {{"error", lm::Missing::error}, {"drop", lm::Missing::drop}, {"mean", lm::Missing::mean}},
      "What becomes of missing values that the method cannot use; by default an error")
      ->group("Reading");
}

/// What every command that trains has.
inline void add_training_options(CLI::App& app, Settings& settings) {
  add_path(app, "DATA", settings.data, "The training rows: CSV or libsvm, perhaps compressed")
      ->required();
  add_path(app, "--test", settings.test, "Score the model on this file");
  add_path(app, "--model", settings.model, "Save the model");
  add_path(app, "--plot", settings.plot, "Draw the model as SVG");
  add_output_options(app, settings, "the test file, or else of DATA");
  add_reading_options(app, settings);
  add_missing_option(app, settings);
  add_run_options(app, settings);
  add_number(app, "--seed", settings.seed, "Of the methods that draw random numbers")
      ->group("Running");
}

inline void add_layout_options(CLI::App& app, Settings& settings) {
  add_choice(app, "--parallel", settings.parallel, {{"data", 0}, {"node", 1}, {"hybrid", 2}},
             "What the ranks divide; by default hybrid")
      ->group("Running");
  const auto set_shape = [&settings](const std::string& text) {
    const auto [data, model] = to_pair<int>("--shape", text);
    settings.shape = {data, model};
  };
  app.add_option_function<std::string>("--shape", set_shape,
                                       "Divide the data N ways and the model M ways")
      ->type_name("NxM")
      ->group("Running");
}

inline void add_table_option(CLI::App& app, Settings& settings) {
  add_choice(app, "--table", settings.table, {{"replicated", 0}, {"distributed", 1}},
             "Where the table of records lives; by default replicated")
      ->group("Running");
}

inline void add_class_weights(CLI::App& app, lm::ClassWeights& weights, const std::string& group) {
  const auto set = [&weights](const std::vector<std::string>& items) {
    for (const auto& item : items) {
      const auto sign = item.rfind('=');
      if (item == "balanced")
        weights.balanced = true;
      else if (sign == std::string::npos)
        throw CLI::ValidationError{"--class-weights", "write it like yes=5,no=1 or balanced"};
      else
        weights.by_name.emplace_back(item.substr(0, sign),
                                     to_number<double>("--class-weights", item.substr(sign + 1)));
    }
  };
  app.add_option_function<std::vector<std::string>>("--class-weights", set,
                                                    "balanced, or weights like yes=5,no=1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->group(group);
}

}  // namespace cli
