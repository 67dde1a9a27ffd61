// Times a saved model on the rows of FILE, a row-major array of floats. Prints the seconds of a
// batch and of single rows, each for one row, and then those to load and save it as JSON and as
// safetensors.
//
//     bench-predict MODEL FILE

#include <iostream>
#include <lodemill/lodemill.hpp>

#include "best_seconds.hpp"
#include "float_rows.hpp"

namespace lm = lodemill;

namespace {

template <class Model>
void time_model(const lm::ModelFile& file, const std::string& rows_path) {
  if (file.kind() != Model::kind) return;
  const auto model = file.get<Model>();
  const FloatRows x = read_rows(rows_path, model.schema().width);
  FloatRows results(x.rows(), 1);
  std::function<void()> batch = [&] { model.predict(x, results); };
  std::function<void(lm::Index)> single = [&](lm::Index row) {
    results(row) = static_cast<float>(model.predict_one(x.row(row)));
  };
  if constexpr (std::same_as<Model, lm::Network> || std::same_as<Model, lm::Ensemble>) {
    results.resize(x.rows(), model.schema().outputs());
    batch = [&] { model.outputs(x, results); };
    single = [&](lm::Index row) { model.outputs_one(x.row(row), results.row(row)); };
  }
  const auto rows = static_cast<double>(x.rows());
  std::cout << best_seconds(batch) / rows << ' ' << best_seconds([&] {
                                                      for (lm::Index row = 0; row < x.rows(); ++row)
                                                        single(row);
                                                    }) / rows;
  for (const std::string& path : {rows_path + ".json", rows_path + ".safetensors"}) {
    const double saving = best_seconds([&] { lm::save(model, path); });
    std::cout << ' ' << best_seconds([&] { static_cast<void>(lm::load<Model>(path)); }) << ' '
              << saving;
  }
  std::cout << '\n';
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) return 2;
  const lm::ModelFile file{arguments[1]};
  time_model<lm::Network>(file, arguments[2]);
  time_model<lm::LinearModel>(file, arguments[2]);
  time_model<lm::TreeModel>(file, arguments[2]);
  time_model<lm::Ensemble>(file, arguments[2]);
  time_model<lm::ClusterModel>(file, arguments[2]);
  time_model<lm::SomModel>(file, arguments[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
