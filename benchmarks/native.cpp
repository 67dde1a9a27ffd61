// Prints the seconds that one thread takes to fit each method to the same points, and to predict.

#include <chrono>
#include <iostream>
#include <lodemill/data/blobs.hpp>
#include <lodemill/lodemill.hpp>

namespace lm = lodemill;

int main() {
  const lm::Context context{{.threads = 1}};
  const lm::Dataset points = lm::BlobGenerator{{}}({0, 200'000});
  const auto time = [&](const char* name, const auto& trainer) {
    const auto start = std::chrono::steady_clock::now();
    const auto labels = trainer.fit(context, points).predict(points);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    if (std::ssize(labels) == points.rows()) std::cout << name << ' ' << seconds.count() << '\n';
  };
  time("Tree", lm::DecisionTree<>{});
  time("SVM", lm::AveragedSvm<>{});
  time("SGD", lm::ParallelSgd<>{});
  time("Clustering", lm::SparseGridClustering<>{});
  time("Network", lm::BackPropagation<>{{.hidden = {256, 256}, .epochs = 2}});
  time("SOM", lm::SelfOrganizingMap<>{});
}
