// Finds the halos among a simulation's own particles in a periodic box, by friends-of-friends, and
// follows them from step to step. The last catalogue goes to halos.csv.
//
//     mpirun -n 3 --oversubscribe build/bin/example-halos

#include <iostream>
#include <lodemill/dbscan.hpp>
#include <vector>

namespace lm = lodemill;

struct Particle {
  std::int64_t id;
  std::array<float, 3> position, velocity;
  float mass;
};

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  const lm::Range own = lm::share({0, 30'000}, context.size(), context.rank());
  std::vector<Particle> particles;
  for (lm::Index id = own.begin; id < own.end; ++id) {
    lm::Random random{lm::default_seed, id};
    lm::Random halo{7, random.below(4)};
    Particle& particle = particles.emplace_back(Particle{id, {}, {}, 2.5F});
    for (std::size_t axis = 0; axis < 3; ++axis) {
      particle.position.at(axis) = static_cast<float>(halo.uniform(0, 100) + random.normal());
      particle.velocity.at(axis) = static_cast<float>(halo.uniform(-20, 20) + random.normal() / 5);
    }
  }

  const lm::Dbscan<> finder{{.radius = 0.5, .min_points = 1, .min_size = 20, .periodic = {100}}};
  lm::Membership before;
  for (int step = 0; step < 3; ++step) {
    // The particles are read in place, and may have left the box.
    lm::Dataset data{lm::members(particles, &Particle::position)};
    data.weights = lm::members(particles, &Particle::mass).column(0);
    const auto [model, report] = finder.train(context, data);

    const lm::Membership now{particles, &Particle::id, report.labels};
    for (const auto& match : lm::match_groups(context, before, now)) {
      if (context.rank() != 0 || match.progenitor < 0) continue;
      std::cout << "Step " << step << ": halo " << match.group << " of mass "
                << report.catalogue.masses[match.group] << " has " << match.share
                << " of its particles from halo " << match.progenitor << '\n';
    }
    before = now;
    if (step == 2) lm::write_catalogue(context, report.catalogue, model.schema(), "halos.csv");
    for (Particle& particle : particles) {
      for (std::size_t axis = 0; axis < 3; ++axis)
        particle.position.at(axis) += particle.velocity.at(axis);
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
