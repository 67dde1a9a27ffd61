// Each rank has some random colours, and a map sorts them all. It draws the red, green and blue of
// its units in colours.svg.
//
//     mpirun -n 2 build/bin/example-som

#include <array>
#include <iostream>
#include <lodemill/core/eigen.hpp>
#include <lodemill/plot/som.hpp>
#include <lodemill/som.hpp>

namespace lm = lodemill;

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  const lm::Range own = lm::share({0, 20'000}, context.size(), context.rank());
  Eigen::MatrixX3f colours(own.size(), 3);
  for (lm::Index i = 0; i < own.size(); ++i) {
    lm::Random random{lm::default_seed, own.begin + i};
    for (float& value : colours.row(i)) value = static_cast<float>(random.uniform());
  }

  const lm::SelfOrganizingMap<> trainer{
      {.map = lm::MapSize{20, 30}, .grid = lm::MapGrid::hexagonal}};
  const auto [model, report] =
      trainer.train(context, lm::Dataset{colours, {.columns = {{"red"}, {"green"}, {"blue"}}}});

  if (context.rank() == 0) {
    std::cout << "A colour is " << report.quantisation_error
              << " from its unit. Orange falls on unit "
              << model.predict_one(std::array{1.0, 0.5, 0.0}) << ".\n";
    lm::write_file("colours.svg", lm::plot_planes(model));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
