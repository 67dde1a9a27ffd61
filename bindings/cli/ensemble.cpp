#include <lodemill/boosting.hpp>
#include <lodemill/forest.hpp>
#include <lodemill/plot/ensemble.hpp>

#include "commands.hpp"

namespace cli {
namespace {

void describe(const lm::Ensemble& model, Summary& summary, std::size_t most_features) {
  summary.json.update(
      {{"trees", model.trees()}, {"leaves", model.leaves()}, {"depth", model.depth()}});
  const std::string size = count(model.trees(), "tree") + " with " +
                           count(model.leaves(), "leaf", "leaves") + ", depth " +
                           std::to_string(model.depth());
  if (const auto loss = model.loss()) {
    summary.json["loss"] = lm::name_of(*loss);
    summary.line("Boosted", size + ", " + std::string{lm::name_of(*loss)} + " loss");
  } else {
    summary.line("Forest", size);
  }
  summary.add_by_feature("importance", "Importance", model.importance(), model.schema(),
                         most_features);
}

void describe(const lm::ForestReport& report, Summary& summary) {
  if (report.ranks > 1) summary.line("Layout", shape_name(report.shape) + ", rows x trees");
  std::vector<std::string> scores;
  for (const double explained : report.oob_r_squared) scores.push_back(fixed(explained, 4));
  summary.line("Out of bag", (scores.empty() ? "accuracy " + percent(report.oob_accuracy)
                                             : "R squared " + listing(scores)) +
                                 " on " + count(report.oob_rows, "row"));
}

void describe(const lm::BoostingReport& report, Summary& summary) {
  if (report.ranks > 1) summary.line("Layout", shape_name(report.shape) + ", rows x outputs");
  if (report.best_epoch == 0) return;
  summary.line("Loss", roughly(report.losses[report.best_epoch - 1]) + " after " +
                           count(report.best_epoch, "round"));
  if (report.validation_rows > 0)
    summary.line("Validation", "loss " + roughly(report.validation_losses[report.best_epoch - 1]) +
                                   " on " + count(report.validation_rows, "row"));
}

template <template <class...> class Trainer, class Options>
void train_ensemble(Job& job, const Settings& settings, const Options& options) {
  const auto trained = with_policy<Loaders>(settings.loader, [&]<class Loader>() {
    return with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
      return job.train(Trainer<lm::LoaderPolicy<Loader>, lm::ParallelPolicy<Layout>>{options});
    });
  });
  job.save(trained.model);
  job.write(settings.plot, [&] {
    if constexpr (requires { trained.report.losses; })
      return lm::plot(trained.model, trained.report.losses, trained.report.validation_losses,
                      trained.report.best_epoch);
    else
      return lm::plot(trained.model);
  });
  job.add(trained.report, trained.model.schema());
  describe(trained.model, job.summary, 5);
  describe(trained.report, job.summary);
  job.test(Predictor{trained.model, settings});
  job.finish();
}

void show_ensemble(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::Ensemble>();
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.summary.add(model.schema());
  describe(model, job.summary, 20);
}

}  // namespace

const ModelKind ensemble_kind{lm::Ensemble::kind, with_predictor<lm::Ensemble>, show_ensemble,
                              onnx_of<lm::Ensemble>};

Command forest_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("forest", "Train a random forest");
  const auto options = std::make_shared<lm::ForestOptions>();
  add_training_options(app, settings, *options, "Forest");
  add_spread(app, settings)->needs("--output");
  add_layout_options(app, settings);
  return {&app, [&settings, options](const lm::Context& context) {
            check(*options);
            Job job{context, settings, {}, {settings.model, settings.output, settings.plot}};
            train_ensemble<lm::RandomForest>(job, settings, *options);
          }};
}

Command boost_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("boost", "Train gradient-boosted trees");
  const auto options = std::make_shared<lm::BoostingOptions>();
  const auto start = std::make_shared<std::string>();
  add_training_options(app, settings, *options, "Boosting");
  add_path(app, "--start", *start, "Saved boosted trees to add to; they keep their loss")
      ->group("Boosting");
  add_layout_options(app, settings);
  return {&app, [&settings, options, start](const lm::Context& context) {
            check(*options);
            Job job{context,
                    settings,
                    {*start},
                    {settings.model, settings.output, options->checkpoint, settings.plot}};
            if (!start->empty())
              options->start = context.collectively([&] { return lm::load<lm::Ensemble>(*start); });
            train_ensemble<lm::GradientBoosting>(job, settings, *options);
          }};
}

}  // namespace cli
