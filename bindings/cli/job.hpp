#pragma once

#include <boost/mp11/algorithm.hpp>
#include <functional>
#include <lodemill/core/observer.hpp>
#include <lodemill/core/report.hpp>
#include <lodemill/data/dataset.hpp>
#include <lodemill/data/row_matrix.hpp>
#include <lodemill/io/model_file.hpp>
#include <lodemill/parallel/context.hpp>
#include <lodemill/policy/loader.hpp>
#include <lodemill/policy/parallel.hpp>
#include <lodemill/policy/table.hpp>
#include <string>
#include <vector>

#include "settings.hpp"
#include "summary.hpp"

namespace cli {

using Loaders = boost::mp11::mp_list<lm::Stream, lm::Indexed, lm::Mapped>;
using Layouts = boost::mp11::mp_list<lm::Data, lm::Node, lm::Hybrid>;
using Tables = boost::mp11::mp_list<lm::Replicated, lm::Distributed>;

/// Calls `use.operator()<Policy>()` with the policy at a place in a list.
template <class List, class Use>
auto with_policy(int place, Use use) {
  return boost::mp11::mp_with_index<boost::mp11::mp_size<List>>(place, [&]<class Place>(Place) {
    return use.template operator()<boost::mp11::mp_at<List, Place>>();
  });
}

/// A call that is wrong whatever the data. It ends the program with status 2.
struct WrongCall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Any kind of model, as far as applying it goes.
struct Predictor {
  const lm::Schema& schema;
  std::function<std::vector<lm::Label>(const lm::Dataset&)> labels;
  std::function<lm::RowMatrix(const lm::Dataset&)> numbers;  ///< What follows a label, if anything.

  /// A regression has numbers, and no labels.
  [[nodiscard]] bool regresses() const { return !schema.targets.empty(); }

  /// Otherwise its labels are plain numbers, such as those of clusters.
  bool names_classes = schema.classes.size() > 0;

  bool clusters = !names_classes;  ///< Those are compared with a file's labels.

  /// Where they are, what may still be scored against a file's labels.
  std::function<std::vector<lm::Label>(const lm::Dataset&)> classes;

  template <class Model>
  Predictor(const Model& model, const Settings& settings)
      : schema{model.schema()},
        labels{[&model](const lm::Dataset& rows) { return model.predict(rows); }} {
    if constexpr (requires { model.outputs(lm::Dataset{}); }) {
      if (regresses() && settings.probabilities)
        throw WrongCall{"only a classifier has --probabilities"};
      if (regresses()) numbers = [&model](const lm::Dataset& rows) { return model.outputs(rows); };
    }
    if constexpr (requires { model.probabilities(lm::Dataset{}); }) {
      if (settings.probabilities)
        numbers = [&model](const lm::Dataset& rows) { return model.probabilities(rows); };
    } else if (settings.probabilities) {
      throw WrongCall{"only a classifier has --probabilities"};
    }
    if (!settings.decision_values) return;
    if constexpr (requires { model.decision_values(lm::Dataset{}); }) {
      numbers = [&model](const lm::Dataset& rows) { return model.decision_values(rows); };
    } else {
      throw WrongCall{"only a linear model has --decision-values"};
    }
  }
};

/// One run of a command on all ranks: the steps that commands share, and what they report.
class Job {
 public:
  /// Refuses at once an output that is also an input or cannot be written. Collective.
  Job(const lm::Context& context, const Settings& settings, const std::vector<std::string>& inputs,
      const std::vector<std::string>& outputs);

  [[nodiscard]] const lm::Context& context() const { return context_; }

  /// The training file. If it is to be read again, for `--output` or by a caller that `rereads`, a
  /// pipe is first copied. Collective.
  const lm::File& training_file(bool rereads = false);

  /// This rank's rows of the training file, for a method that has a label only if one is named.
  /// Collective.
  lm::Dataset read_features(std::optional<lm::Missing> missing);

  /// Shows progress on standard error.
  [[nodiscard]] lm::Observer progress() const;

  /// Adds what every trainer reports to the summary. Collective.
  void add(const lm::Report& report, const lm::Schema& schema);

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
    const auto text = [&] { return lm::to_text(model); };
    if (!write(settings_.model, text)) rescue(text);
  }

  /// Saves a model that would else be lost, under a new name in the working folder or the one for
  /// temporary files. Collective.
  void rescue(const std::function<std::string()>& text);

  /// Writes all ranks' numbers to `path`, one a line, if a path was given, as an `attempt`.
  /// Collective.
  void write_numbers(const std::string& path, std::span<const lm::Label> numbers);

  /// Does what `--test` and `--output` ask for, as an `attempt`. Returns false if that fails.
  /// Collective.
  bool test(const Predictor& predictor);

  /// Predicts each row of a file, scores those with a label, and writes to `output` if that is
  /// given. Collective.
  void apply(const Predictor& predictor, const lm::File& file, const std::string& output);

  /// Prints the summary from the first rank, and then throws if a step has failed. Collective.
  void finish(const std::string& stream = "/dev/stdout");

  Summary summary;

 private:
  const lm::Context& context_;
  const Settings& settings_;
  lm::File training_file_;
  double spool_seconds_ = 0;  // And of reading, where the trainer did not.
  std::vector<std::string> reading_notes_;
  std::vector<std::string> reading_warnings_;
  std::string failures_;
};

}  // namespace cli
