// Trains a linear method on one thread, on five sixths of FILE: rows of WIDTH floats, each followed
// by its label. Prints the seconds, and the accuracy on the rest.
//
//     bench-fit svm|sgd FILE WIDTH

#include <iostream>
#include <lodemill/sgd.hpp>
#include <lodemill/svm.hpp>

#include "float_rows.hpp"

namespace lm = lodemill;

int main(int count, char** arguments) try {
  if (count != 4) return 2;
  const lm::Index width = std::stoi(arguments[3]);
  const FloatRows all = read_rows(arguments[2], width + 1);
  const lm::Index rows = all.rows() * 5 / 6;
  const Eigen::VectorXi y = all.col(width).cast<int>();
  const auto x = all.topLeftCorner(rows, width);
  const lm::Context context{{.threads = 1}};
  const Eigen::VectorXi labels = y.head(rows);
  lm::Stopwatch watch;
  const auto model = arguments[1] == std::string{"svm"}
                         ? lm::AveragedSvm<>{}.fit(context, x, labels)
                         : lm::ParallelSgd<>{{.epochs = 5}}.fit(context, x, labels);
  const double seconds = watch.lap();
  Eigen::VectorXi predicted(all.rows() - rows);
  model.predict(all.bottomLeftCorner(predicted.size(), width), predicted);
  std::cout << seconds << ' '
            << (predicted.array() == y.tail(predicted.size()).array()).cast<double>().mean()
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
