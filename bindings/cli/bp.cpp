#include <lodemill/bp.hpp>
#include <lodemill/plot/bp.hpp>
#include <memory>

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
  summary.json.update({{"shape", shape_name(report.shape)},
                       {"epochs", report.epochs},
                       {"best_epoch", report.best_epoch},
                       {"batch", report.batch},
                       {"rate", report.rate},
                       {"losses", report.losses},
                       {"validation_rows", report.validation_rows},
                       {"validation_losses", report.validation_losses},
                       {"sparse", report.sparse},
                       {"busy_threads", report.busy_threads},
                       {"own_weights", report.own_weights},
                       {"epoch_seconds", report.epoch_seconds},
                       {"mcups", report.mcups}});
  for (const auto& [shape, seconds, bytes] : report.plans)
    summary.json["plans"].push_back(
        {{"shape", shape_name(shape)}, {"seconds", seconds}, {"bytes", bytes}});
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
  options.shape = settings.shape;
  options.seed = settings.seed;
  options.checkpoint = settings.checkpoint;
  options.resume = settings.resume;
  check(options);
  const auto output = options.output_activation.value_or(lm::Activation::softmax);
  if (settings.probabilities && output != lm::Activation::softmax &&
      output != lm::Activation::sigmoid)
    throw WrongCall{"--probabilities needs a softmax or sigmoids as the --output-activation"};
  Job job{context,
          settings,
          {settings.data, settings.test, request.start},
          {settings.model, settings.output, settings.checkpoint, settings.plot}};
  if (!request.start.empty())
    options.start = context.collectively([&] { return lm::load<lm::Network>(request.start); });
  if (request.measure_machine) options.machine = lm::measure_machine(context);
  const auto trained = with_policy<Loaders>(settings.loader, [&]<class Loader>() {
    return with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
      return lm::BackPropagation<lm::LoaderPolicy<Loader>, lm::ParallelPolicy<Layout>>{options}
          .train(context, job.training_file(), job.progress());
    });
  });
  const auto& model = trained.model;
  const auto& report = trained.report;
  job.save(model);
  job.write(settings.plot,
            [&] { return lm::plot_learning(report.losses, report.validation_losses); });

  job.add(report, model.schema());
  job.summary.json["machine"] = options.machine.to_json();
  describe(model, job.summary);
  describe(report, job.summary);
  job.test(Predictor{model, settings});
  job.finish();
}

void show_network(const lm::ModelFile& file, Job& job, const Settings& settings,
                  const Showing& /*showing*/) {
  const auto model = file.get<lm::Network>();
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.summary.add(model.schema());
  describe(model, job.summary);
}

/// The options that a network to start from has settled.
std::vector<CLI::Option*> add_design(CLI::App& app, lm::BpOptions& options) {
  using enum lm::Activation;
  const auto set_hidden = [&options](const std::vector<std::string>& widths) {
    options.hidden.clear();
    if (widths == std::vector<std::string>{"none"}) return;
    for (const auto& width : widths)
      options.hidden.push_back(to_number<lm::Index>("--hidden", width));
  };
  return {app.add_option_function<std::vector<std::string>>(
                 "--hidden", set_hidden, "The width of each hidden layer, or none; by default 128")
              ->delimiter(',')
              ->allow_extra_args(false)
              ->type_name("A,B"),
          add_choice(app, "--activation", options.activation,
                     {{"sigmoid", sigmoid}, {"tanh", tanh}, {"relu", relu}, {"linear", linear}},
                     "Of the hidden layers; by default relu"),
          add_choice(app, "--output-activation", options.output_activation,
                     {{"sigmoid", sigmoid},
                      {"tanh", tanh},
                      {"relu", relu},
                      {"linear", linear},
                      {"softmax", softmax}},
                     "By default a softmax for classes, and else linear"),
          add_choice(app, "--loss", options.loss,
                     {{"squared-error", lm::NetworkLoss::squared_error},
                      {"cross-entropy", lm::NetworkLoss::cross_entropy}},
                     "By default the one that suits the output"),
          app.add_flag("--standardize,!--no-standardize", options.standardize,
                       "Scale the features and the targets; by default on")};
}

void add_regimen(CLI::App& app, lm::BpOptions& options) {
  const auto set_batch = [&options](const std::string& text) {
    options.batch = text == "full" ? lm::full_batch : to_number<lm::Index>("--batch", text);
  };
  for (CLI::Option* option :
       {add_choice(app, "--optimizer", options.optimizer,
                   {{"adam", lm::Optimizer::adam}, {"sgd", lm::Optimizer::sgd}}, "By default adam"),
        add_number(app, "--epochs", options.epochs, "By default 30, or more for a small file"),
        app.add_option_function<std::string>(
               "--batch", set_batch,
               "The rows of an update: 1 is online, full is all; by default up to 128")
            ->type_name("N"),
        add_number(app, "--rate", options.rate, "At the start; by default chosen from the network"),
        add_choice(app, "--schedule", options.schedule,
                   {{"linear", lm::Schedule::linear}, {"constant", lm::Schedule::constant}},
                   "Of the rate; by default it falls linearly to 0"),
        add_number(app, "--momentum", options.momentum, "Of SGD, or Adam's first decay rate"),
        add_number(app, "--weight-decay", options.weight_decay,
                   "A step shrinks the weights by this times the rate"),
        add_number(app, "--validation", options.validation,
                   "The share of rows to hold out, to pick the best epoch; without --epochs, 0.1 "
                   "of 1,000 or more"),
        add_number(app, "--patience", options.patience,
                   "Stop after so many epochs with no better validation loss")
            ->needs("--validation"),
        add_choice(app, "--precision", options.precision,
                   {{"float32", lm::Precision::float32}, {"float64", lm::Precision::float64}},
                   "Of the training; by default float32"),
        app.add_flag("--keep-state", options.keep_state,
                     "Save the optimiser's state too, for --start")}) {
    option->group("Training");
  }
}

}  // namespace

const ModelKind network_kind{lm::Network::kind, with_predictor<lm::Network>, show_network};

Command bp_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("bp", "Train a neural network by back-propagation");
  const auto request = std::make_shared<Request>();
  add_training_options(app, settings);
  auto* const target = add_columns(app, "--target", settings.reading.target,
                                   "Columns of real numbers to predict, in place of a label");
  target->excludes("--label");
  add_probabilities(app, settings)->needs("--output")->excludes(target);

  add_layout_options(app, settings);
  add_checkpoint_options(app, settings);
  app.add_flag("--measure-machine", request->measure_machine,
               "Time the ranks for a moment, and plan the shape for that")
      ->group("Running");
  auto* const start = add_path(app, "--start", request->start, "Train on from this saved network")
                          ->group("Network");
  for (CLI::Option* option : add_design(app, request->options))
    option->group("Network")->excludes(start);
  add_regimen(app, request->options);
  return {&app,
          [&settings, request](const lm::Context& context) { train(context, settings, *request); }};
}

}  // namespace cli
