// Your own loader, split criterion and subsample solver, in place of the library's.
//
//     lodemill generate sparse --output rows.svm
//     mpirun -n 2 build/bin/example-own_parts rows.svm

#include <algorithm>
#include <fstream>
#include <iostream>
#include <lodemill/svm.hpp>
#include <lodemill/tree.hpp>
#include <sstream>

namespace lm = lodemill;

/// Asks the file system once, which spares a shared one many small reads.
struct Preloaded {
  static constexpr bool indexed = true;
  std::string text;

  explicit Preloaded(const std::filesystem::path& path)
      : text{(std::ostringstream{} << std::ifstream{path}.rdbuf()).str()} {}

  void read(lm::Range bytes, const lm::TextVisitor& visit) const {
    visit(std::string_view{text}.substr(bytes.begin, bytes.size()));
  }
  void rows_at(const lm::RowMap& map, std::span<const lm::Index> rows,
               const lm::RowVisitor& visit) const {
    for (lm::Index i = 0; i < std::ssize(rows); ++i)
      read(map.bytes_of(rows[i]), [&](auto some) { visit(i, map.first_row(some)); });
  }
};

/// Scores a split by the weight that its branches would get right.
const auto most_right = [](const lm::Contingency& table) {
  double right = -std::ranges::max(table.totals());
  for (lm::Index i = 0; i < table.branches(); ++i) right += std::ranges::max(table.branch(i));
  return right;
};

/// One pass of Rosenblatt's perceptron.
std::vector<double> perceptron(const lm::Subsample& rows) {
  std::vector<double> weights(rows.width());
  for (lm::Index i = 0; i < rows.rows(); ++i) {
    double sum = 0;
    for (const auto [column, value] : rows.row(i)) sum += weights[column] * value;
    if (rows.side(i) * sum > 0) continue;
    for (const auto [column, value] : rows.row(i)) weights[column] += rows.side(i) * value;
  }
  return weights;
}

int main(int count, char** arguments) try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  if (count != 2) throw lm::Error{"usage: example-own_parts DATA"};

  const lm::Dataset rows = lm::read<Preloaded>(context, arguments[1]);
  const auto tree =
      lm::DecisionTree<>{{.criterion = most_right, .max_depth = 6}}.fit(context, rows);
  const auto plane = lm::AveragedSvm<lm::LoaderPolicy<Preloaded>>{{.solver = perceptron}}.fit(
      context, arguments[1]);

  for (const auto& own : {lm::score(tree, rows), lm::score(plane, rows)}) {
    const lm::Scores scores = lm::combine(context, own);
    if (context.rank() == 0) std::cout << "Accuracy: " << scores.accuracy().value_or(0) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
