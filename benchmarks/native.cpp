// Prints the seconds that one thread takes to fit each method to the same points. It is built with
// and without -march=native.

#include <iostream>
#include <lodemill/bp.hpp>
#include <lodemill/cluster.hpp>
#include <lodemill/data/blobs.hpp>
#include <lodemill/som.hpp>

namespace lm = lodemill;

int main() {
  const lm::Context context{{.threads = 1}};
  const lm::Dataset points = lm::BlobGenerator{{}}({0, 100'000});
  const auto time = [&](const char* name, const auto& trainer) {
    std::cout << name << ' ' << trainer.train(context, points).report.fit_seconds << '\n';
  };
  time("Clustering", lm::SparseGridClustering<>{});
  time("Network", lm::BackPropagation<>{{.hidden = {256, 256}, .epochs = 2}});
  time("Map", lm::SelfOrganizingMap<>{});
}
