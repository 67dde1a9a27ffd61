// Each rank has some runs of an experiment. A forest and boosted trees learn the range of a throw,
// and are judged by cross-validation. The models are the same on any number of ranks.
//
//     mpirun -n 2 build/bin/example-forest

#include <cmath>
#include <iostream>
#include <lodemill/boosting.hpp>
#include <lodemill/forest.hpp>
#include <vector>

namespace lm = lodemill;

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  std::vector<double> speed;
  std::vector<double> angle;
  std::vector<double> range;
  const lm::Range own = lm::share({0, 4000}, context.size(), context.rank());
  for (lm::Index run = own.begin; run < own.end; ++run) {
    lm::Random random{lm::default_seed, run};
    speed.push_back(random.uniform(5, 30));
    angle.push_back(random.uniform(0, 1.5));
    range.push_back(speed.back() * speed.back() * std::sin(2 * angle.back()) / 9.81 +
                    random.normal());
  }
  const lm::Dataset throws{lm::columns(speed, angle), lm::columns(range)};

  const auto [forest, report] = lm::RandomForest<>{}.train(context, throws);
  const auto folds = lm::cross_validate(context, lm::GradientBoosting<>{{.trees = 100}}, throws, 3);

  if (context.rank() == 0) {
    const auto next = lm::columns(std::array{20.0}, std::array{0.7});
    std::cout << "Forest: R squared " << report.oob_r_squared[0] << ", out of bag\n"
              << "Boosting: R squared " << folds.score() << ", in three folds\n"
              << "At 20 m/s and 0.7 rad: " << forest.outputs(next)(0, 0) << " m, give or take "
              << forest.spread(next)(0, 0) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
