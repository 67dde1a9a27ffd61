#include <lodemill/bp.hpp>
#include <lodemill/plot/bp.hpp>

#include "commands.hpp"

namespace cli {
namespace {

struct Request {
  lm::BpOptions options;
  std::string start;
  bool measure_machine = false;
};

void describe(const lm::Network& model, Summary& summary) {
  std::string text = std::to_string(model.layers().front().inputs);
  summary.json.update(
      {{"widths", {model.layers().front().inputs}}, {"connections", model.connections()}});
  for (const lm::Layer& layer : model.layers()) {
    summary.json["widths"].push_back(layer.outputs);
    summary.json["activations"].push_back(name_of(layer.activation));
    text += " - " + std::to_string(layer.outputs) + ' ' + std::string{name_of(layer.activation)};
  }
  summary.line("Network", lm::shorten(text, 200) + ", " + count(model.connections(), "weight"));
}

void describe(const lm::BpReport& report, Summary& summary) {
  if (report.ranks > 1) summary.line("Layout", shape_name(report.shape) + ", samples x neurons");
  summary.line("Training", count(report.epochs, "epoch") + " in batches of " +
                               std::to_string(report.batch) + ", rate " + roughly(report.rate) +
                               ", " + fixed(report.mcups, 0) + " MCUPS" +
                               (report.sparse ? " (sparse)" : ""));
  summary.line("Loss", roughly(report.losses.front()) + " in the first epoch, " +
                           roughly(report.losses.back()) + " in the last");
  if (report.validation_rows == 0) return;
  summary.line("Validation", "loss " + roughly(report.validation_losses[report.best_epoch - 1]) +
                                 " on " + count(report.validation_rows, "row") + ", in epoch " +
                                 std::to_string(report.best_epoch) + ", which is kept");
}

void train(const lm::Context& context, const Settings& settings, const Request& request) {
  lm::BpOptions options = request.options;
  check(options);
  const auto output = options.output_activation.value_or(lm::Activation::softmax);
  if (settings.probabilities && output != lm::Activation::softmax &&
      output != lm::Activation::sigmoid)
    throw UsageError{"--probabilities needs a softmax or sigmoids as the --output-activation"};
  Job job{context,
          settings,
          {request.start},
          {settings.model, settings.output, options.checkpoint, settings.plot}};
  if (!request.start.empty())
    options.start = context.collectively(
        [&] { return bindings::open_model(request.start).get<lm::Network>(); });
  if (request.measure_machine) options.machine = lm::measure_machine(context);
  const auto trained = with_policy<Loaders>(settings.loader, [&]<class Loader>() {
    return with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
      return job.train(
          lm::BackPropagation<lm::LoaderPolicy<Loader>, lm::ParallelPolicy<Layout>>{options});
    });
  });
  const auto& model = trained.model;
  const auto& report = trained.report;
  job.save(model);
  job.write(settings.plot, [&] {
    return lm::plot_learning(report.losses, report.validation_losses, report.best_epoch);
  });

  job.add(report, model.schema());
  job.summary.json["machine"] = to_json(options.machine);
  describe(model, job.summary);
  describe(report, job.summary);
  job.test(Predictor{model, settings});
  job.finish();
}

void show_network(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::Network>();
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.summary.add(model.schema());
  describe(model, job.summary);
}

}  // namespace

const ModelKind network_kind{lm::Network::kind, with_predictor<lm::Network>, show_network,
                             onnx_of<lm::Network>};

Command bp_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("bp", "Train a neural network by back-propagation");
  const auto request = std::make_shared<Request>();
  add_training_options(app, settings, request->options, "Network");
  app.get_option("--batch")
      ->transform([](const std::string& text) { return text == "full" ? "0" : text; })
      ->type_name("N|full");
  app.get_option("--patience")->needs("--validation");
  add_layout_options(app, settings);

  app.add_flag("--measure-machine", request->measure_machine,
               "Benchmark the ranks briefly, and choose --shape from the result")
      ->group("Running");
  auto* const start =
      add_path(
          app, "--start", request->start,
          "A saved network, or one as .onnx, to continue training; it keeps its layers and loss")
          ->group("Network");
  for (const char* settled : {"--hidden", "--activation", "--output-activation", "--loss"})
    start->excludes(settled);
  return {&app,
          [&settings, request](const lm::Context& context) { train(context, settings, *request); }};
}

}  // namespace cli
