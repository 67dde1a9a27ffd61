// Logistic regression on two overlapping clouds of points, in each of the four ways in which SGD's
// workers can agree. It draws the last boundary in sgd.svg.
//
//     mpirun -n 2 build/bin/example-sgd

#include <iostream>
#include <lodemill/plot/linear.hpp>
#include <lodemill/sgd.hpp>
#include <vector>

namespace lm = lodemill;

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  std::vector<double> px;
  std::vector<double> py;
  std::vector<int> cloud;
  const lm::Range own = lm::share({0, 10'000}, context.size(), context.rank());
  for (lm::Index point = own.begin; point < own.end; ++point) {
    lm::Random random{lm::default_seed, point};
    cloud.push_back(point < 5000 ? 0 : 1);  // Sorted by class: the trainer deals the rows anew.
    px.push_back(3 * cloud.back() + random.normal());
    py.push_back(3 * cloud.back() + random.normal());
  }
  const lm::Dataset points{lm::columns(px, py), cloud};

  lm::LinearModel model;
  for (const auto& [name, sync] : {std::pair{"bulk", lm::Sync::bulk},
                                   {"periodic", lm::Sync::periodic},
                                   {"final", lm::Sync::final},
                                   {"stale", lm::Sync::stale}}) {
    model = lm::ParallelSgd<>{{.sync = sync, .epochs = 10}}.fit(context, points);
    const lm::Scores scores = lm::combine(context, lm::score(model, points));
    if (context.rank() == 0)
      std::cout << name << ": accuracy " << scores.accuracy().value_or(0) << '\n';
  }
  if (context.rank() == 0) lm::write_file("sgd.svg", lm::plot(model, points));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
