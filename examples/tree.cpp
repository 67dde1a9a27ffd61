// Each rank of a simulation holds some particles. One tree learns, from all of them and where they
// lie, which particles escape. Try it with any number of ranks: the tree is the same.
//
//     mpirun -n 2 build/bin/example-tree

#include <iostream>
#include <lodemill/tree.hpp>
#include <vector>

namespace lm = lodemill;

int main() try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};

  std::vector<double> radius;
  std::vector<double> speed;
  std::vector<int> escapes;
  const lm::Range own = lm::share({0, 200'000}, context.size(), context.rank());
  for (lm::Index particle = own.begin; particle < own.end; ++particle) {
    lm::Random random{lm::default_seed, particle};
    radius.push_back(random.uniform(1, 10));
    speed.push_back(random.uniform(0, 2));
    escapes.push_back(speed.back() * speed.back() > 2 / radius.back() ? 1 : 0);
  }

  // The arrays are read in place. Names are optional: fit(context, x, y) works too.
  const lm::Dataset particles{lm::columns(radius, speed),
                              escapes,
                              {.columns = {{"radius"}, {"speed"}}, .classes = {{"bound", "free"}}}};
  const lm::DecisionTree<lm::TablePolicy<lm::Distributed>> trainer{{.max_depth = 3}};
  const auto [model, report] = trainer.train(context, particles);

  if (context.rank() == 0) {
    std::cout << lm::to_rules(model) << report.rows << " particles on " << report.ranks
              << " rank(s) in " << report.fit_seconds << " s\n";
    const lm::Label fate = model.predict_one(std::array{2.0, 1.5});
    std::cout << "At radius 2 and speed 1.5: " << model.schema().classes.name(fate) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
