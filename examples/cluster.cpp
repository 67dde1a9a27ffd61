// Finds the halos in a cloud of particles that is spread over the ranks, and draws them in
// halos.svg.
//
//     mpirun -n 4 build/bin/example-cluster

#include <boost/mpi/environment.hpp>
#include <iostream>
#include <lodemill/cluster.hpp>
#include <lodemill/plot/cluster.hpp>
#include <vector>

namespace lm = lodemill;

int main() try {
  const boost::mpi::environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  std::vector<double> px;
  std::vector<double> py;
  std::vector<double> pz;
  const lm::Range own = lm::share({0, 40'000}, context.size(), context.rank());
  for (lm::Index particle = own.begin; particle < own.end; ++particle) {
    lm::Random random{lm::default_seed, particle};
    lm::Random halo{7, random.below(5)};
    const bool drifts = random.uniform() < 0.1;
    for (auto* axis : {&px, &py, &pz}) {
      axis->push_back(drifts ? random.uniform(0, 100) : halo.uniform(15, 85) + 2 * random.normal());
    }
  }

  // Fixed bounds keep the grid, and so the density's units, the same from step to step.
  const lm::SparseGridClustering<lm::TablePolicy<lm::Distributed>> trainer{
      {.bounds = {{0, 100}}, .sketch = {{0, 1}}}};
  const auto [model, report] = trainer.train(context, lm::columns(px, py, pz));

  if (context.rank() == 0) {
    std::cout << report.sizes.size() << " halos, and " << report.noise_rows
              << " drifting particles\n"
              << "This rank's first particle is in " << report.labels.front() << '\n';
    lm::write_file("halos.svg", lm::plot(model, report.sketch));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
