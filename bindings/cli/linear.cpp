#include <lodemill/plot/detail/input_moments.hpp>
#include <lodemill/plot/linear.hpp>
#include <lodemill/sgd.hpp>
#include <lodemill/svm.hpp>

#include "commands.hpp"

namespace cli {
namespace {

/// The options of `svm` or `sgd`.
template <class Options>
struct LinearRequest {
  Options options;
  std::string liblinear_model;
};

/// About 2000 rows of a file of two features, evenly spread, on the first rank. Collective.
lm::Dataset rows_to_draw(const lm::Context& context, const lm::File& file,
                         const lm::LinearModel& model, std::array<lm::Index, 2> features,
                         lm::Index rows) {
  struct Row {
    std::array<double, 2> values;
    lm::Label label;
  };
  const lm::Index stride = lm::ceil_div(rows, 2000);
  std::vector<Row> own;
  lm::Random random{lm::default_seed, context.rank()};
  lm::for_each_batch(context, file, model.schema(), [&](const lm::Dataset& batch) {
    for (lm::Index row = 0; row < batch.rows(); ++row) {
      if (random.below(stride) == 0 && batch.y.at(row) != lm::no_label)
        own.push_back({{batch.x(row, features[0]), batch.x(row, features[1])}, batch.y.at(row)});
    }
  });
  const auto gathered = lm::gather(context.ranks(), own);
  std::vector<std::vector<double>> columns(model.schema().width,
                                           std::vector<double>(gathered.all().size()));
  std::vector<lm::Label> labels;
  for (const Row& row : gathered.all()) {
    for (const int i : {0, 1}) columns[features[i]][labels.size()] = row.values[i];
    labels.push_back(row.label);
  }
  std::vector<lm::Values> values;
  values.reserve(columns.size());
  for (auto& column : columns) values.emplace_back(std::move(column));
  return {lm::Features{std::move(values)}, labels};
}

/// The standard deviation of each of the model's inputs over a file. Collective.
std::vector<double> input_deviations(const lm::Context& context, const lm::File& file,
                                     const lm::LinearModel& model) {
  lm::detail::InputMoments moments{model};
  lm::for_each_batch(context, file, model.schema(),
                     [&](const lm::Dataset& batch) { moments.add(batch); });
  return moments.deviations(
      [&](std::vector<double>& terms) { lm::all_reduce<lm::Sum>(context.ranks(), terms); });
}

void describe(const lm::SvmReport& report, Summary& summary) {
  summary.line(
      "Average",
      count(report.subsamples, "subsample") + " of " + count(report.subsample_size, "row") +
          (report.unsettled ? ", settled to " + percent(report.unsettled) + " of its loss" : ""));
  summary.line("Refined",
               (report.refined ? "yes, in " + count(report.passes, "pass", "passes") : "no") +
                   ": " + report.refine_reason);
  summary.line("Read", count(report.rows_read, "row"));
}

void describe(const lm::SgdReport& report, Summary& summary) {
  summary.line("Steps", count(report.epochs, "epoch") + " on " + count(report.workers, "worker") +
                            ", from rate " + fixed(report.rate, 4) +
                            (report.in_memory ? "" : ", rereading the rows"));
  summary.line("Loss", fixed(report.losses.back(), 5) + ", on a sample of the rows");
}

template <template <class...> class Trainer, class Options>
void train(const lm::Context& context, const Settings& settings,
           const LinearRequest<Options>& request) {
  std::string checkpoint;
  if constexpr (requires { request.options.checkpoint; }) checkpoint = request.options.checkpoint;
  check(request.options);
  if (settings.probabilities && request.options.loss != lm::Loss::logistic)
    throw UsageError{"--probabilities needs the logistic loss"};
  Job job{context,
          settings,
          {},
          {settings.model, settings.output, settings.plot, request.liblinear_model,
           request.options.index, checkpoint}};
  const lm::File file = job.training_file(!settings.plot.empty());
  const auto trained = with_policy<Loaders>(settings.loader, [&]<class Loader>() {
    return job.train(Trainer<lm::LoaderPolicy<Loader>>{request.options});
  });
  const auto& model = trained.model;
  job.save(model);
  if (!job.write(request.liblinear_model, [&] { return lm::to_liblinear(model); }) &&
      settings.model.empty())
    job.rescue([&] { return lm::to_text(model); });
  if (const auto features = lm::two_features(model); features && !settings.plot.empty()) {
    job.attempt([&] {
      const auto rows = rows_to_draw(context, file, model, *features, trained.report.rows);
      std::span<const lm::LinearModel> history;
      if constexpr (requires { trained.report.history; }) history = trained.report.history;
      job.write(settings.plot, [&] { return lm::plot(model, rows, history); });
    });
  } else if (!settings.plot.empty()) {
    job.attempt([&] {
      const auto deviations = input_deviations(context, file, model);
      job.write(settings.plot, [&] { return lm::plot_weights(model, deviations); });
    });
  }
  job.add(trained.report, model.schema());
  describe(trained.report, job.summary);
  if (!request.liblinear_model.empty() && !model.schema().sparse) {
    const auto& classes = model.schema().classes;
    std::string labels;
    for (const lm::Label label : classes.labels)
      labels += ", " + lm::printable(classes.name(label)) + " is " + std::to_string(label);
    job.summary.note("for liblinear, the features count from 1 with one for each category" +
                     labels);
  }
  job.test(Predictor{model, settings});
  job.finish();
}

void show_linear(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::LinearModel>();
  job.write(settings.plot, [&] { return lm::plot(model); });
  auto& summary = job.summary;
  summary.add(model.schema());
  summary.json["loss"] = lm::name_of(model.loss());
  summary.line("Loss", summary.json["loss"]);
  const auto& names = model.schema().classes.names;
  const auto inputs = lm::heaviest_inputs(model, 20);
  for (std::size_t i = 0; i < model.planes().size(); ++i) {
    const auto& plane = model.planes()[i];
    const auto& name = names[model.planes().size() == 1 ? 1 : i];
    std::ostringstream text;
    text << "\nThe largest weights for " << lm::printable(name) << ":\n"
         << std::setw(14) << plane.bias << "  (bias)\n";
    Json& json = summary.json["planes"].emplace_back(Json{{"class", name}, {"bias", plane.bias}});
    for (const lm::Index input : inputs) {
      json["largest_weights"][model.input_name(input)] = plane.weights[input];
      text << std::setw(14) << plane.weights[input] << "  "
           << lm::printable(model.input_name(input)) << '\n';
    }
    summary.text += text.str();
  }
}

template <class Options>
void add_linear_options(CLI::App& app, Settings& settings, LinearRequest<Options>& request,
                        const std::string& group) {
  add_training_options(app, settings, request.options, group);
  add_decision_values(app, settings)->needs("--output");
  add_path(app, "--liblinear-model", request.liblinear_model,
           "Save the model for liblinear-predict");

  add_choice(app, "--parallel", settings.parallel, {{"data", 0}}, "The ranks divide the rows")
      ->group("Running");
}

}  // namespace

const ModelKind linear_kind{lm::LinearModel::kind, with_predictor<lm::LinearModel>, show_linear,
                            onnx_of<lm::LinearModel>};

Command svm_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("svm", "Train a linear SVM by averaging subsamples");
  const auto request = std::make_shared<LinearRequest<lm::SvmOptions>>();
  add_linear_options(app, settings, *request, "SVM");
  return {&app, [&settings, request](const lm::Context& context) {
            train<lm::AveragedSvm>(context, settings, *request);
          }};
}

Command sgd_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("sgd", "Train logistic regression or an SVM by parallel SGD");
  const auto request = std::make_shared<LinearRequest<lm::SgdOptions>>();
  add_linear_options(app, settings, *request, "SGD");
  app.get_option("--probabilities")->excludes("--decision-values");
  return {&app, [&settings, request](const lm::Context& context) {
            train<lm::ParallelSgd>(context, settings, *request);
          }};
}

}  // namespace cli
