// A flame in a tube, whose costly chemistry a network learns while the solver runs. Each cell takes
// the network's answer where its novelty allows, and else the exact one, which the network then
// learns. For comparison, the solver runs again with the exact chemistry alone.
//
//     mpirun -n 4 build/bin/example-surrogate
#include <mpi.h>

#include <cmath>
#include <iostream>
#include <lodemill/bp.hpp>
#include <vector>

namespace lm = lodemill;

namespace {

struct Gas {
  double heat;
  double fuel;
};
using Chemistry = std::function<void(std::span<const Gas>, std::vector<double>& burnt)>;
constexpr int tube_cells = 600;
constexpr int time_steps = 3000;

/// The fraction of its fuel that a cell burns in a time step, by an Arrhenius rate.
double burn(Gas gas) {
  double burnt = 0;
  for (int i = 0; i < 100; ++i)
    burnt += (1 - burnt) * 4e-3 * std::exp(10 - 10 / (0.4 + 0.6 * (gas.heat + burnt * gas.fuel)));
  return burnt;
}

/// Returns the cells' worth of fuel that has burnt. Each rank has a piece of the tube.
double run_flame(const lm::Context& context, const Chemistry& chemistry) {
  const lm::Range own = lm::share({0, tube_cells}, context.size(), context.rank());
  std::vector<Gas> gas;
  for (lm::Index i = own.begin - 1; i <= own.end; ++i)
    gas.push_back(i < 40 ? Gas{1, 0} : Gas{0, 1});
  const int left = context.rank() > 0 ? context.rank() - 1 : MPI_PROC_NULL;
  const int right = context.rank() + 1 < context.size() ? context.rank() + 1 : MPI_PROC_NULL;
  std::vector<double> burnt(own.size());
  double total = 0;
  for (int step = 0; step < time_steps; ++step) {
    MPI_Sendrecv(&gas[1], 2, MPI_DOUBLE, left, 0, &gas.back(), 2, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&gas[own.size()], 2, MPI_DOUBLE, right, 0, gas.data(), 2, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    chemistry(std::span{gas}.subspan(1, own.size()), burnt);
    const std::vector<Gas> old = gas;
    for (lm::Index i = 1; i <= own.size(); ++i) {
      const double used = burnt[i - 1] * old[i].fuel;
      gas[i].heat += 0.4 * (old[i - 1].heat - 2 * old[i].heat + old[i + 1].heat) + used;
      gas[i].fuel += 0.3 * (old[i - 1].fuel - 2 * old[i].fuel + old[i + 1].fuel) - used;
      total += used;
    }
  }
  return lm::all_reduce<lm::Sum>(context.ranks(), total);
}

}  // namespace

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  auto learner =
      lm::BackPropagation<>{
          {.hidden = {32, 32}, .activation = lm::Activation::silu, .target_scale = lm::Scale::log}}
          .online(context);
  const lm::Network& network = learner.model();
  std::vector<Gas> novel;
  std::vector<double> answers;
  int step = 0;
  lm::Index later_exact = 0;

  const double learnt =
      run_flame(context, [&](std::span<const Gas> gas, std::vector<double>& burnt) {
        const lm::Features x = lm::members(gas, &Gas::heat, &Gas::fuel);
        std::vector<double> novelty(gas.size(), 2);
        if (learner.trained()) {
          network.outputs(x, burnt);
          network.novelty(x, novelty);
        }
        for (std::size_t i = 0; i < gas.size(); ++i) {
          if (novelty[i] <= 1) continue;
          novel.push_back(gas[i]);
          answers.push_back(burnt[i] = burn(gas[i]));
          later_exact += step >= time_steps / 2 ? 1 : 0;
        }
        if (++step > 20 && step % 20 != 0) return;
        learner.add(lm::members(novel, &Gas::heat, &Gas::fuel), answers);
        learner.train(200);
        novel.clear();
        answers.clear();
      });

  const double exact = run_flame(context, [](std::span<const Gas> gas, std::vector<double>& burnt) {
    std::ranges::transform(gas, burnt.begin(), burn);
  });
  later_exact = lm::all_reduce<lm::Sum>(context.ranks(), later_exact);
  if (context.rank() == 0) {
    std::cout << "Of " << tube_cells << " cells, the exact flame burnt " << exact
              << ", and the surrogate's " << learnt << ".\nIn the second half, the network gave "
              << 100 - 200.0 * static_cast<double>(later_exact) / time_steps / tube_cells
              << "% of the answers.\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
