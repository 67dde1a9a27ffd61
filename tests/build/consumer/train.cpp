#ifdef WHOLE_LIBRARY
#include <lodemill/lodemill.hpp>
#endif
#include <lodemill/data/agrawal.hpp>
#include <lodemill/tree.hpp>

int main() {
  // The context outlives MPI, as users' contexts do.
  MPI_Init(nullptr, nullptr);
  const lodemill::Context context{MPI_COMM_WORLD};
  const auto model = lodemill::DecisionTree<>{}.fit(context, lodemill::agrawal({0, 5000}));
  lodemill::save(context, model, "tree.json");
  MPI_Finalize();
}
