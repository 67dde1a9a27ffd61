#include <lodemill/lodemill.hpp>

#include "support/allocations.hpp"
#include "support/support.hpp"

TEST_CASE("training on a million rows of floats needs at most 1.3 times their size", "[.memory]") {
  const auto context = world();
  const lm::Range own = lm::share({0, 1'000'000}, context.size(), context.rank());
  Eigen::MatrixXf x(own.size(), 64);
  std::vector<int> y;
  for (Index row = 0; row < x.rows(); ++row) {
    lm::Random random{5, own.begin + row};
    for (float& value : x.row(row)) value = static_cast<float>(random.uniform(-1, 1));
    y.push_back(int{x(row, 0) + x(row, 1) > random.uniform(-1, 1)});
  }
  const auto growth = [&](const auto& trainer) {
    const Index before = most_heap_bytes = heap_bytes.load();
    CHECK(trainer.train(context, x, y).report.rows == 1'000'000);
    return static_cast<double>(most_heap_bytes - before) / static_cast<double>(4 * x.size());
  };
  const lm::Shape by_rows{context.size(), 1};
  CHECK(growth(lm::BackPropagation<>{
            {.hidden = {16}, .epochs = 1, .validation = 0.1, .shape = by_rows}}) <= 1.3);
  CHECK(growth(lm::SelfOrganizingMap<>{
            {.map = lm::MapSize{8, 8}, .epochs = 1, .standardize = true, .shape = by_rows}}) <=
        1.3);
  if (context.size() > 1) return;
  CHECK(growth(lm::ParallelSgd<>{{.epochs = 1}}) <= 1.3);
  CHECK(growth(lm::AveragedSvm<>{{.refine = lm::Refine::on}}) <= 1.3);
}
