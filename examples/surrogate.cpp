// Each rank runs a costly model at points of its own, and all train one network to stand in for it:
// the range and the flight time of a projectile with drag, from its speed and angle.
//
//     mpirun -n 2 build/bin/example-surrogate

#include <array>
#include <cmath>
#include <iostream>
#include <lodemill/bp.hpp>
#include <lodemill/core/eigen.hpp>
#include <vector>

namespace lm = lodemill;

static std::array<double, 2> shoot(double speed, double angle) {
  constexpr double step = 1e-3;
  std::array<double, 2> range_and_time{};
  double height = 0;
  for (double vx = speed * std::cos(angle), vy = speed * std::sin(angle); height >= 0;) {
    const double drag = 0.01 * std::hypot(vx, vy);
    vx -= step * drag * vx;
    vy -= step * (drag * vy + 9.81);
    height += step * vy;
    range_and_time = {range_and_time[0] + step * vx, range_and_time[1] + step};
  }
  return range_and_time;
}

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  const lm::Range own = lm::share({0, 4000}, context.size(), context.rank());
  Eigen::MatrixX2d shots(own.size(), 2);
  Eigen::MatrixX2d results(own.size(), 2);
  for (lm::Index i = 0; i < own.size(); ++i) {
    lm::Random random{lm::default_seed, own.begin + i};
    shots.row(i) << random.uniform(10, 100), random.uniform(0.1, 1.4);
    results.row(i) = Eigen::RowVector2d{shoot(shots(i, 0), shots(i, 1)).data()};
  }

  const lm::BackPropagation<> trainer{{.hidden = {32, 32}, .activation = lm::Activation::tanh}};
  const lm::Network surrogate = trainer.fit(context, shots, results);

  lm::TargetScores scores{2};
  scores.add(surrogate.outputs(shots), results);
  scores = lm::combine(context, scores);
  std::array<double, 2> guess{};
  surrogate.outputs_one(std::array{50.0, 0.7}, guess);  // Allocates nothing.
  if (context.rank() == 0) {
    std::cout << "The range has R squared " << scores.targets[0].r_squared().value_or(0)
              << ". At 50 m/s and 0.7 rad it is " << shoot(50, 0.7)[0]
              << " m, and the network says " << guess[0] << " m.\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
