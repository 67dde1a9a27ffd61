#include <lodemill/lodemill.hpp>

lodemill::Dataset training_rows();

int main() {
  // The context outlives MPI, as users' contexts do.
  MPI_Init(nullptr, nullptr);
  const lodemill::Context context{MPI_COMM_WORLD};
  lodemill::save(context, lodemill::DecisionTree<>{}.fit(context, training_rows()), "tree.json");
  MPI_Finalize();
}
