#pragma once

#include <lodemill/io/model_file.hpp>

#include "../text/model_files.hpp"
#include "arguments.hpp"
#include "job.hpp"

namespace cli {

/// How `predict`, `show` and `export` handle one kind of model. Each is defined in its family's
/// file.
struct ModelKind {
  std::string_view name;
  void (*with_predictor)(const lm::ModelFile&, const Settings&,
                         const std::function<void(const Predictor&)>&);
  void (*show)(const lm::ModelFile&, Job&, const Settings&);
  std::string (*onnx)(const lm::ModelFile&, lm::Precision);
};

template <class Model>
std::string onnx_of(const lm::ModelFile& file, lm::Precision input) {
  return bindings::onnx_of(file.get<Model>(), input);
}

template <class Model>
void with_predictor(const lm::ModelFile& file, const Settings& settings,
                    const std::function<void(const Predictor&)>& use) {
  const auto model = file.get<Model>();
  use(Predictor{model, settings});
}

/// Throws a `UsageError` if a trainer would refuse the options.
template <class Options>
void check(const Options& options) {
  try {
    options.check();
  } catch (const lm::Error& error) {
    throw UsageError{error.what()};
  }
}

Command tree_command(CLI::App& program, Settings& settings);
Command forest_command(CLI::App& program, Settings& settings);
Command boost_command(CLI::App& program, Settings& settings);
Command svm_command(CLI::App& program, Settings& settings);
Command sgd_command(CLI::App& program, Settings& settings);
Command cluster_command(CLI::App& program, Settings& settings);
Command dbscan_command(CLI::App& program, Settings& settings);
Command devices_command(CLI::App& program, Settings& settings);
Command bp_command(CLI::App& program, Settings& settings);
Command som_command(CLI::App& program, Settings& settings);
extern const ModelKind som_kind;
extern const ModelKind network_kind;
extern const ModelKind cluster_kind;
extern const ModelKind tree_kind;
extern const ModelKind ensemble_kind;
extern const ModelKind linear_kind;

}  // namespace cli
