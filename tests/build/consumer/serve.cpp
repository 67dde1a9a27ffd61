// Loads and applies a model without MPI.

#include <lodemill/data/agrawal.hpp>
#include <lodemill/data/metrics.hpp>
#include <lodemill/tree/model.hpp>

int main() {
  const auto model = lodemill::load<lodemill::TreeModel>("tree.json");
  return lodemill::score(model, lodemill::agrawal({5000, 6000})).accuracy() > 0.9 ? 0 : 1;
}
