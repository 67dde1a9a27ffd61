#include <lodemill/plot/som.hpp>
#include <lodemill/som.hpp>

#include "commands.hpp"

namespace cli {
namespace {

struct MapRequest {
  lm::SomOptions options;
  std::string codebook;
};

void describe(const lm::SomModel& model, Summary& summary) {
  const lm::Lattice& lattice = model.lattice();
  const std::string size = std::to_string(lattice.rows) + 'x' + std::to_string(lattice.columns);
  const std::string grid = lattice.hexagonal() ? "hexagonal" : "rectangular";
  const lm::Index idle = std::ranges::count(model.hits(), 0);
  summary.json.update({{"map", size},
                       {"grid", grid},
                       {"toroidal", lattice.toroidal},
                       {"units_without_hits", idle}});
  summary.line("Map", size + ", " + grid + (lattice.toroidal ? ", toroidal, " : ", ") +
                          count(idle, "unit") + " without hits");
}

void describe_errors(const std::string& prefix, double quantisation, double topographic,
                     Summary& summary) {
  summary.json.update(
      {{prefix + "quantisation_error", quantisation}, {prefix + "topographic_error", topographic}});
  summary.line(prefix.empty() ? "Error" : "Test error",
               "quantisation " + roughly(quantisation) + ", topographic " + percent(topographic));
}

void describe(const lm::SomReport& report, Summary& summary) {
  if (report.ranks > 1) summary.line("Layout", shape_name(report.shape) + ", samples x units");
  summary.line("Training", count(report.epochs, "epoch") + ", radius from " +
                               roughly(report.radius) + " to " + roughly(report.final_radius));
  describe_errors("", report.quantisation_error, report.topographic_error, summary);
}

void write_map(const lm::SomModel& model, Job& job, const Settings& settings) {
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.write(settings.map_files.planes, [&] { return lm::plot_planes(model); });
  job.write(settings.map_files.csv, [&] { return lm::to_csv(model); });
  job.write(settings.map_files.som_pak, [&] { return lm::to_som_pak(model); });
  job.write(settings.map_files.esom_file(".wts"), [&] { return lm::to_esom_weights(model); });
  job.write(settings.map_files.esom_file(".umx"), [&] { return lm::to_esom_heights(model); });
}

/// Reads the whole codebook on every rank. Columns are matched by name, if both files have names.
lm::RowMatrix read_codebook(const lm::Context& context, const std::string& path,
                            const lm::Schema& schema) {
  return context.collectively([&] {
    const lm::Dataset units =
        lm::read(lm::Context{{.threads = 1}}, lm::File{path, {.labelled = false}}, schema);
    lm::RowMatrix codebook{units.rows(), units.x.width()};
    units.x.for_each({0, units.rows()}, [&](lm::Index unit, lm::Index i, double value) {
      codebook.row(unit)[i] = value;
    });
    return codebook;
  });
}

/// A SOM predicts best matching units. If its units are labelled, their labels are scored.
Predictor predictor_of(const lm::SomModel& model, const Settings& settings) {
  Predictor predictor{model, settings};
  predictor.names_classes = predictor.clusters = false;
  if (!model.unit_labels().empty())
    predictor.classes = [&model](const lm::Dataset& rows, int threads) {
      return model.classify(rows, threads);
    };
  return predictor;
}

void test(const lm::SomModel& model, Job& job, const Settings& settings) {
  Predictor predictor = predictor_of(model, settings);
  lm::MapTally tally{model.lattice()};
  predictor.labels = [&](const lm::Dataset& rows, int threads) {
    const auto matches = model.match(rows, threads);
    tally.add(matches);
    std::vector<lm::Label> units(matches.size());
    std::ranges::transform(matches, units.begin(), &lm::Match::best);
    return units;
  };
  if (!job.test(predictor)) return;
  tally = lm::combine(job.context(), tally);
  describe_errors("test_", tally.quantisation_error(), tally.topographic_error(), job.summary);
}

void train(const lm::Context& context, const Settings& settings, const MapRequest& request) {
  lm::SomOptions options = request.options;
  check(options);
  const MapFiles& files = settings.map_files;
  Job job{context,
          settings,
          {request.codebook},
          files.after({settings.model, settings.output, options.checkpoint, settings.plot,
                       files.esom_file(".bm")})};
  const lm::Dataset data = job.read_features(settings.reading.missing);
  if (!request.codebook.empty())
    options.codebook = read_codebook(context, request.codebook, data.schema);
  const auto trained = with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
    return lm::SelfOrganizingMap<lm::ParallelPolicy<Layout>>{options}.train(context, data,
                                                                            job.progress());
  });
  const auto& model = trained.model;
  job.save(model);
  write_map(model, job, settings);
  if (!files.esom.empty()) {
    const auto units =
        context.collectively([&] { return lm::gather(context.ranks(), trained.report.units); });
    job.write(files.esom_file(".bm"), [&] { return lm::to_esom_matches(model, units.all()); });
  }

  job.add(trained.report, model.schema());
  describe(model, job.summary);
  describe(trained.report, job.summary);
  settings.test.empty() ? job.write_numbers(settings.output, trained.report.units)
                        : test(model, job, settings);
  job.finish();
}

void with_map(const lm::ModelFile& file, const Settings& settings,
              const std::function<void(const Predictor&)>& use) {
  const auto model = file.get<lm::SomModel>();
  use(predictor_of(model, settings));
}

void show_map(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::SomModel>();
  write_map(model, job, settings);
  job.summary.add(model.schema());
  describe(model, job.summary);
}

}  // namespace

const ModelKind som_kind{lm::SomModel::kind, with_map, show_map, onnx_of<lm::SomModel>};

Command som_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("som", "Train a self-organising map");
  const auto request = std::make_shared<MapRequest>();
  add_training_options(app, settings, request->options, "Map");
  add_map_files(app, settings);
  add_layout_options(app, settings);
  add_path(app, "--codebook", request->codebook,
           "A CSV file with a row for each unit to start from, as --csv writes it")
      ->needs("--map")
      ->excludes("--start")
      ->group("Map");
  return {&app,
          [&settings, request](const lm::Context& context) { train(context, settings, *request); }};
}

}  // namespace cli
