#include <lodemill/lodemill.hpp>

#include "support/allocations.hpp"
#include "support/support.hpp"

namespace {

using FloatRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Calls `check(model, x)` with a model of each kind, for narrow and for wide rows.
template <class Check>
void for_each_model(Check check) {
  for (const auto& [width, classes] : {std::pair{3, 2}, {5, 4}, {37, 2}, {70, 7}}) {
    INFO(width << " columns");
    FloatRows x(1100, width);
    std::vector<int> y;
    for (Index row = 0; row < x.rows(); ++row) {
      lm::Random random{3, row};
      y.push_back(static_cast<int>(random.below(classes)));
      for (Index i = 0; i < width; ++i)
        x(row, i) = static_cast<float>(random.normal() + (i % classes == y.back() ? 3 : 0));
    }
    check(lm::DecisionTree<>{}.fit(alone(), x, y), x);
    check(lm::RandomForest<>{{.trees = 5}}.fit(alone(), x, y), x);
    check(lm::GradientBoosting<>{{.trees = 4, .max_depth = 2 + classes, .min_leaf = 1}}.fit(alone(),
                                                                                            x, y),
          x);
    check(lm::ParallelSgd<>{{.epochs = 2}}.fit(alone(), x, y), x);
    for (const auto precision : {lm::Precision::float32, lm::Precision::float64})
      check(lm::BackPropagation<>{{.hidden = {150, 9}, .epochs = 1, .precision = precision}}.fit(
                alone(), x, y),
            x);
    check(lm::SelfOrganizingMap<>{{.epochs = 2}}.fit(alone(), x), x);
    check(lm::Dbscan<>{{.radius = std::sqrt(width) / 2}}.fit(alone(), x), x);
  }
}

}  // namespace

TEST_CASE(
    "a row's prediction has the same bits alone, in any batch and order, and on any threads") {
  for_each_model([](const auto& model, const FloatRows& x) {
    INFO(model.kind);
    const auto labels = model.predict(x);
    const Eigen::MatrixXd by_columns = x.cast<double>();
    CHECK(model.predict(by_columns, 3) == labels);
    Index wrong = 0;
    for (Index row = 0; row < x.rows(); ++row)
      wrong += Index{model.predict_one(x.row(row)) != labels[row]};
    if constexpr (requires { model.probabilities(x); }) {
      const lm::RowMatrix all = model.probabilities(x);
      CHECK(model.probabilities(by_columns, 3) == all);
      for (Index row = 0; row < 60; ++row)
        wrong += Index{!std::ranges::equal(
            model.probabilities(x.middleRows(row, 1 + row % 9)).row(0), all.row(row))};
    }
    if constexpr (requires { model.outputs(x); }) {
      const lm::RowMatrix all = model.outputs(x);
      const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = by_columns.sparseView();
      CHECK(model.outputs(sparse) == all);
      std::vector<double> one(all.cols());
      for (Index row = 0; row < 60; ++row) {
        model.outputs_one(by_columns.row(row), one);
        wrong += Index{!std::ranges::equal(one, all.row(row))};
      }
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE("predicting into the caller's memory allocates nothing") {
  for_each_model([](const auto& model, const FloatRows& x) {
    INFO(model.kind);
    std::vector<int> labels(x.rows());
    Eigen::MatrixXf shares(x.rows(), model.schema().classes.size());
    const Index before = allocations_made;
    for (const int threads : {1, 2}) {
      model.predict(x, labels, threads);
      if constexpr (requires { model.probabilities(x); }) model.probabilities(x, shares, threads);
    }
    const lm::Label first = model.predict_one(x.row(0));
    const Index made = allocations_made - before;
    CHECK(made == 0);
    CHECK(labels.front() == first);
    CHECK(std::ranges::equal(labels, model.predict(x)));
    CHECK_ERROR("need 1100 x 1 places, not 1099", model.predict(x, std::span{labels}.subspan(1)));
    if constexpr (requires { model.probabilities(x); }) {
      CHECK(shares(7, 1) == static_cast<float>(model.probabilities(x)(7, 1)));
      CHECK_ERROR("floats or doubles",
                  model.probabilities(x.topRows(1), std::span{labels}.first(shares.cols())));
    }
  });
}

TEST_CASE("a model comes back from either format as it was, and a cut file is refused") {
  const Folder folder;
  for_each_model([&]<class Model>(const Model& model, const FloatRows& /*x*/) {
    for (const char* name : {"m.json", "m.safetensors"}) {
      INFO(model.kind << " in " << name);
      lm::save(model, folder.path() / name);
      CHECK((lm::load<Model>(folder.path() / name) == model));
      const std::string bytes = content_of(folder.path() / name);
      for (std::size_t size = 0; size + 2 < bytes.size(); size += 1 + bytes.size() / 9)
        CHECK_ERROR("cut", lm::load<Model>(folder.write("cut", bytes.substr(0, size))));
    }
  });
}

TEST_CASE(
    "a network of floats is stored as floats, and one that records no precision has doubles") {
  const lm::Layer layer{1, 1, lm::Activation::linear, {0.1, 1 / 3.0}};
  lm::NetworkParts parts{.preprocessor = lm::Preprocessor{{.width = 1, .targets = {"y"}},
                                                          lm::Standardization::none(1)},
                         .layers = {layer},
                         .targets = lm::Standardization::none(1),
                         .precision = lm::Precision::float32};
  const lm::Network network{parts};
  CHECK(contains(lm::to_text(network), "[0.1,0.33333334]"));
  CHECK(network.outputs(Eigen::MatrixXd{{1}})(0, 0) == double{0.1F + 0.33333334F});
  auto json = stored(network);
  json.erase("precision");
  CHECK(loaded<lm::Network>(json).outputs(Eigen::MatrixXd{{1}})(0, 0) == 0.1 + 0.33333334);
}

TEST_CASE("an absent entry of a sparse row is the first category, in training and prediction") {
  Eigen::MatrixXd dense(300, 1);
  std::vector<lm::Label> y;
  for (Index row = 0; row < 300; ++row) dense(row) = static_cast<double>(y.emplace_back(row % 3));
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = dense.sparseView();
  const lm::Schema schema{.columns = {{"colour", {"a", "b", "c"}}}};
  for (const lm::Features& x : {lm::Features{dense}, lm::Features{sparse}}) {
    const lm::Dataset data{x, y, schema};
    const auto check = [&](const auto& model) {
      CHECK(model.predict(sparse) == y);
      CHECK(model.probabilities(sparse)(0, 0) == Approx(model.probabilities(dense)(0, 0)));
    };
    check(lm::ParallelSgd<>{}.fit(alone(), data));
    check(lm::BackPropagation<>{}.fit(alone(), data));
  }
}
