#pragma once

#include <functional>
#include <lodemill/core/eigen.hpp>
#include <lodemill/lodemill.hpp>
#include <string>
#include <vector>

/// Any method, with small options, as far as the guarantees go.
struct Method {
  struct Outcome {
    std::string model;
    bool stopped;
  };

  /// `variant` is 0 or 1, and changes one option.
  template <class Input>
  using Train = std::function<Outcome(const lodemill::Context&, const Input&, int variant,
                                      const lodemill::Observer&)>;

  std::string name;
  Train<lodemill::Dataset> from_memory;
  Train<lodemill::File> from_file;

  template <class Make>
  Method(std::string method_name, Make make) : name{std::move(method_name)} {
    const auto train = [make](const auto& context, const auto& input, int variant,
                              const auto& observer) {
      const auto trained = make(variant).train(context, input, observer);
      return Outcome{lodemill::to_text(trained.model), trained.report.stopped};
    };
    from_memory = train;
    from_file = train;
  }
};

inline std::vector<Method> all_methods() {
  namespace lm = lodemill;
  return {
      {"tree", [](int variant) { return lm::DecisionTree<>{{.max_depth = 5 + variant}}; }},
      {"forest",
       [](int variant) { return lm::RandomForest<>{{.trees = 15 + variant, .max_depth = 2}}; }},
      {"boost",
       [](int variant) {
         return lm::GradientBoosting<>{{.trees = 3 + variant, .max_depth = 2, .min_leaf = 3}};
       }},
      {"svm",
       [](int variant) {
         return lm::AveragedSvm<>{
             {.subsample_size = 50, .subsamples = 4 + variant, .refine = lm::Refine::on}};
       }},
      {"sgd", [](int variant) { return lm::ParallelSgd<>{{.batch = 64, .epochs = 3 + variant}}; }},
      {"cluster", [](int variant) { return lm::SparseGridClustering<>{{.level = 3 + variant}}; }},
      {"dbscan", [](int variant) { return lm::Dbscan<>{{.radius = 0.4 + variant}}; }},
      {"bp",
       [](int variant) {
         return lm::BackPropagation<>{{.hidden = {20}, .epochs = 3 + variant, .batch = 100}};
       }},
      {"som", [](int variant) { return lm::SelfOrganizingMap<>{{.epochs = 3 + variant}}; }}};
}

/// Two overlapping classes in `width` columns. A row depends on its number alone.
inline lodemill::Dataset two_clouds(lodemill::Range rows, lodemill::Index width = 3) {
  Eigen::MatrixXd x(rows.size(), width);
  std::vector<int> y;
  for (lodemill::Index i = 0; i < rows.size(); ++i) {
    lodemill::Random random{11, rows.begin + i};
    y.push_back(static_cast<int>(random.below(2)));
    for (double& value : x.row(i)) value = random.normal() + 2 * y.back();
  }
  return {std::move(x), y};
}
