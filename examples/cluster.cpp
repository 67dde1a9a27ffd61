// Clustering inside a running simulation. The first rank stands for the rest of a job, such as its
// I/O. The others move particles, and find their halos every few steps, on a communicator of their
// own. The last result is drawn in halos.svg.
//
//     mpirun -n 3 --oversubscribe build/bin/example-cluster

#include <array>
#include <boost/mpi/communicator.hpp>
#include <iostream>
#include <lodemill/cluster.hpp>
#include <lodemill/plot/cluster.hpp>
#include <vector>

namespace lm = lodemill;

int main() try {
  const lm::Environment mpi;
  const boost::mpi::communicator world;
  const bool simulates = world.rank() > 0 || world.size() == 1;
  const boost::mpi::communicator own = world.split(simulates ? 1 : 0);
  if (!simulates) return 0;

  const lm::Context context{own};
  // Fixed bounds keep the grid, and so the density's units, the same from step to step.
  const lm::SparseGridClustering<lm::TablePolicy<lm::Distributed>> trainer{
      {.bounds = {{0, 100}}, .sketch = {{0, 1}}}};

  const lm::Range particles = lm::share({0, 40'000}, context.size(), context.rank());
  std::array<std::vector<double>, 3> position;
  position.fill(std::vector<double>(particles.size(), 50));

  for (int step = 1; step <= 12; ++step) {
    for (lm::Index i = 0; i < particles.size(); ++i) {
      lm::Random particle{lm::default_seed, particles.begin + i};
      lm::Random halo{7, particle.below(5)};
      const bool drifts = particle.uniform() < 0.1;
      for (auto& axis : position)
        axis[i] += drifts ? particle.uniform(-4, 4) : halo.uniform(-3, 3) + particle.normal() / 6;
    }
    if (step % 6 != 0) continue;

    // The arrays are read in place, and report.labels has the halo of each of this rank's
    // particles.
    const auto [model, report] =
        trainer.train(context, lm::columns(position[0], position[1], position[2]));
    if (context.rank() != 0) continue;
    std::cout << "Step " << step << ": " << report.sizes.size() << " halos, and "
              << report.noise_rows << " drifting particles\n";
    if (step == 12) lm::write_file("halos.svg", lm::plot(model, report.sketch));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
