#include <lodemill/plot/tree.hpp>
#include <lodemill/tree.hpp>

#include "commands.hpp"

namespace cli {
namespace {

void describe(const lm::TreeModel& model, Summary& summary, std::size_t most_features) {
  summary.json.update({{"leaves", model.leaves()}, {"depth", model.depth()}});
  summary.line(
      "Tree", count(model.leaves(), "leaf", "leaves") + ", depth " + std::to_string(model.depth()));
  summary.add_by_feature("importance", "Importance", model.importance(), model.schema(),
                         most_features);
}

void train(const lm::Context& context, const Settings& settings, const lm::TreeOptions& options) {
  check(options);
  Job job{context, settings, {}, {settings.model, settings.output, settings.plot}};
  const auto trained = with_policy<Tables>(settings.table, [&]<class Table>() {
    return with_policy<Loaders>(settings.loader, [&]<class Loader>() {
      return with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
        using Trainer = lm::DecisionTree<lm::TablePolicy<Table>, lm::LoaderPolicy<Loader>,
                                         lm::ParallelPolicy<Layout>>;
        return job.train(Trainer{options});
      });
    });
  });
  const auto& model = trained.model;
  const auto& report = trained.report;
  job.save(model);
  job.write(settings.plot, [&] { return lm::plot(model); });

  job.add(report, model.schema());
  if (report.ranks > 1)
    job.summary.line("Layout", shape_name(report.shape) + ", records x attributes");
  describe(model, job.summary, 5);
  job.test(Predictor{model, settings});
  job.finish();
}

void show_tree(const lm::ModelFile& file, Job& job, const Settings& settings) {
  const auto model = file.get<lm::TreeModel>();
  const lm::Index depth = settings.depth.value_or(lm::any_depth);
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.write(settings.graphviz, [&] { return lm::to_graphviz(model, depth); });
  job.summary.add(model.schema());
  describe(model, job.summary, 20);
  if (!settings.json) job.summary.text += '\n' + lm::to_rules(model, depth);
}

}  // namespace

const ModelKind tree_kind{lm::TreeModel::kind, with_predictor<lm::TreeModel>, show_tree,
                          onnx_of<lm::TreeModel>};

Command tree_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("tree", "Train an exact decision tree");
  const auto options = std::make_shared<lm::TreeOptions>();
  add_training_options(app, settings, *options, "Tree");
  add_layout_options(app, settings);
  add_table_option(app, settings);
  const auto in_bytes = [](const std::string& text) {
    return std::to_string(to_bytes("--memory-limit", text));
  };
  app.get_option("--memory-limit")->transform(in_bytes)->type_name("256M|2G|...");
  app.get_option("--scratch")->needs("--memory-limit")->type_name("FOLDER");
  return {&app, [&settings, options](const lm::Context& context) {
            // The spooled copy of a piped input goes to the scratch folder too.
            if (!options->scratch.empty()) setenv("TMPDIR", options->scratch.c_str(), 1);
            train(context, settings, *options);
          }};
}

}  // namespace cli
