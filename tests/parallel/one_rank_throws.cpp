// The last rank throws while the others wait for it. The job must end, with the message.
#include <iostream>
#include <lodemill/parallel/context.hpp>

int main() try {
  const lodemill::Environment mpi;
  const lodemill::Context context{MPI_COMM_WORLD};
  if (context.rank() == context.size() - 1) throw std::runtime_error{"a local failure"};
  return lodemill::all_reduce<lodemill::Sum>(context.ranks(), 0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
