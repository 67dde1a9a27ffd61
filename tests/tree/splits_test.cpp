#include <algorithm>
#include <cmath>
#include <functional>
#include <lodemill/tree.hpp>
#include <lodemill/tree/detail/assemble.hpp>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "support/random_data.hpp"
#include "support/support.hpp"

namespace {

/// The weight of each class in each branch.
using Cells = std::vector<std::vector<double>>;

double total_of(const std::vector<double>& weights) {
  return std::reduce(weights.begin(), weights.end());
}

std::vector<double> merged(const Cells& cells) {
  std::vector<double> sums(cells.front().size());
  for (const auto& branch : cells) std::ranges::transform(sums, branch, sums.begin(), std::plus{});
  return sums;
}

/// The textbook forms, written without the library's.
double textbook_decrease(const Cells& cells, double (*term)(double share)) {
  const auto impurity = [&](const std::vector<double>& weights) {
    double sum = 0;
    for (const double weight : weights) sum += weight > 0 ? term(weight / total_of(weights)) : 0;
    return total_of(weights) * sum;
  };
  double decrease = impurity(merged(cells));
  for (const auto& branch : cells) decrease -= impurity(branch);
  return decrease;
}

double textbook_gini(const Cells& cells) {
  return textbook_decrease(cells, [](double p) { return p * (1 - p); });
}
double textbook_entropy(const Cells& cells) {
  return textbook_decrease(cells, [](double p) { return -p * std::log2(p); });
}

double textbook_chi_square(const Cells& cells) {
  const auto totals = merged(cells);
  double sum = 0;
  for (const auto& branch : cells) {
    for (std::size_t c = 0; c < totals.size(); ++c) {
      if (totals[c] > 0) sum += branch[c] * branch[c] / (total_of(branch) * totals[c]);
    }
  }
  return total_of(totals) * (sum - 1);
}

/// A user's criterion that is not convex: it likes branches of equal weight.
struct Evenness {
  double operator()(const lm::Contingency& table) const {
    double lightest = 1e300;
    for (Index i = 0; i < table.branches(); ++i) {
      lightest = std::min(lightest, std::reduce(table.branch(i).begin(), table.branch(i).end()));
    }
    return lightest;
  }
};

double textbook_evenness(const Cells& cells) {
  return total_of(std::ranges::min(cells, {}, total_of));
}

/// Checks each node of a tree against a search that tries every split, one row at a time.
struct BruteForce {
  const lm::Dataset& data;
  const lm::TreeOptions& options;
  double (*criterion)(const Cells&);
  std::vector<double> weights;

  using Rows = std::vector<Index>;
  static constexpr double none = -1e300;

  [[nodiscard]] double score(const Rows& rows, Index attribute,
                             const std::function<Index(double)>& branch_of) const {
    std::map<Index, Rows> branches;
    for (const Index row : rows) branches[branch_of(data.x(row, attribute))].push_back(row);
    Cells cells;
    for (const auto& [branch, members] : branches) {
      if (std::ssize(members) < options.min_leaf) return none;
      auto& cell = cells.emplace_back(weights.size());
      for (const Index row : members) cell[data.y[row]] += weights[data.y[row]];
    }
    if (cells.size() < 2) return none;
    if (!data.schema.categorical(attribute)) return criterion(cells);
    std::map<double, std::vector<double>> categories;
    for (const Index row : rows) {
      const double value = data.x(row, attribute);
      ++categories.try_emplace(std::isnan(value) ? -1 : value, weights.size())
            .first->second[data.y[row]];
    }
    Cells counts;
    for (const auto& [category, own] : categories) counts.push_back(own);
    const auto all = merged(counts);
    const double n = total_of(all);
    const auto k = static_cast<double>(counts.size());
    const double impurity = n - std::inner_product(all.begin(), all.end(), all.begin(), 0.0) / n;
    if (impurity == 0) return 0;
    const double within =
        ((1 - textbook_gini(counts) / impurity) * (n - 1) + k / 4) / (n - k + k / 4);
    return criterion(cells) - within * correction(merged(cells), k);
  }

  /// The manual's correction for the tries of a split of `categories`, in a node of these `totals`.
  [[nodiscard]] double correction(const std::vector<double>& totals, double categories) const {
    if (criterion == textbook_evenness) return 0;
    double unit =
        std::inner_product(totals.begin(), totals.end(), weights.begin(), 0.0) / total_of(totals);
    auto degrees = static_cast<double>(std::ssize(totals) - std::ranges::count(totals, 0) - 1);
    if (criterion == textbook_entropy) unit /= 2 * std::log(2);
    if (criterion == textbook_gini) {
      const double p = std::ranges::max(totals) / total_of(totals);
      const double variance = std::min(p, 2 * p * (1 - p));
      const double impurity =
          1 - std::inner_product(totals.begin(), totals.end(), totals.begin(), 0.0) /
                  std::pow(total_of(totals), 2);
      unit *= variance;
      degrees = std::max(1.0, std::min(impurity / variance, degrees));
    }
    if (options.category_split == lm::CategorySplit::multiway)
      return unit * 2 * std::log(2) * (categories - 2) * degrees;
    const double log_tries = std::log(std::pow(2, categories - 1) - 1);
    return unit * 2 * (log_tries + std::sqrt((degrees - 1) * log_tries));
  }

  [[nodiscard]] double best(const Rows& rows, Index attribute) const {
    double highest = none;
    const auto consider = [&](const auto& branch_of) {
      highest = std::max(highest, score(rows, attribute, branch_of));
    };
    if (!data.schema.categorical(attribute)) {
      std::set<double> thresholds;
      for (const Index row : rows) {
        if (!std::isnan(data.x(row, attribute))) thresholds.insert(data.x(row, attribute));
      }
      for (const double threshold : thresholds) {
        consider([&](double value) { return value <= threshold ? 0 : 1; });
        consider([&](double value) { return value > threshold ? 1 : 0; });
      }
      return highest;
    }
    const Index count = std::ssize(data.schema.columns[attribute].categories);
    const auto code = [&](double value) {
      return std::isnan(value) ? count : static_cast<Index>(value);
    };
    if (options.category_split == lm::CategorySplit::multiway) return score(rows, attribute, code);
    for (Index subset = 1; subset < Index{1} << count; ++subset) {
      consider([&](double value) { return subset >> code(value) & 1; });
    }
    return highest;
  }

  void check(const lm::TreeModel& model) const {
    std::vector<Rows> rows(model.nodes().size());
    for (Index row = 0; row < data.rows(); ++row) rows[0].push_back(row);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const lm::TreeNode& node = model.nodes()[i];
      REQUIRE(node.rows == std::ssize(rows[i]));
      double highest = none;
      for (Index attribute = 0; attribute < data.x.width(); ++attribute)
        highest = std::max(highest, best(rows[i], attribute));
      const bool pure = std::ranges::all_of(
          rows[i], [&](Index row) { return data.y[row] == data.y[rows[i][0]]; });
      REQUIRE(node.is_leaf() == (pure || highest == none));
      if (node.is_leaf()) continue;
      const auto branch_of = [&](double value) { return model.branch_of(node, value); };
      REQUIRE(score(rows[i], node.attribute, branch_of) ==
              Approx(highest).epsilon(1e-10).margin(1e-10));
      REQUIRE(node.gain == Approx(highest).epsilon(1e-10).margin(1e-10));
      for (const Index row : rows[i])
        rows[node.first_child + branch_of(data.x(row, node.attribute))].push_back(row);
    }
  }
};

}  // namespace

TEST_CASE("each split is as good as the best that brute force finds", "[mpi]") {
  const std::vector<std::pair<lm::Criterion, double (*)(const Cells&)>> criteria = {
      {lm::Gini{}, textbook_gini},
      {lm::Entropy{}, textbook_entropy},
      {lm::ChiSquare{}, textbook_chi_square},
      {Evenness{}, textbook_evenness}};
  const auto context = world();
  for (Index seed = 0; seed < (context.size() == 1 ? 240 : 24); ++seed) {
    CAPTURE(seed);
    lm::Random random{99, seed};
    const Index classes = random.below(2) == 0 ? 2 : 3 + random.below(3);
    const lm::Range all{0, 6 + random.below(seed % 5 == 0 ? 400 : 90)};
    const auto& [criterion, textbook] = criteria[seed % 4];
    const bool multiway = random.below(4) == 0;
    const double heavy = random.below(2) == 0 ? 1 : 3.7;
    const lm::TreeOptions options{
        .criterion = criterion,
        .min_leaf = multiway || random.below(2) == 0 ? 1 : 2 + random.below(4),
        .category_split = multiway ? lm::CategorySplit::multiway : lm::CategorySplit::subset,
        .class_weights = {{{"k1", heavy}}},
        .prune = lm::Prune::none};
    const auto own = random_rows(seed, lm::share(all, context.size(), context.rank()), classes);
    const auto model = lm::DecisionTree<lm::ParallelPolicy<lm::Data>>{options}.fit(context, own);
    if (context.rank() != seed % context.size()) continue;

    const auto data = random_rows(seed, all, classes);
    const double mean = 1 + (heavy - 1) * static_cast<double>(std::ranges::count(data.y, 1)) /
                                static_cast<double>(all.end);
    std::vector<double> weights(classes, 1 / mean);
    weights[1] *= heavy;
    BruteForce{data, options, textbook, weights}.check(model);
  }
}

TEST_CASE("ties go to the first attribute, and then the lowest threshold", "[mpi]") {
  const auto context = world();
  std::vector<double> values;
  std::vector<int> labels;
  const auto own = lm::share({0, 400}, context.size(), context.rank());
  for (Index row = own.begin; row < own.end; ++row) {
    values.push_back(static_cast<double>(row));
    labels.push_back(row < 100 || row >= 300 ? 0 : 1);
  }
  const std::vector<double> constant(values.size());
  const auto model =
      lm::DecisionTree<>{}.fit(context, lm::columns(constant, values, values), labels);
  CHECK(model.nodes()[0].attribute == 1);
  CHECK(model.nodes()[0].threshold == 99.5);
}

TEST_CASE("the best subset of thousands of categories is found") {
  lm::Schema schema{.columns = {{"shop"}}};
  for (int shop = 0; shop < 5000; ++shop)
    schema.columns[0].categories.push_back("s" + std::to_string(shop));
  for (const Index classes : {2, 3}) {
    std::vector<double> shops;
    std::vector<Index> labels;
    for (Index row = 0; row < 20'000; ++row) {
      shops.push_back(static_cast<double>(row % 5000));
      labels.push_back(lm::Random{1, row % 5000}.below(classes));
    }
    const auto model = lm::DecisionTree<>{}.fit(alone(), {lm::columns(shops), labels, schema});
    CHECK(model.leaves() == classes);
    CHECK(model.predict(lm::columns(shops)) == labels);
  }
}

TEST_CASE("a threshold parts any two neighbouring values") {
  const double largest = std::numeric_limits<double>::max();
  const std::vector<std::vector<double>> pairs = {{1, std::nextafter(1.0, 2.0)},
                                                  {std::nextafter(1.0, 0.0), 1},
                                                  {-largest, largest},
                                                  {std::nextafter(largest, 0.0), largest},
                                                  {0, 5e-324},
                                                  {-5e-324, -0.0},
                                                  {16777216, 16777217},
                                                  {0.1, 0.2},
                                                  {largest, lm::missing_value}};
  const lm::DecisionTree<> trainer{{.prune = lm::Prune::none}};
  for (const auto& pair : pairs) {
    const std::vector<lm::Label> labels = {0, 1};
    CHECK(trainer.fit(alone(), lm::columns(pair), labels).predict(lm::columns(pair)) == labels);
  }
  CHECK(lm::detail::threshold_between(0.1, 0.2) == 0.15);
}
