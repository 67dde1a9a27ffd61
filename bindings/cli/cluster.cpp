#include <lodemill/cluster.hpp>
#include <lodemill/plot/cluster.hpp>
#include <memory>

#include "commands.hpp"
#include "devices.hpp"
#include "known_classes.hpp"

namespace cli {
namespace {

/// A feature by its name, or by its number from 1 among the features.
lm::Index feature_named(const std::string& name, const lm::Schema& schema) {
  for (lm::Index feature = 0; feature < schema.width; ++feature) {
    if (schema.name(feature) == name) return feature;
  }
  for (lm::Index feature = 0; feature < schema.width; ++feature) {
    if (std::to_string(feature + 1) == name) return feature;
  }
  throw lm::Error{"there is no feature \"" + lm::printable(name) + "\" to draw"};
}

std::array<lm::Index, 2> features_to_draw(const Settings& settings, const lm::Schema& schema) {
  if (settings.plot_columns.empty()) return {0, std::min<lm::Index>(1, schema.width - 1)};
  if (settings.plot_columns.size() != 2) throw WrongCall{"--plot-columns takes two columns"};
  return {feature_named(settings.plot_columns[0], schema),
          feature_named(settings.plot_columns[1], schema)};
}

void describe(const lm::ClusterModel& model, Summary& summary) {
  const auto& density = model.density();
  const std::vector sizes(model.sizes().begin(), model.sizes().end());
  summary.json.update({{"clusters", sizes.size()},
                       {"sizes", sizes},
                       {"level", density.level()},
                       {"grid_points", density.grid_points()}});
  for (const auto [low, high] : density.bounds()) summary.json["bounds"].push_back({low, high});
  std::string list;
  for (const lm::Index size : sizes)
    list += (list.empty() ? ", with these rows: " : ", ") + std::to_string(size);
  summary.line("Grid", "level " + std::to_string(density.level()) + ", " +
                           count(density.grid_points(), "point"));
  summary.line("Clusters", std::to_string(sizes.size()) + lm::shorten(list, 160));
}

void describe(const lm::ClusterReport& report, const lm::ClusterOptions& options,
              Summary& summary) {
  summary.json.update({{"threshold", options.threshold ? lm::Json(*options.threshold) : lm::Json()},
                       {"lambda", report.lambda},
                       {"iterations", report.iterations},
                       {"residual", report.residual},
                       {"converged", report.converged},
                       {"neighbours", report.neighbours},
                       {"min_size", report.min_size},
                       {"noise_rows", report.noise_rows},
                       {"density_seconds", report.density_seconds},
                       {"hat_seconds", report.hat_seconds},
                       {"solve_seconds", report.solve_seconds},
                       {"search_seconds", report.search_seconds},
                       {"evaluate_seconds", report.evaluate_seconds},
                       {"searched_points", report.searched_points},
                       {"graph_seconds", report.graph_seconds},
                       {"label_seconds", report.label_seconds}});
  summary.line("Noise", count(report.noise_rows, "row"));
  summary.line("Method", "lambda " + roughly(report.lambda) + " (" +
                             count(report.iterations, "iteration") + "), " +
                             count(report.neighbours, "neighbour") + ", clusters from " +
                             count(report.min_size, "row") +
                             (options.threshold ? ", one threshold" : ", parted by valleys"));
}

void train(const lm::Context& context, const Settings& settings, lm::ClusterOptions options,
           const DeviceChoice& device) {
  check(options);
  Job job{context,
          settings,
          {settings.data, settings.test},
          {settings.model, settings.output, settings.plot}};
  options.device = open_device(device, job);
  const lm::Dataset data = job.read_features(settings.reading.missing.value_or(lm::Missing::error));
  if (!settings.plot.empty()) options.sketch = features_to_draw(settings, data.schema);
  const auto trained = with_policy<Tables>(settings.table, [&]<class Table>() {
    return lm::SparseGridClustering<lm::TablePolicy<Table>>{options}.train(context, data,
                                                                           job.progress());
  });
  const auto& model = trained.model;
  const auto& report = trained.report;
  job.save(model);
  job.write(settings.plot, [&] { return lm::plot(model, report.sketch); });

  job.add(report, model.schema());
  describe(model, job.summary);
  describe(report, options, job.summary);
  job.attempt([&] {
    KnownClasses known;
    known.add(data, report.labels);
    known.report(context, job.summary, "");
  });
  if (settings.test.empty()) {
    job.write_numbers(settings.output, report.labels);
  } else {
    job.test(Predictor{model, settings});
  }
  job.finish();
}

void show_clusters(const lm::ModelFile& file, Job& job, const Settings& settings,
                   const Showing& /*showing*/) {
  const auto model = file.get<lm::ClusterModel>();
  job.write(settings.plot, [&] {
    return lm::plot(model, model.sketch(features_to_draw(settings, model.schema())));
  });
  job.summary.add(model.schema());
  describe(model, job.summary);
}

void add_bounds(CLI::App& app, std::vector<lm::Bounds>& bounds) {
  const auto set = [&bounds](const std::vector<std::string>& items) {
    for (const auto& item : items) {
      const auto colon = item.find(':');
      if (colon == std::string::npos)
        throw CLI::ValidationError{"--bounds", "write it like 0:1, or 0:1,-5:5 for each column"};
      bounds.push_back({to_number<double>("--bounds", item.substr(0, colon)),
                        to_number<double>("--bounds", item.substr(colon + 1))});
    }
  };
  app.add_option_function<std::vector<std::string>>(
         "--bounds", set, "What maps to the unit cube: for all columns, or each")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LOW:HIGH")
      ->group("Clustering");
}

}  // namespace

const ModelKind cluster_kind{lm::ClusterModel::kind, with_predictor<lm::ClusterModel>,
                             show_clusters};

Command cluster_command(CLI::App& program, Settings& settings) {
  auto& app =
      *program.add_subcommand("cluster", "Find clusters and noise by a density on a sparse grid");
  const auto options = std::make_shared<lm::ClusterOptions>();
  add_training_options(app, settings);
  add_plot_columns(app, settings);

  add_table_option(app, settings);
  const auto device = std::make_shared<DeviceChoice>();
  add_device_option(app, *device);
  add_number(app, "--packet-size", options->packet_size,
             "Points that a rank takes over from a slower one at a time; 0 for none")
      ->group("Running");
  add_choice(app, "--parallel", settings.parallel, {{"data", 0}}, "The ranks divide the points")
      ->group("Running");
  const auto number = [&](const std::string& name, auto& target, const std::string& help) {
    add_number(app, name, target, help)->group("Clustering");
  };
  number("--threshold", options->threshold,
         "One density for all clusters; by default each has its own");
  number("--level", options->level, "Of the sparse grid");
  number("--lambda", options->lambda, "The higher, the smoother the density");
  number("--neighbours", options->neighbours, "Of each point in the graph");
  number("--min-size", options->min_size, "The fewest rows in a cluster");
  number("--tolerance", options->tolerance, "Of the solver's residual, relatively");
  number("--max-iterations", options->max_iterations, "Of the solver");
  add_bounds(app, options->bounds);
  app.add_flag("--standardize", options->standardize,
               "Measure distances in each column's own spread")
      ->group("Clustering");
  return {&app, [&settings, options, device](const lm::Context& context) {
            train(context, settings, *options, *device);
          }};
}

Command devices_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("devices", "List this host's OpenCL devices");
  app.add_flag("--json", settings.json, "Print one JSON object in place of the list");
  return {&app, [&settings](const lm::Context& context) {
            Job job{context, settings, {}, {}};
            job.summary.line("cpu", count(context.threads(), "thread"));
            list_devices(job.summary);
            job.finish();
          }};
}

}  // namespace cli
