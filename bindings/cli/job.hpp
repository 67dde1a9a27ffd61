#pragma once

#include <boost/mp11/algorithm.hpp>
#include <lodemill/core/observer.hpp>
#include <lodemill/core/report.hpp>
#include <lodemill/data/dataset.hpp>
#include <lodemill/data/row_matrix.hpp>
#include <lodemill/io/model_file.hpp>
#include <lodemill/io/read.hpp>
#include <lodemill/parallel/context.hpp>
#include <lodemill/policy/loader.hpp>
#include <lodemill/policy/parallel.hpp>
#include <lodemill/policy/table.hpp>
#include <lodemill/training/evaluation.hpp>

#include "ordered_output.hpp"
#include "settings.hpp"
#include "summary.hpp"

namespace cli {

using Loaders = boost::mp11::mp_list<lm::Stream, lm::Indexed, lm::Mapped>;
using Layouts = boost::mp11::mp_list<lm::Data, lm::Node, lm::Hybrid>;
using Tables = boost::mp11::mp_list<lm::Replicated, lm::Distributed>;

/// Calls `use.operator()<Policy>()` with the policy at index `place` of `List`.
template <class List, class Use>
auto with_policy(int place, Use use) {
  return boost::mp11::mp_with_index<boost::mp11::mp_size<List>>(place, [&]<class Place>(Place) {
    return use.template operator()<boost::mp11::mp_at<List, Place>>();
  });
}

/// Arguments that are invalid whatever the data. The program exits with status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A type-erased model, for prediction and scoring.
struct Predictor {
  const lm::Schema& schema;
  std::function<std::vector<lm::Label>(const lm::Dataset&, int threads)> labels;

  /// If set, the output columns after the label.
  std::function<lm::RowMatrix(const lm::Dataset&, int threads)> numbers;

  /// A regression has numbers, and no labels.
  [[nodiscard]] bool regresses() const { return !schema.targets.empty(); }

  /// Whether `labels` gives classes, not plain indices such as those of clusters or SOM units.
  bool names_classes = schema.classes.size() > 0;

  /// Whether `labels` gives clusters to compare with known classes.
  bool clusters = !names_classes;

  /// If set, predicts classes for scoring where `labels` does not, as a labelled SOM can.
  std::function<std::vector<lm::Label>(const lm::Dataset&, int threads)> classes;

  /// For the log-loss and the AUC.
  std::function<lm::ClassValues(const lm::Dataset&, int threads)> class_values;

  /// If set, more output columns after the `numbers`.
  std::function<lm::RowMatrix(const lm::Dataset&, int threads)> spread;

  /// Set if the model has a measure of novelty.
  std::function<std::vector<double>(const lm::Dataset&, int threads)> novelty;

  /// If set, measures the permutation importance. Collective.
  std::function<std::vector<double>(const lm::Context&, const lm::Dataset&)> importance;

  template <class Model>
  Predictor(const Model& model, const Settings& settings)
      : schema{model.schema()},
        labels{[&model](const lm::Dataset& rows, int threads) {
          return model.predict(rows, threads);
        }},
        class_values{[&model](const lm::Dataset& rows, int threads) {
          return lm::class_values(model, rows, threads);
        }} {
    choose_numbers(model, settings);
    if constexpr (requires { model.probabilities(lm::Dataset{}); }) {
      if (settings.importance) importance = std::bind_front(importance_of<Model>, std::cref(model));
    }
    if constexpr (requires { model.spread(lm::Dataset{}); }) {
      if (settings.spread && !model.loss())
        spread = [&model](const lm::Dataset& rows, int threads) {
          return model.spread(rows, threads);
        };
    }
    if constexpr (requires { model.has_novelty(); }) {
      if (model.has_novelty())
        novelty = [&model](const lm::Dataset& rows, int threads) {
          return model.novelty(rows, threads);
        };
    }
    if (settings.novelty && !novelty)
      throw lm::Error{
          "this model has no measure of novelty; train a supervised one with --novelty"};
    if (settings.importance && !importance)
      throw UsageError{"only a supervised model has --importance"};
    if (settings.spread && !spread) throw UsageError{"only a forest has --spread"};
  }

 private:
  template <class Model>
  static std::vector<double> importance_of(const Model& model, const lm::Context& context,
                                           const lm::Dataset& rows) {
    return lm::permutation_importance(context, model, rows);
  }

  template <class Model>
  void choose_numbers(const Model& model, const Settings& settings) {
    if constexpr (requires { model.outputs(lm::Dataset{}); }) {
      if (regresses() && settings.probabilities)
        throw UsageError{"only a classifier has --probabilities"};
      if (regresses())
        numbers = [&model](const lm::Dataset& rows, int threads) {
          return model.outputs(rows, threads);
        };
    }
    if constexpr (requires { model.probabilities(lm::Dataset{}); }) {
      if (settings.probabilities || (settings.spread && !regresses()))
        numbers = [&model](const lm::Dataset& rows, int threads) {
          return model.probabilities(rows, threads);
        };
    } else if (settings.probabilities) {
      throw UsageError{"only a classifier has --probabilities"};
    }
    if (!settings.decision_values) return;
    if constexpr (requires { model.decision_values(lm::Dataset{}); }) {
      numbers = [&model](const lm::Dataset& rows, int threads) {
        return model.decision_values(rows, threads);
      };
    } else {
      throw UsageError{"only a linear model has --decision-values"};
    }
  }
};

/// One run of a command on all ranks: the steps that commands share, and what they report.
class Job {
 public:
  /// Throws early if an output is also an input or cannot be written. The data and the test file
  /// are inputs too. Collective.
  Job(const lm::Context& context, const Settings& settings, const std::vector<std::string>& inputs,
      const std::vector<std::string>& outputs);

  [[nodiscard]] const lm::Context& context() const { return context_; }

  /// The training file. If it is to be read again, for `--output` or by a caller that `rereads`, a
  /// pipe is first copied. Collective.
  const lm::File& training_file(bool rereads = false);

  /// Reads this rank's training rows for an unsupervised method: only `--label` makes a column the
  /// label. Collective.
  lm::Dataset read_features(std::optional<lm::Missing> missing);

  /// Trains on the training file. Any `--cv` follows in `test`, once the model is saved.
  /// Collective.
  template <class Trainer>
  auto train(const Trainer& trainer) {
    const lm::File& file = training_file(settings_.folds.has_value());
    if (settings_.folds)
      cross_validate_ = [this, trainer](lm::Index folds) {
        const lm::Schema* schema = nullptr;
        if constexpr (requires { trainer.options().start->schema(); })
          schema = trainer.options().start ? &trainer.options().start->schema() : nullptr;
        lm::Dataset rows = read(training_file_, schema);
        if (settings_.reading.missing) rows.schema.missing = settings_.reading.missing;
        if constexpr (requires { trainer.options().seed; })
          return lm::cross_validate(context_, trainer, rows, folds, trainer.options().seed);
        else
          return lm::cross_validate(context_, trainer, rows, folds);
      };
    return trainer.train(context_, file, progress());
  }

  /// Shows progress on standard error.
  [[nodiscard]] lm::Observer progress() const;

  /// Adds a trainer's report to the summary: all of it as JSON, and its common part as text.
  /// Collective.
  template <class Report>
  void add(const Report& report, const lm::Schema& schema) {
    summary.json.update(to_json(report));
    add_common(report, schema);
  }

  /// Runs a step after training. If it fails, it returns false, the other steps still run, and
  /// `finish` throws. Collective.
  bool attempt(const std::function<void()>& step);

  /// Writes `text()` to `path` from the first rank, if a path was given, as an `attempt`. Returns
  /// false if that fails. Collective.
  bool write(const std::string& path, const std::function<std::string()>& text);

  /// Does what `--model` asks for, as an `attempt`. If that fails, it tries to `rescue` the model.
  /// Collective.
  template <class Model>
  void save(const Model& model) {
    const bool saved = attempt([&] {
      if (context_.rank() == 0 && !settings_.model.empty()) lm::save(model, settings_.model);
    });
    if (!saved) rescue([&] { return lm::to_text(model); });
  }

  /// Saves a model that could not be written to its path: under a new name, in the working or else
  /// the temporary directory. Collective.
  void rescue(const std::function<std::string()>& text);

  /// Writes all ranks' numbers to `path`, one a line, if a path was given, as an `attempt`.
  /// Collective.
  void write_numbers(const std::string& path, std::span<const lm::Label> numbers);

  /// Does what `--cv`, `--test` and `--output` ask for, as an `attempt`. Returns false if that
  /// fails. Collective.
  bool test(const Predictor& predictor);

  /// Predicts each row of a file, scores those with a label, and writes to `output` if that is
  /// given. Collective.
  void apply(const Predictor& predictor, const lm::File& file, const std::string& output);

  /// Prints the summary from the first rank, and then throws if a step has failed. Collective.
  void finish(const std::string& stream = "/dev/stdout");

  Summary summary;

 private:
  void add_common(const lm::Report& report, const lm::Schema& schema);

  /// This rank's rows of a file, for a model's `schema` unless that is null. Collective.
  [[nodiscard]] lm::Dataset read(const lm::File& file, const lm::Schema* schema = nullptr) const;

  const lm::Context& context_;
  const Settings& settings_;
  lm::File training_file_;
  double read_seconds_ = 0;  // Time spent reading or spooling outside the trainer.
  std::vector<std::string> reading_notes_;
  std::vector<std::string> reading_warnings_;
  std::string failures_;
  std::function<lm::Evaluation(lm::Index folds)> cross_validate_;
};

}  // namespace cli
