#pragma once

#include <lodemill/io/shared_files.hpp>

#include "commands.hpp"

namespace cli {

inline const ModelKind& kind_of(const lm::ModelFile& file, const std::string& path) {
  for (const ModelKind* kind :
       {&tree_kind, &ensemble_kind, &linear_kind, &cluster_kind, &network_kind, &som_kind}) {
    if (kind->name == file.kind()) return *kind;
  }
  throw lm::Error{path + ": this program does not know models of kind " +
                  lm::printable(file.kind())};
}

inline Command predict_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("predict", "Apply a saved model to a file of any size");
  add_path(app, "MODEL", settings.model, "A saved model, or a network as .onnx")->required();
  add_data(app, settings.data, "The rows, in one file or several; those with a label are scored");
  add_output_options(app, settings, "DATA to this file, not to standard output");
  add_probabilities(app, settings);
  add_decision_values(app, settings)->excludes("--probabilities");
  add_spread(app, settings);
  app.add_flag("--novelty", settings.novelty,
               "End each line with the row's novelty; above 1, do not trust the prediction");
  add_importance(app, settings, "DATA");
  add_reading_options(app, settings, {"labelled", "target", "missing", "weight"});
  add_run_options(app, settings);
  return {&app, [&settings](const lm::Context& context) {
            Job job{context, settings, {settings.model}, {settings.output}};
            const bool to_screen = settings.output.empty() && !settings.json;
            context.collectively([&] {
              lm::require_same_file(context, settings.model);
              const lm::ModelFile file = bindings::open_model(settings.model);
              kind_of(file, settings.model)
                  .with_predictor(file, settings, [&](const Predictor& predictor) {
                    if (predictor.names_classes)
                      job.summary.json["classes"] = predictor.schema.classes.names;
                    job.apply(predictor, {settings.data, settings.reading},
                              to_screen ? "/dev/stdout" : settings.output);
                  });
            });
            job.summary.json["rows"] = job.summary.json["predicted_rows"];
            job.finish(to_screen ? "/dev/stderr" : "/dev/stdout");
          }};
}

inline Command export_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("export", "Write a saved model for other tools");
  const auto input = std::make_shared<lm::Precision>(lm::Precision::float64);
  add_path(app, "MODEL", settings.model, "A network, a linear model, a tree or an ensemble")
      ->required();
  add_path(app, "--onnx", settings.output, "Write it as ONNX, with its preprocessing")->required();
  add_value(app, "--input", *input, "The type of the rows that the ONNX model takes");
  add_run_options(app, settings);
  return {&app, [&settings, input](const lm::Context& context) {
            const Job job{context, settings, {settings.model}, {settings.output}};
            if (context.rank() > 0) return;
            const lm::ModelFile file = bindings::open_model(settings.model);
            lm::write_file(settings.output, kind_of(file, settings.model).onnx(file, *input));
          }};
}

inline Command show_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("show", "Describe a saved model");
  add_path(app, "MODEL", settings.model, "A saved model")->required();
  add_path(app, "--plot", settings.plot, "Draw the model as SVG");
  add_plot_columns(app, settings);
  add_map_files(app, settings);
  add_path(app, "--graphviz", settings.graphviz, "Write a tree in Graphviz's language");
  add_value(app, "--depth", settings.depth, "Show a tree only this many splits deep");
  app.add_flag("--json", settings.json, "Print one JSON object in place of the description");
  add_run_options(app, settings);
  return {
      &app, [&settings](const lm::Context& context) {
        if (settings.depth.value_or(0) < 0) throw UsageError{"--depth must be at least 0"};
        const MapFiles& files = settings.map_files;
        Job job{
            context, settings, {settings.model}, files.after({settings.plot, settings.graphviz})};
        context.collectively([&] {
          lm::require_same_file(context, settings.model);
          const lm::ModelFile file = bindings::open_model(settings.model);
          if (!settings.graphviz.empty() && file.kind() != tree_kind.name)
            throw lm::Error{"only a tree can be written with --graphviz"};
          if (!(files.planes + files.csv + files.som_pak + files.esom).empty() &&
              file.kind() != som_kind.name)
            throw lm::Error{"only a map has --plot-planes, --csv, --som-pak and --esom"};
          job.summary.json["kind"] = file.kind();
          kind_of(file, settings.model).show(file, job, settings);
        });
        job.finish();
      }};
}

}  // namespace cli
