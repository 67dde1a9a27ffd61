// Trains a linear SVM on a CSV or libsvm file of any size, and scores it on another.
//
//     lodemill generate sparse --rows 1000000 --output train.svm
//     lodemill generate sparse --seed 2 --output test.svm
//     mpirun -n 2 build/bin/example-svm train.svm test.svm

#include <iostream>
#include <lodemill/svm.hpp>

namespace lm = lodemill;

int main(int count, char** arguments) try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  if (count != 3) throw lm::Error{"usage: example-svm TRAIN TEST"};

  // All rows are checked, but only those that are drawn are read, unless the average needs
  // refining.
  const lm::AveragedSvm<lm::LoaderPolicy<lm::Indexed>> trainer;
  const auto [model, report] = trainer.train(context, arguments[1]);

  const lm::Dataset test = lm::read(context, arguments[2], model.schema());
  const lm::Scores scores = lm::combine(context, lm::score(model, test));

  if (context.rank() == 0) {
    std::cout << "Read " << report.rows_read << " of " << report.rows << " rows, and "
              << (report.refined ? "refined: " : "did not refine: ") << report.refine_reason << '\n'
              << "Accuracy: " << scores.accuracy().value_or(0) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
