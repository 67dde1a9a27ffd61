// Takes a table from a file to a tuned model: cross-validation picks the depth of boosted trees,
// and a second file tests the winner. The model goes to best.json.
//
//     mpirun -n 2 build/bin/example-table train.csv test.csv LABEL_COLUMN

#include <iostream>
#include <lodemill/boosting.hpp>
#include <stdexcept>

namespace lm = lodemill;

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument{"usage: example-table TRAIN TEST LABEL_COLUMN"};
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  if (context.rank() != 0) std::cout.setstate(std::ios::failbit);  // Only rank 0 prints.

  const lm::File file{argv[1], {.label = argv[3], .missing = lm::Missing::drop}};
  const lm::Dataset data = lm::read(context, file);
  for (const auto& note : data.notes) std::cout << "Note: " << note << '\n';

  lm::BoostingOptions best;
  double least_loss = HUGE_VAL;
  for (const int depth : {2, 4, 8}) {
    const lm::GradientBoosting<> trainer{{.trees = 100, .max_depth = depth}};
    const double loss = lm::cross_validate(context, trainer, data, 3).classes.log_loss().value();
    std::cout << "Depth " << depth << ": log-loss " << loss << '\n';
    if (loss < least_loss) best.max_depth = depth;
    least_loss = std::min(least_loss, loss);
  }

  const auto [model, report] = lm::GradientBoosting<>{best}.train(context, data);
  for (const auto& warning : report.warnings) std::cout << "Warning: " << warning << '\n';
  lm::save(context, model, "best.json");
  std::cout << "Saved best.json, with " << report.best_epoch << " rounds\n";

  const lm::Dataset test = lm::read(context, argv[2], model.schema());
  std::cout << "Accuracy: " << lm::evaluate(context, model, test).score() << '\n';
  const std::vector<double> drops = lm::permutation_importance(context, model, test);
  for (std::size_t i = 0; i < drops.size(); ++i) {
    if (drops[i] > 0.01) std::cout << model.schema().name(i) << " matters: " << drops[i] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
