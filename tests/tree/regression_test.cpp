#include <lodemill/tree.hpp>

#include "support/real_targets.hpp"
#include "support/support.hpp"

namespace {

/// The best split of some rows by trying all, in doubles. Classes are indicator targets.
struct AllSplits {
  explicit AllSplits(const lm::Dataset& rows)
      : data{rows}, weights(Eigen::VectorXd::Ones(rows.rows())) {
    for (Index row = 0; row < data.weights.size(); ++row) weights[row] = data.weights[row];
    weights /= weights.mean();
    y.resize(data.rows(), data.schema.outputs());
    for (Index i = 0; i < y.size(); ++i) {
      const auto [row, k] = std::pair{i / y.cols(), i % y.cols()};
      y(row, k) = data.y.empty() ? data.targets(row, k) : data.y[row] == k ? 1 : 0;
    }
    for (Index k = 0; data.targets.width() > 1 && k < y.cols(); ++k) {
      const double mean = y.col(k).dot(weights) / weights.sum();
      y.col(k) /=
          std::sqrt((y.col(k).array() - mean).square().matrix().dot(weights) / weights.sum());
    }
  }

  [[nodiscard]] double errors(const std::vector<Index>& rows) const {
    if (rows.empty()) return 0;
    const Eigen::VectorXd own = weights(rows);
    const Eigen::MatrixXd values = y(rows, Eigen::all);
    const Eigen::RowVectorXd mean = own.transpose() * values / own.sum();
    return own.dot((values.rowwise() - mean).rowwise().squaredNorm());
  }

  /// The documented charge for the tries of a split of these groups of rows.
  [[nodiscard]] double correction(const std::vector<Index>& rows,
                                  const std::map<double, std::vector<Index>>& groups) const {
    double within = 0;
    for (const auto& [value, group] : groups) within += errors(group);
    const double n = std::pow(weights(rows).sum(), 2) / weights(rows).squaredNorm();
    const auto k = static_cast<double>(groups.size());
    const double share = (within / errors(rows) * (n - 1) + k / 4) / (std::max(0.0, n - k) + k / 4);
    return share * errors(rows) / n * 2 * std::log(std::exp2(k - 1) - 1);
  }

  [[nodiscard]] double best_gain(const std::vector<Index>& rows, Index feature,
                                 Index min_leaf) const {
    std::map<double, std::vector<Index>> groups;
    for (const Index row : rows)
      groups[std::isnan(data.x(row, feature)) ? HUGE_VAL : data.x(row, feature)].push_back(row);
    const Index count = std::ssize(groups);
    const bool categorical = data.schema.categorical(feature);
    double best = -HUGE_VAL;
    for (Index choice = 1; choice < (categorical ? Index{1} << count : 2 * count); ++choice) {
      std::array<std::vector<Index>, 2> sides;
      for (Index i = 0; const auto& [value, group] : groups) {
        const bool right = categorical         ? (choice >> i & 1) != 0
                           : value == HUGE_VAL ? choice % 2 == 0
                                               : i >= choice / 2;
        sides.at(right ? 1 : 0).insert(sides.at(right ? 1 : 0).end(), group.begin(), group.end());
        ++i;
      }
      if (std::min(std::ssize(sides[0]), std::ssize(sides[1])) >= min_leaf)
        best = std::max(best, errors(rows) - errors(sides[0]) - errors(sides[1]));
    }
    return categorical && count > 1 ? best - correction(rows, groups) : best;
  }

  /// Checks the gain of each split of `model`, and the values of each leaf.
  void check(const lm::TreeModel& model, Index min_leaf) const {
    std::vector<std::vector<Index>> reached(model.nodes().size());
    for (Index row = 0; row < data.rows(); ++row) reached[0].push_back(row);
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const lm::TreeNode& node = model.nodes()[i];
      const auto& rows = reached[i];
      REQUIRE(node.rows == std::ssize(rows));
      for (Index k = 0; node.is_leaf() && k < data.targets.width(); ++k) {
        double sum = 0;
        for (const Index row : rows) sum += weights[row] * data.targets(row, k);
        CHECK(model.values(node)[k] == Approx(sum / weights(rows).sum()).margin(1e-6));
      }
      if (node.is_leaf()) continue;
      double best = -HUGE_VAL;
      for (Index feature = 0; feature < data.x.width(); ++feature)
        best = std::max(best, best_gain(rows, feature, min_leaf));
      CHECK(node.gain == Approx(best).margin(1e-5));
      for (const Index row : rows)
        reached[node.first_child + model.branch_of(node, data.x(row, node.attribute))].push_back(
            row);
      const double made =
          errors(rows) - errors(reached[node.first_child]) - errors(reached[node.first_child + 1]);
      CHECK((node.routes.empty() ? made == Approx(best).margin(1e-5) : made > best - 1e-5));
    }
  }

  const lm::Dataset& data;
  Eigen::VectorXd weights;
  Eigen::MatrixXd y;
};

}  // namespace

TEST_CASE(
    "regression splits equal brute force, with weights, ties, categories and missing values") {
  for (const auto& [targets, weighs, min_leaf] :
       {std::tuple{1, false, 1}, {1, true, 1}, {1, true, 4}, {3, false, 2}, {2, true, 1}}) {
    CAPTURE(targets, weighs, min_leaf);
    const auto plain = random_targets(min_leaf, {0, 70}, targets);
    const auto data = weighs ? weighted(plain, {0, 70}) : plain;
    const auto model =
        lm::DecisionTree<>{{.max_depth = 4, .min_leaf = min_leaf, .prune = lm::Prune::none}}.fit(
            alone(), data);
    CHECK(model.leaves() > 6);
    AllSplits{data}.check(model, min_leaf);
  }
}

TEST_CASE("splits of weighted classes, and of sparse rows, equal brute force") {
  const lm::DecisionTree<> trainer{{.max_depth = 3, .prune = lm::Prune::none}};
  auto classes = weighted(random_rows(4, {0, 80}, 3), {0, 80});
  classes.schema.columns = {};
  AllSplits{classes}.check(trainer.fit(alone(), classes), 1);
  const auto sparse = weighted(with_target(mostly_zeros({0, 90}), true), {0, 90});
  AllSplits{sparse}.check(trainer.fit(alone(), sparse), 1);
}

TEST_CASE("a tree of sums is the same on every grid and table, and from its file", "[mpi]") {
  const auto context = world(2);
  const Folder folder;
  const std::vector<std::function<lm::Dataset(lm::Range)>> tables = {
      [](lm::Range rows) { return random_targets(1, rows, 1); },
      [](lm::Range rows) { return weighted(random_targets(2, rows, 2), rows); },
      [](lm::Range rows) { return weighted(random_rows(3, rows, 3), rows); },
      [](lm::Range rows) { return with_target(mostly_zeros(rows), true); }};
  for (const auto& table : tables) {
    const auto expected = lm::DecisionTree<>{{.confidence = 0.1}}.fit(alone(), table({0, 900}));
    CHECK(expected.leaves() > 3);
    const auto own = table(ragged_share(context, 900));
    CHECK((lm::DecisionTree<lm::ParallelPolicy<lm::Node>>{{.confidence = 0.1}}.fit(context, own) ==
           expected));
    CHECK((lm::DecisionTree<lm::TablePolicy<lm::Distributed>>{{.confidence = 0.1}}.fit(
               context, own) == expected));
    for (const char* name : {"tree.json", "tree.safetensors"}) {
      lm::save(context, expected, folder.path() / name);
      CHECK((lm::load<lm::TreeModel>(folder.path() / name) == expected));
    }
  }
  CHECK((lm::DecisionTree<>{}.fit(context, tables[1](ragged_share(context, 120))) ==
         lm::DecisionTree<>{}.fit(alone(), tables[1]({0, 120}))));
}

TEST_CASE("a regression tree keeps steps, prunes noise, and is whole where there is none") {
  std::vector<double> x;
  std::vector<double> noisy;
  std::vector<double> smooth;
  for (Index row = 0; row < 600; ++row) {
    lm::Random random{1, row};
    x.push_back(random.uniform());
    noisy.push_back(1e9 + (x.back() < 0.3 ? 5 : 0) + random.normal());
    smooth.push_back(x.back() * x.back());
  }
  const auto steps = lm::DecisionTree<>{}.fit(alone(), lm::columns(x), noisy);
  CHECK(steps.leaves() <= 6);
  CHECK(steps.nodes()[0].threshold == Approx(0.3).margin(0.01));
  CHECK(contains(lm::to_rules(steps), "e+09 ("));
  CHECK_ERROR("real targets", steps.predict(lm::columns(x)));
  const auto outputs =
      lm::DecisionTree<>{}.fit(alone(), lm::columns(x), smooth).outputs(lm::columns(x));
  for (Index row = 0; row < 600; row += 50)
    CHECK(outputs(row, 0) == Approx(smooth[row]).margin(1e-8));
  smooth[7] = lm::missing_value;
  CHECK_ERROR("row 7 of rank 0, target \"y0\": the value is missing",
              lm::DecisionTree<>{}.fit(alone(), lm::columns(x), smooth));
}
