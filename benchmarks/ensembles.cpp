// Trains 100 trees on five sixths of FILE, and predicts the rest on one thread. The file has rows
// of WIDTH floats, each followed by its label, or is libsvm if WIDTH is 0. Prints the seconds to
// fit, the accuracy, the megabytes that fitting added, the log-loss and the seconds to predict.
//
//     [mpirun ...] bench-ensembles forest|boost FILE WIDTH THREADS

#include <iostream>
#include <lodemill/boosting.hpp>
#include <lodemill/forest.hpp>

#include "float_rows.hpp"
#include "resident_memory.hpp"

namespace lm = lodemill;

int main(int count, char** arguments) try {
  if (count != 5) return 2;
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD, {.threads = std::stoi(arguments[4])}};
  const std::string path = arguments[2];
  const lm::Index width = std::stoi(arguments[3]);
  const FloatRows all = width > 0 ? read_rows(path, width + 1) : FloatRows{};
  const auto rows_in = [&](lm::Range rows) {
    using View = Eigen::Map<const FloatRows, 0, Eigen::OuterStride<>>;
    const Eigen::VectorXi labels = all.col(width).segment(rows.begin, rows.size()).cast<int>();
    return lm::Dataset{View{all.data() + rows.begin * (width + 1), rows.size(), width, {width + 1}},
                       labels};
  };
  const lm::Index cut = all.rows() * 5 / 6;
  const auto train = width > 0 ? rows_in(lm::share({0, cut}, context.size(), context.rank()))
                               : lm::read(context, path);

  const double before = resident_megabytes("VmRSS:");
  lm::Stopwatch watch;
  const auto model = arguments[1] == std::string{"forest"}
                         ? lm::RandomForest<>{}.fit(context, train)
                         : lm::GradientBoosting<>{{.trees = 100,
                                                   .max_depth = 6,
                                                   .rate = 0.1,
                                                   .min_leaf = 20,
                                                   .l2 = 1,
                                                   .row_fraction = 1,
                                                   .feature_fraction = 1}}
                               .fit(context, train);
  const double seconds = watch.lap();
  const double grown = resident_megabytes("VmHWM:") - before;
  if (context.rank() > 0) return 0;

  const auto test = width > 0 ? rows_in({cut, all.rows()})
                              : lm::read(lm::Context{}, path + ".test", model.schema());
  FloatRows probabilities(test.rows(), model.schema().outputs());
  double predicting = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    watch.lap();
    model.probabilities(test.x, probabilities);
    predicting = std::min(predicting, watch.lap());
  }
  const auto scores = lm::score(model, test);
  std::cout << seconds << ' ' << scores.accuracy().value_or(0) << ' ' << grown << ' '
            << scores.log_loss().value_or(0) << ' ' << predicting << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
