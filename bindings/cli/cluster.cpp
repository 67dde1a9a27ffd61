#include <lodemill/cluster.hpp>
#include <lodemill/dbscan.hpp>
#include <lodemill/plot/cluster.hpp>
#ifdef LODEMILL_OPENCL
#include <lodemill/opencl/device.hpp>
#endif

#include "commands.hpp"
#include "known_classes.hpp"

namespace cli {
namespace {

/// What `--device` asks for.
struct DeviceChoice {
  bool opencl = false;
  std::optional<int> number;
};

void add_device_option(CLI::App& app, DeviceChoice& choice) {
  const auto set = [&choice](const std::string& text) {
    choice.opencl = text != "cpu";
    if (text.starts_with("opencl:")) choice.number = to_number<int>("--device", text.substr(7));
    if (choice.opencl && !choice.number && text != "opencl")
      throw CLI::ValidationError{"--device", "give cpu, opencl or opencl:N"};
  };
  app.add_option_function<std::string>(
         "--device", set,
         "cpu (the default), opencl, or opencl:N as `lodemill devices` numbers them")
      ->type_name("NAME")
      ->group("Running");
}

#ifdef LODEMILL_OPENCL

/// Opens the chosen OpenCL device, if any, and adds it to the summary. Collective.
lm::ClusterDevice open_device(const DeviceChoice& choice, Job& job) {
  job.summary.json["device"] = "cpu";
  lm::Stopwatch watch;
  const auto device =
      lm::opencl::Device::open_if(choice.opencl, job.context(), {.number = choice.number});
  if (!device) return {};
  job.summary.json.update({{"device", device->info().name}, {"device_seconds", watch.lap()}});
  job.summary.line("Device", lm::printable(device->info().name));
  return *device;
}

void list_devices(Summary& summary) {
  summary.json["devices"] = Json::array();
  for (const auto& device : lm::opencl::devices()) {
    const std::string choice = "opencl:" + std::to_string(summary.json["devices"].size());
    summary.json["devices"].push_back({{"device", choice},
                                       {"name", device.name},
                                       {"platform", device.platform},
                                       {"version", device.version},
                                       {"gpu", device.gpu},
                                       {"doubles", device.doubles},
                                       {"compute_units", device.compute_units},
                                       {"memory_mb", device.memory / 1'000'000}});
    summary.line(choice, lm::printable(device.name + " (" + device.platform + "), ") +
                             count(device.compute_units, "compute unit") + ", " +
                             fixed(static_cast<double>(device.memory) / 1e9, 1) + " GB" +
                             (device.doubles ? "" : ", no doubles"));
  }
  if (summary.json["devices"].empty()) summary.line("opencl", "no device; is a driver installed?");
}

#else

lm::ClusterDevice open_device(const DeviceChoice& choice, Job& job) {
  if (choice.opencl) throw lm::Error{"this program was built without OpenCL"};
  job.summary.json["device"] = "cpu";
  return {};
}

void list_devices(Summary& summary) {
  summary.json["devices"] = Json::array();
  summary.line("opencl", "this program was built without it");
}

#endif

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
  if (settings.plot_columns.size() != 2) throw UsageError{"--plot-columns takes two columns"};
  return {feature_named(settings.plot_columns[0], schema),
          feature_named(settings.plot_columns[1], schema)};
}

void describe(const lm::ClusterModel& model, Summary& summary) {
  const auto& density = model.density();
  const std::vector sizes(model.sizes().begin(), model.sizes().end());
  summary.json.emplace("clusters", sizes.size());
  summary.json.emplace("sizes", sizes);
  for (const auto [low, high] : density.bounds()) summary.json["bounds"].push_back({low, high});
  std::string list;
  for (const lm::Index size : sizes)
    list += (list.empty() ? ", with these rows: " : ", ") + std::to_string(size);
  if (density.grid_points() > 0) {
    summary.json.update({{"level", density.level()}, {"grid_points", density.grid_points()}});
    summary.line("Grid", "level " + std::to_string(density.level()) + ", " +
                             count(density.grid_points(), "point"));
  }
  summary.line("Clusters", summary.json["clusters"].dump() + lm::shorten(list, 160));
}

void describe(const lm::ClusterReport& report, const lm::ClusterOptions& options,
              Summary& summary) {
  summary.json["threshold"] = to_json(options.threshold);
  summary.line(
      "Method",
      "lambda " + roughly(report.lambda) + " (" + count(report.iterations, "iteration") + "), " +
          count(report.neighbours, "neighbour") + ", clusters from " +
          count(report.min_size, "row") +
          (options.threshold ? ", one threshold"
                             : ", valleys of significance " + roughly(options.significance)));
}

void describe(const lm::DbscanReport& report, const lm::DbscanOptions& /*options*/,
              Summary& summary) {
  summary.line("Core", count(report.core_rows, "row"));
}

/// Adds the command-line options that `cluster` and `dbscan` share.
void add_clustering_options(CLI::App& app, Settings& settings) {
  add_plot_columns(app, settings);
  add_table_option(app, settings);
  add_choice(app, "--parallel", settings.parallel, {{"data", 0}}, "The ranks divide the points")
      ->group("Running");
  add_path(app, "--catalogue", settings.catalogue,
           "Write each group's size, mass, centre, radius and extent as CSV");
}

/// Writes and reports the results of either clustering. Collective.
template <class Trained, class Options>
void finish(Job& job, const Settings& settings, const lm::Dataset& data, const Trained& trained,
            const Options& options) {
  const auto& model = trained.model;
  const auto& report = trained.report;
  if (!settings.catalogue.empty())
    job.attempt([&] {
      lm::write_catalogue(job.context(), report.catalogue, model.schema(), settings.catalogue);
    });
  job.add(report, model.schema());
  describe(model, job.summary);
  job.summary.line("Noise", count(report.noise_rows, "row") +
                                (report.dropped_clusters > 0
                                     ? ", with " + count(report.dropped_clusters, "cluster") +
                                           " below --min-size"
                                     : ""));
  describe(report, options, job.summary);
  job.attempt([&] {
    KnownClasses known;
    known.add(data, report.labels);
    known.report(job.context(), job.summary, "");
  });
  if (settings.test.empty()) {
    job.write_numbers(settings.output, report.labels);
  } else {
    job.test(Predictor{model, settings});
  }
  job.finish();
}

void train(const lm::Context& context, const Settings& settings, lm::ClusterOptions options,
           const DeviceChoice& device) {
  check(options);
  Job job{
      context, settings, {}, {settings.model, settings.output, settings.plot, settings.catalogue}};
  options.device = open_device(device, job);
  const lm::Dataset data = job.read_features(settings.reading.missing.value_or(lm::Missing::error));
  if (!settings.plot.empty()) options.sketch = features_to_draw(settings, data.schema);
  const auto trained = with_policy<Tables>(settings.table, [&]<class Table>() {
    return lm::SparseGridClustering<lm::TablePolicy<Table>>{options}.train(context, data,
                                                                           job.progress());
  });
  job.save(trained.model);
  job.write(settings.plot, [&] { return lm::plot(trained.model, trained.report.sketch); });
  finish(job, settings, data, trained, options);
}

void train(const lm::Context& context, const Settings& settings, const lm::DbscanOptions& options) {
  check(options);
  Job job{
      context, settings, {}, {settings.model, settings.output, settings.plot, settings.catalogue}};
  const lm::Dataset data = job.read_features(settings.reading.missing.value_or(lm::Missing::error));
  const auto features = features_to_draw(settings, data.schema);
  const auto trained = with_policy<Tables>(settings.table, [&]<class Table>() {
    return lm::Dbscan<lm::TablePolicy<Table>>{options}.train(context, data, job.progress());
  });
  job.save(trained.model);
  job.write(settings.plot, [&] { return lm::plot(trained.model, trained.model.sketch(features)); });
  finish(job, settings, data, trained, options);
}

void show_clusters(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::ClusterModel>();
  job.write(settings.plot, [&] {
    return lm::plot(model, model.sketch(features_to_draw(settings, model.schema())));
  });
  job.summary.add(model.schema());
  describe(model, job.summary);
}

}  // namespace

const ModelKind cluster_kind{lm::ClusterModel::kind, with_predictor<lm::ClusterModel>,
                             show_clusters, onnx_of<lm::ClusterModel>};

Command cluster_command(CLI::App& program, Settings& settings) {
  auto& app =
      *program.add_subcommand("cluster", "Find clusters and noise by a density on a sparse grid");
  const auto options = std::make_shared<lm::ClusterOptions>();
  add_training_options(app, settings, *options, "Clustering");
  add_clustering_options(app, settings);
  app.get_option("--significance")->excludes("--threshold");
  const auto device = std::make_shared<DeviceChoice>();
  add_device_option(app, *device);
  return {&app, [&settings, options, device](const lm::Context& context) {
            train(context, settings, *options, *device);
          }};
}

Command dbscan_command(CLI::App& program, Settings& settings) {
  auto& app =
      *program.add_subcommand("dbscan", "Find groups exactly, by DBSCAN or friends-of-friends");
  const auto options = std::make_shared<lm::DbscanOptions>();
  add_training_options(app, settings, *options, "DBSCAN");
  add_clustering_options(app, settings);
  return {&app,
          [&settings, options](const lm::Context& context) { train(context, settings, *options); }};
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
