// Prints the planner's seconds an epoch for every shape of 1, 2, 4, ... 1,024 ranks, on the default
// machine, as lines of data parts, model parts and seconds.
//
//     bench-plans ROWS BATCH WIDTH...

#include <iostream>
#include <lodemill/bp/planner.hpp>
#include <string>

namespace lm = lodemill;

int main(int count, char** arguments) try {
  if (count < 5) throw lm::Error{"usage: bench-plans ROWS BATCH WIDTH..."};
  lm::NetworkWork work{.rows = std::stol(arguments[1]), .batch = std::stol(arguments[2])};
  for (int i = 3; i < count; ++i) work.widths.push_back(std::stol(arguments[i]));
  for (int ranks = 1; ranks <= 1024; ranks *= 2) {
    for (const auto& plan : lm::plan_network(work, lm::Machine{}, ranks))
      std::cout << plan.shape.data << ' ' << plan.shape.model << ' ' << plan.seconds << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
