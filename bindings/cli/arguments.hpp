#pragma once

#include <CLI/CLI.hpp>
#include <lodemill/parallel/context.hpp>

#include "values.hpp"

namespace cli {

/// A subcommand whose options are declared, and what it does once they are parsed.
struct Command {
  CLI::App* app;
  std::function<void(const lm::Context&)> run;
};

/// Adds each `LODEMILL_FIELD` of `options`, except the `skipped` and those with no text form. Those
/// that affect the model go in the help section `group`.
template <class Options>
void add_options(CLI::App& app, Options& options, const std::string& group,
                 const std::set<std::string_view>& skipped = {}) {
  lm::for_each_field(options, [&](const lm::Field& field, auto& value) {
    if (skipped.contains(field.name)) return;
    std::string name = "--" + with_hyphens(field.name);
    if (field.name == "c") name = "-c,--c";
    if (field.name == "neighbourhood") name += ",--neighborhood";
    if (auto* option = add_value(app, name, value, with_option_names(std::string{field.help})))
      option->group(field.role == lm::Role::model ? group : "Running");
  });
  if (CLI::Option* resume = app.get_option_no_throw("--resume")) resume->needs("--checkpoint");
}

/// `wants_mpi` reads these flags itself, since MPI must start before the arguments are parsed.
inline void add_mpi_options(CLI::App& app) {
  app.add_flag("--mpi")
      ->description("Start MPI even if no multi-task launcher is detected")
      ->group("Running");
  app.add_flag("--no-mpi")
      ->description("Never start MPI, and run as one process")
      ->excludes("--mpi")
      ->group("Running");
}

inline void add_run_options(CLI::App& app, Settings& settings) {
  add_value(app, "--threads", settings.threads,
            "The threads of each rank; 0 divides the CPUs among the ranks")
      ->check(CLI::Range(0, 1024).description(""))
      ->group("Running");
  add_mpi_options(app);
}

inline void add_reading_options(CLI::App& app, Settings& settings,
                                const std::set<std::string_view>& skipped) {
  add_options(app, settings.reading, "Reading", skipped);
  app.get_option("--skip")->check(CLI::Range(0, 1 << 30).description(""));
  add_choice(app, "--loader", settings.loader, {{"stream", 0}, {"indexed", 1}, {"mapped", 2}},
             "How the file is read: sequentially, by indexed reads, or memory-mapped; by "
             "default mapped")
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
                      "Follow each label by a linear model's decision value for each hyperplane");
}

inline CLI::Option* add_spread(CLI::App& app, Settings& settings) {
  return app.add_flag(
      "--spread", settings.spread,
      "Follow a forest's targets or probabilities by their standard deviations over its trees");
}

inline CLI::Option* add_importance(CLI::App& app, Settings& settings, const std::string& rows) {
  return app.add_flag(
      "--importance", settings.importance,
      "Measure by how much the score on " + rows + " falls when each feature is shuffled");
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
  add_path(app, "--plot-planes", settings.map_files.planes, "Draw a SOM's component planes as SVG");
  add_path(app, "--csv", settings.map_files.csv,
           "Write a SOM's codebook as CSV, as --codebook reads it");
  add_path(app, "--som-pak", settings.map_files.som_pak, "Write a SOM as SOM_PAK's .cod file");
  add_path(app, "--esom", settings.map_files.esom,
           "Write a SOM as NAME.wts and NAME.umx, and after training NAME.bm")
      ->type_name("NAME");
}

/// Adds the options that all training commands share.
template <class Options>
void add_training_options(CLI::App& app, Settings& settings, Options& options,
                          const std::string& group) {
  add_data(app, settings.data,
           "The training rows, in one file or several: CSV or libsvm, perhaps compressed; x.npy; "
           "or file.h5:/path");
  add_path(app, "--test", settings.test, "Score the model on this file");
  add_path(app, "--model", settings.model, "Save the model");
  add_path(app, "--plot", settings.plot, "Draw the model as SVG");
  add_output_options(app, settings, "the test file, or else of DATA");
  const std::string& name = app.get_name();
  const bool supervised = name != "cluster" && name != "dbscan" && name != "som";
  std::set<std::string_view> skipped = {"labelled"};
  if (!supervised || name == "svm" || name == "sgd") skipped.insert("target");
  if (!supervised) skipped.insert("keep");
  if (name == "som") skipped.insert("weight");
  add_reading_options(app, settings, skipped);
  add_run_options(app, settings);
  add_options(app, options, group);
  if (supervised) {
    auto* const folds =
        add_value(app, "--cv", settings.folds,
                  "Also score the method by a stratified cross-validation of so many folds")
            ->check(CLI::Range(2, 1 << 30).description(""));
    if (auto* const checkpoint = app.get_option_no_throw("--checkpoint"))
      folds->excludes(checkpoint);
    add_importance(app, settings, "the test file")->needs("--test");
    add_probabilities(app, settings)->needs("--output");
    CLI::Option* const novelty = app.get_option("--novelty");
    novelty->description(novelty->get_description() +
                         "; given, it also ends each line of --output");
    app.final_callback(
        [&settings, novelty] { settings.novelty = novelty->count() > 0 && novelty->as<bool>(); });
    if (auto* const target = app.get_option_no_throw("--target"))
      target->excludes("--label")->excludes("--probabilities");
  }
  if (app.get_option_no_throw("--seed") == nullptr)
    app.add_option("--seed")
        ->description("Has no effect, since this method draws no random numbers")
        ->type_name("N")
        ->group("Running");
}

inline void add_layout_options(CLI::App& app, Settings& settings) {
  add_choice(app, "--parallel", settings.parallel, {{"data", 0}, {"node", 1}, {"hybrid", 2}},
             "Whether the ranks divide the rows, the model or both; by default hybrid")
      ->group("Running");
}

inline void add_table_option(CLI::App& app, Settings& settings) {
  add_choice(
      app, "--table", settings.table, {{"replicated", 0}, {"distributed", 1}},
      "Whether each rank holds the whole per-row lookup table, or a slice; by default replicated")
      ->group("Running");
}

}  // namespace cli
