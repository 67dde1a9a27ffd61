// Times the calls of a surrogate loop, on row-major arrays of floats. Prints one figure a line.
//
//     bench-surrogate calls MODEL ROWS   seconds a row of outputs, novelty, jacobians, jvp, vjp
//     bench-surrogate onnx MODEL FILE    seconds to export the model to FILE, and to import that
//     bench-surrogate stream METHOD ROWS TRUTH WIDTH CALLS STEPS
//
// The stream gives an online bp, sgd or som the rows in CALLS pieces, saves its model as ROWS.json,
// and prints the seconds of all calls.
#include <iostream>
#include <lodemill/bp.hpp>
#include <lodemill/onnx.hpp>
#include <lodemill/sgd.hpp>
#include <lodemill/som.hpp>

#include "best_seconds.hpp"
#include "float_rows.hpp"

namespace lm = lodemill;

namespace {

void time_calls(const lm::Network& network, const FloatRows& x) {
  const lm::Index outputs = network.schema().outputs();
  FloatRows results(x.rows(), outputs);
  FloatRows products(x.rows(), x.cols());
  FloatRows jacobians(x.rows(), outputs * x.cols());
  std::vector<float> novelty(x.rows());
  for (const auto& call : std::vector<std::function<void()>>{
           [&] { network.outputs(x, results); }, [&] { network.novelty(x, novelty); },
           [&] { network.jacobians(x, jacobians); }, [&] { network.jvp(x, x, results); },
           [&] { network.vjp(x, results, products); }})
    std::cout << best_seconds(call) / static_cast<double>(x.rows()) << '\n';
}

template <class Learner>
void time_stream(Learner learner, std::span<const std::string> words,
                 const std::function<lm::Dataset(lm::Features, const Eigen::VectorXf&)>& rows_of) {
  const FloatRows x = read_rows(words[0], std::stol(words[2]));
  const FloatRows truth = read_rows(words[1], 1);
  const lm::Index calls = std::stol(words[3]);
  lm::Stopwatch watch;
  for (lm::Index call = 0; call < calls; ++call) {
    const lm::Range own = lm::share({0, x.rows()}, calls, call);
    learner.add(
        rows_of(x.middleRows(own.begin, own.size()), truth.middleRows(own.begin, own.size())));
    learner.train(std::stol(words[4]));
  }
  std::cout << watch.lap() << '\n';
  lm::save(learner.model(), words[0] + ".json");
}

void time_stream(const std::string& method, std::span<const std::string> words) {
  const lm::Context context{{.threads = 1}};
  using Truth = const Eigen::VectorXf&;
  if (method == "bp")
    time_stream(lm::BackPropagation<>{}.online(context), words, [](lm::Features x, Truth y) {
      return lm::Dataset{std::move(x), lm::Features{Eigen::VectorXf{y}}};
    });
  if (method == "sgd")
    time_stream(lm::ParallelSgd<>{}.online(context), words, [](lm::Features x, Truth y) {
      return lm::Dataset{std::move(x), Eigen::VectorXi{y.cast<int>()}};
    });
  if (method == "som")
    time_stream(lm::SelfOrganizingMap<>{}.online(context), words,
                [](lm::Features x, Truth /*y*/) { return lm::Dataset{std::move(x)}; });
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() == 7 && words[0] == "stream") {
    time_stream(words[1], std::span{words}.subspan(2));
    return 0;
  }
  if (words.size() != 3) return 2;
  const auto network = lm::load<lm::Network>(words[1]);
  if (words[0] == "calls") {
    time_calls(network, read_rows(words[2], network.schema().width));
    return 0;
  }
  std::cout << best_seconds([&] {
    std::ofstream{words[2], std::ios::binary} << lm::to_onnx(network);
  }) << '\n' << best_seconds([&] { static_cast<void>(lm::load_onnx(words[2])); })
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
