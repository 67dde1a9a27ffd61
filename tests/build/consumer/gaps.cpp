// Trains each method on rows with missing values, and prints the models and their predictions.
// With lodemill::compiled, the flags of this file must not change any of it.

#include <iostream>
#include <lodemill/lodemill.hpp>

namespace lm = lodemill;

int main() {
  std::vector<float> a;
  std::vector<double> b;
  std::vector<int> labels;
  for (int row = 0; row < 600; ++row) {
    labels.push_back(row % 2);
    a.push_back(static_cast<float>(row % 2 * 100 + row * 7 % 31));
    b.push_back(row % 10 == 3 ? lm::missing_value : row * 11 % 17);
  }
  const lm::Dataset data{lm::columns(a, b), labels, {.missing = lm::Missing::mean}};
  const auto show = [&](const auto& trainer) {
    const auto model = trainer.fit(lm::Context{}, data);
    lm::save(model, "/dev/stdout");
    for (const lm::Label label : model.predict(data)) std::cout << label << ' ';
    std::cout << model.predict_one(std::array{110.0, lm::missing_value}) << '\n' << std::flush;
  };
  show(lm::DecisionTree<>{});
  show(lm::AveragedSvm<>{});
  show(lm::ParallelSgd<>{});
  show(lm::SparseGridClustering<>{});
  show(lm::BackPropagation<>{});
  show(lm::SelfOrganizingMap<>{});
}
