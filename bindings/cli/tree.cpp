#include <lodemill/plot/tree.hpp>
#include <lodemill/tree.hpp>
#include <memory>

#include "commands.hpp"

namespace cli {
namespace {

void describe(const lm::TreeModel& model, Summary& summary, std::size_t most_features) {
  summary.json.update(
      {{"leaves", model.leaves()}, {"depth", model.depth()}, {"importance", lm::Json::object()}});
  summary.line(
      "Tree", count(model.leaves(), "leaf", "leaves") + ", depth " + std::to_string(model.depth()));
  const auto shares = model.importance();
  std::vector<lm::Index> used;
  for (lm::Index i = 0; i < std::ssize(shares); ++i) {
    if (shares[i] > 0) used.push_back(i);
  }
  std::ranges::stable_sort(used, std::greater{}, [&](lm::Index i) { return shares[i]; });
  for (std::size_t place = 0; place < used.size(); ++place) {
    const auto name = model.schema().name(used[place]);
    summary.json["importance"][name] = shares[used[place]];
    if (place >= most_features) continue;
    const auto share = percent(shares[used[place]]);
    summary.line(place == 0 ? "Importance" : "",
                 std::string(7 - share.size(), ' ') + share + "  " + lm::printable(name));
  }
}

void train(const lm::Context& context, const Settings& settings, lm::TreeOptions options) {
  options.shape = settings.shape;
  check(options);
  Job job{context,
          settings,
          {settings.data, settings.test},
          {settings.model, settings.output, settings.plot}};
  const auto trained = with_policy<Tables>(settings.table, [&]<class Table>() {
    return with_policy<Loaders>(settings.loader, [&]<class Loader>() {
      return with_policy<Layouts>(settings.parallel, [&]<class Layout>() {
        using Trainer = lm::DecisionTree<lm::TablePolicy<Table>, lm::LoaderPolicy<Loader>,
                                         lm::ParallelPolicy<Layout>>;
        return Trainer{options}.train(context, job.training_file(), job.progress());
      });
    });
  });
  const auto& model = trained.model;
  const auto& report = trained.report;
  job.save(model);
  job.write(settings.plot, [&] { return lm::plot(model); });

  job.add(report, model.schema());
  const auto shape = shape_name(report.shape);
  job.summary.json.update({{"shape", shape},
                           {"grown_leaves", report.grown_leaves},
                           {"list_bytes", report.list_bytes},
                           {"table_bytes", report.table_bytes},
                           {"scratch_bytes", report.scratch_bytes},
                           {"sort_seconds", report.sort_seconds},
                           {"level_seconds", report.level_seconds},
                           {"subtree_seconds", report.subtree_seconds}});
  if (report.ranks > 1) job.summary.line("Layout", shape + ", records x attributes");
  describe(model, job.summary, 5);
  job.test(Predictor{model, settings});
  job.finish();
}

void show_tree(const lm::ModelFile& file, Job& job, const Settings& settings,
               const Showing& showing) {
  const auto model = file.get<lm::TreeModel>();
  const lm::Index depth = showing.depth.value_or(lm::any_depth);
  job.write(settings.plot, [&] { return lm::plot(model); });
  job.write(showing.graphviz, [&] { return lm::to_graphviz(model, depth); });
  job.summary.add(model.schema());
  describe(model, job.summary, 20);
  if (!settings.json) job.summary.text += '\n' + lm::to_rules(model, depth);
}

}  // namespace

const ModelKind tree_kind{lm::TreeModel::kind, with_predictor<lm::TreeModel>, show_tree};

Command tree_command(CLI::App& program, Settings& settings) {
  auto& app = *program.add_subcommand("tree", "Train an exact decision tree");
  const auto options = std::make_shared<lm::TreeOptions>();
  add_training_options(app, settings);
  add_probabilities(app, settings)->needs("--output");
  add_layout_options(app, settings);
  add_table_option(app, settings);
  auto* const limit = app.add_option_function<std::string>(
                             "--memory-limit",
                             [options](const std::string& text) {
                               options->memory_limit = to_bytes("--memory-limit", text);
                             },
                             "What a rank may use, such as 256M or 2G; the rest goes to disk")
                          ->type_name("SIZE")
                          ->group("Running");
  app.add_option("--scratch", options->scratch, "The folder for that; by default TMPDIR")
      ->type_name("FOLDER")
      ->needs(limit)
      ->group("Running");
  add_choice(app, "--criterion", options->criterion,
             {{"gini", lm::Gini{}}, {"entropy", lm::Entropy{}}, {"chi-square", lm::ChiSquare{}}},
             "What scores a split; by default gini")
      ->group("Tree");
  add_number(app, "--max-depth", options->max_depth, "The most splits on a path; by default any")
      ->group("Tree");
  add_number(app, "--min-leaf", options->min_leaf, "The fewest rows in a leaf")->group("Tree");
  add_choice(app, "--category-split", options->category_split,
             {{"subset", lm::CategorySplit::subset}, {"multiway", lm::CategorySplit::multiway}},
             "Two sets of categories (the default), or a branch for each")
      ->group("Tree");
  add_class_weights(app, options->class_weights, "Tree");
  add_choice(app, "--prune", options->prune,
             {{"error-based", lm::Prune::error_based}, {"none", lm::Prune::none}},
             "By default error-based")
      ->group("Tree");
  add_number(app, "--confidence", options->confidence,
             "Of the pruning, up to 0.5; lower prunes more")
      ->group("Tree");
  return {&app, [&settings, options](const lm::Context& context) {
            // The program's own copy of a pipe goes there too.
            if (!options->scratch.empty()) setenv("TMPDIR", options->scratch.c_str(), 1);
            train(context, settings, *options);
          }};
}

}  // namespace cli
