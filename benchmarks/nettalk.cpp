// The seconds of one epoch of NETtalk's 203-80-26 network, by plain SGD.
//
//     bench-nettalk FOLDER sparse|dense|fann BATCH THREADS

#include "../examples/nettalk.hpp"

#include <floatfann.h>

#include <iostream>
#include <lodemill/bp.hpp>
#include <memory>

namespace lm = lodemill;
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static double with_fann(Rows x, Rows y) {
  const std::array<unsigned, 3> widths{203, 80, 26};
  const std::unique_ptr<fann, decltype(&fann_destroy)> network{
      fann_create_standard_array(3, widths.data()), fann_destroy};
  fann_set_activation_function_hidden(network.get(), FANN_SIGMOID);
  fann_set_activation_function_output(network.get(), FANN_SIGMOID);
  fann_set_learning_rate(network.get(), 0.1F);
  lm::Stopwatch watch;
  for (lm::Index row = 0; row < x.rows(); ++row)
    fann_train(network.get(), x.row(row).data(), y.row(row).data());
  return watch.lap();
}

int main(int count, char** arguments) try {
  if (count != 5) throw lm::Error{"Usage: bench-nettalk FOLDER sparse|dense|fann BATCH THREADS"};
  const std::filesystem::path folder = arguments[1];
  const std::string_view mode = arguments[2];
  const auto words = nettalk::read_corpus(folder / "nettalk.data");
  const nettalk::Windows x = nettalk::windows_of(words);
  const Rows y = nettalk::Articulation{folder}.targets_of(words).cast<float>();
  if (mode == "fann") {
    std::cout << with_fann(x, y) << '\n';
    return 0;
  }
  const lm::BackPropagation<> trainer{{.hidden = {80},
                                       .activation = lm::Activation::sigmoid,
                                       .output_activation = lm::Activation::sigmoid,
                                       .optimizer = lm::Optimizer::sgd,
                                       .epochs = 3,
                                       .batch = std::stol(arguments[3]),
                                       .rate = 0.1,
                                       .momentum = 0,
                                       .standardize = false}};
  const lm::Context context{{.threads = std::stoi(arguments[4])}};
  const auto report =
      trainer.train(context, mode == "sparse" ? lm::Features{x} : lm::Features{Rows{x}}, y).report;
  std::cout << report.epoch_seconds / 3 << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
