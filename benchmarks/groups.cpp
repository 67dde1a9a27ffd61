// Times DBSCAN on copies of a periodic box of side 32, which FILE holds as triples of floats.
// Prints the seconds, the groups, and the bytes a point by which the largest rank grew.
//
//     bench-groups FILE COPIES_A_SIDE MIN_POINTS THREADS

#include <sys/resource.h>

#include <fstream>
#include <iostream>
#include <lodemill/dbscan.hpp>

namespace lm = lodemill;

namespace {

struct Body {
  std::array<float, 3> position;
};

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) return 2;
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD, {.threads = std::stoi(arguments[4])}};
  std::vector<Body> box(std::filesystem::file_size(arguments[1]) / sizeof(Body));
  std::ifstream{arguments[1], std::ios::binary}.read(reinterpret_cast<char*>(box.data()),
                                                     std::ssize(std::as_bytes(std::span{box})));
  const lm::Index side = std::stoi(arguments[2]);
  const lm::Range own =
      lm::share({0, side * side * side * std::ssize(box)}, context.size(), context.rank());
  std::vector<Body> particles(own.size());
  for (lm::Index i = own.begin; i < own.end; ++i) {
    auto& position = (particles[i - own.begin] = box[i % std::ssize(box)]).position;
    for (lm::Index axis = 2, copy = i / std::ssize(box); axis >= 0; --axis, copy /= side)
      position.at(axis) += static_cast<float>(32 * (copy % side));
  }

  const double before = lm::all_reduce<lm::Maximum>(context.ranks(), peak_bytes());
  const lm::Dbscan<lm::TablePolicy<lm::Distributed>> finder{
      {.radius = 0.1,
       .min_points = std::stoi(arguments[3]),
       .periodic = {32 * static_cast<double>(side)}}};
  const auto report = finder.train(context, lm::members(particles, &Body::position)).report;
  const double grown = lm::all_reduce<lm::Maximum>(context.ranks(), peak_bytes()) - before;
  if (context.rank() == 0)
    std::cout << report.fit_seconds << ' ' << report.clusters << ' '
              << grown / static_cast<double>(own.size()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
