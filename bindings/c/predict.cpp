// The predictions of the C library.

#include "arrays.hpp"

namespace bindings {
namespace {

thread_local std::string last_warnings;

/// The features in the terms of a model's `schema`.
lm::Features matched(lm::Dataset rows, const lm::Schema& schema) {
  last_warnings.clear();
  if (rows.schema.columns.empty() || schema.columns.empty()) return lm::features_of(rows, schema);
  rows = lm::conform(std::move(rows), schema);
  for (const std::string& warning : rows.warnings) last_warnings += warning + '\n';
  return rows.x;
}

[[noreturn, gnu::noinline]] void refuse_result(std::string_view kind, int result) {
  constexpr std::array names{"labels", "outputs", "probabilities", "decision values",
                             "spread", "novelty", "Jacobian"};
  if (result < 0 || result >= std::ssize(names))
    throw lm::Error{"there is no result number " + std::to_string(result)};
  throw lm::Error{"a model of kind " + std::string{kind} + " has no " + names.at(result)};
}

template <class Model>
void write_results(const Model& model, int result, const lm::Features& x, lm::ResultView out,
                   int threads) {
  if (result == LODEMILL_LABELS) return model.predict(x, out, threads);
  if constexpr (requires { model.outputs(x, out, threads); }) {
    if (result == LODEMILL_OUTPUTS) return model.outputs(x, out, threads);
  }
  if constexpr (requires { model.has_novelty(); }) {
    if (result == LODEMILL_PROBABILITIES) return model.probabilities(x, out, threads);
    if (result == LODEMILL_NOVELTY) return model.novelty(x, out, threads);
  }
  if constexpr (std::same_as<Model, lm::LinearModel>) {
    if (result == LODEMILL_DECISION_VALUES) return model.decision_values(x, out, threads);
  } else if constexpr (std::same_as<Model, lm::Ensemble>) {
    if (result == LODEMILL_SPREAD) return model.spread(x, out, threads);
  } else if constexpr (std::same_as<Model, lm::Network>) {
    if (result == LODEMILL_JACOBIAN) return model.jacobians(x, out, threads);
  }
  refuse_result(Model::kind, result);
}

template <class Model, class T>
void write_one(const Model& model, int result, std::span<const T> row, std::span<T> out) {
  if constexpr (requires { model.outputs_one(row, out); }) {
    if (result == LODEMILL_OUTPUTS) return model.outputs_one(row, out);
  }
  if constexpr (requires { model.has_novelty(); }) {
    if (result == LODEMILL_NOVELTY && out.size() == 1)
      return void(out[0] = static_cast<T>(model.novelty_one(row)));
  }
  if (result == LODEMILL_LABELS && out.size() == 1)
    return void(out[0] = static_cast<T>(model.predict_one(row)));
  write_results(model, result,
                {lm::Values{row.data(), 0, 1}, 0, 1, std::ssize(row), std::ssize(row), 1}, out, 1);
}

template <class T>
int predict_one(const lodemill_model* model, int result, const T* row, int64_t width, T* results,
                int64_t count) {
  return guarded([&] {
    if (width < 0 || count < 0) throw lm::Error{"a size is negative"};
    const std::span<const T> values(&required(row, "the row"), width);
    const std::span<T> out(&required(results, "the array of results"), count);
    std::visit([&](const auto& own) { write_one(own, result, values, out); },
               required(model, "the model").model);
  });
}

}  // namespace
}  // namespace bindings

const char* lodemill_last_warnings() { return bindings::last_warnings.c_str(); }

int lodemill_predict(const lodemill_model* model, int result, lodemill_array x,
                     lodemill_array results, int threads) {
  using namespace bindings;
  return guarded([&] {
    std::visit(
        [&](const auto& own) {
          write_results(own, result, features_of(x), results_of(results), threads);
        },
        required(model, "the model").model);
  });
}

int lodemill_predict_data(const lodemill_model* model, int result, const lodemill_data* data,
                          lodemill_array results, int threads) {
  using namespace bindings;
  return guarded([&] {
    const lm::Dataset rows = dataset_of(data);
    std::visit(
        [&](const auto& own) {
          write_results(own, result, matched(rows, own.schema()), results_of(results), threads);
        },
        required(model, "the model").model);
  });
}

int lodemill_predict_one(const lodemill_model* model, int result, const double* row, int64_t width,
                         double* results, int64_t count) {
  return bindings::predict_one(model, result, row, width, results, count);
}

int lodemill_predict_one_float(const lodemill_model* model, int result, const float* row,
                               int64_t width, float* results, int64_t count) {
  return bindings::predict_one(model, result, row, width, results, count);
}

int lodemill_jacobian_product(const lodemill_model* model, int transposed, lodemill_array x,
                              lodemill_array vectors, lodemill_array results, int threads) {
  using namespace bindings;
  return guarded([&] {
    const auto* const network = std::get_if<lm::Network>(&required(model, "the model").model);
    if (network == nullptr) throw lm::Error{"only a network has a Jacobian"};
    (network->*(transposed != 0 ? &lm::Network::vjp : &lm::Network::jvp))(
        features_of(x), features_of(vectors), results_of(results), threads);
  });
}
