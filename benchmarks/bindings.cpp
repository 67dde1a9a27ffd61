// Times a tree through C++ or C, on rows of 10 floats with the labels `x0 * x1 > x2`. Prints the
// seconds to train, to predict all rows, and to predict one. bindings.f90 does the same in Fortran.
//
//     bench-bindings c++|c ROWS
//     bench-bindings read FILE      the seconds to read it into a data set
#include <lodemill/lodemill.h>

#include <iostream>
#include <lodemill/io/read.hpp>
#include <lodemill/tree.hpp>

#include "best_seconds.hpp"
#include "float_rows.hpp"

namespace {

template <class Train, class Predict, class PredictOne>
void time_interface(const FloatRows& x, Train train, Predict predict, PredictOne predict_one) {
  std::cout << best_seconds(train) << '\n' << best_seconds(predict) << '\n';
  const double all = best_seconds([&] {
    for (Eigen::Index row = 0; row < x.rows(); ++row) predict_one(x.row(row).data());
  });
  std::cout << all / static_cast<double>(x.rows()) << '\n';
}

void time_cpp(const FloatRows& x, const Eigen::VectorXi& y) {
  const lodemill::Context context{{.threads = 1}};
  lodemill::TreeModel tree;
  std::vector<int> labels(x.rows());
  std::array<float, 2> shares{};
  time_interface(
      x, [&] { tree = lodemill::DecisionTree<>{}.fit(context, x, y); },
      [&] { tree.predict(x, labels); },
      [&](const float* row) {
        tree.outputs_one(std::span{row, 10}, std::span<float>{shares});
      });
}

void time_c(const FloatRows& x, const Eigen::VectorXi& y) {
  const auto check = [](int status) {
    if (status != LODEMILL_OK) throw std::runtime_error{lodemill_last_error()};
  };
  lodemill_context* context = nullptr;
  lodemill_model* tree = nullptr;
  check(lodemill_context_create_serial(1, &context));
  const lodemill_array rows = lodemill_row_major(x.data(), LODEMILL_FLOAT, x.rows(), 10);
  std::vector<int> labels(x.rows());
  std::array<float, 2> shares{};
  const auto train = [&] {
    lodemill_data* const data = lodemill_data_create();
    lodemill_data_add_features(data, rows);
    lodemill_data_set_labels(data, lodemill_row_major(y.data(), LODEMILL_INT32, y.size(), 1));
    lodemill_model_free(tree);
    check(lodemill_train(context, "tree", "", data, &tree));
    lodemill_data_free(data);
  };
  const lodemill_array out = lodemill_row_major(labels.data(), LODEMILL_INT32, y.size(), 1);
  time_interface(
      x, train, [&] { check(lodemill_predict(tree, LODEMILL_LABELS, rows, out, 1)); },
      [&](const float* row) {
        check(lodemill_predict_one_float(tree, LODEMILL_OUTPUTS, row, 10, shares.data(), 2));
      });
  lodemill_model_free(tree);
  lodemill_context_free(context);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() != 2) return 2;
  if (words[0] == "read") {
    const lodemill::Context context{{.threads = 1}};
    lodemill::Stopwatch watch;
    const lodemill::Dataset data = lodemill::read(context, {words[1]});
    std::cout << watch.lap() << '\n';
    return 0;
  }
  const FloatRows x = read_rows(words[1], 10);
  const Eigen::VectorXi y = (x.col(0).array() * x.col(1).array() > x.col(2).array()).cast<int>();
  (words[0] == "c" ? time_c : time_cpp)(x, y);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
