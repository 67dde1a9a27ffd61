#pragma once

#include "lodemill/onnx/detail/export_layers.hpp"
#include "lodemill/tree/ensemble.hpp"
#include "lodemill/tree/model.hpp"

namespace lodemill::detail::onnx {

/// The attributes of a TreeEnsembleRegressor, whose thresholds are doubles. A tree's nodes must be
/// added in the order of their numbers.
class TreeTable {
 public:
  /// Starts a tree with this number of `nodes`.
  void start(Index nodes) {
    ++tree_;
    next_ = 0;
    spare_ = nodes;
  }

  /// Values up to `threshold` go to `left`, and the others to the node after it. With none, all do.
  void add_threshold(Index feature, std::optional<double> threshold, Index left,
                     bool missing_left) {
    add(next_++, threshold ? "BRANCH_LEQ" : "BRANCH_LT", feature, threshold.value_or(-HUGE_VAL),
        {left, left + 1}, missing_left);
  }

  /// A chain of tests, each of which sends a category to its child. All else goes to `otherwise`.
  void add_categories(Index feature, std::vector<std::pair<double, Index>> routes, Index otherwise,
                      Range children) {
    // Every child must be reachable, if only by a value that no category has.
    for (Index child = children.begin; child < children.end; ++child) {
      if (child != otherwise &&
          std::ranges::count(routes, child, &std::pair<double, Index>::second) == 0)
        routes.emplace_back(-0.5, child);
    }
    std::ranges::stable_sort(routes, {}, &std::pair<double, Index>::second);
    Index node = next_++;
    for (const auto& [category, child] : routes) {
      add(node, "BRANCH_EQ", feature, category, {child, spare_}, false);
      node = spare_++;
    }
    // A test that never holds ends the chain. ONNX Runtime would else join it to the next split's,
    // if their leaves had equal values for different outputs.
    add(node, "BRANCH_LT", feature, -HUGE_VAL, {routes.back().second, otherwise}, false);
  }

  /// Adds a value to the leaf that `add_leaf` then completes.
  void add_value(Index output, double value) {
    leaf_trees_.push_back(tree_);
    leaf_nodes_.push_back(next_);
    leaf_outputs_.push_back(output);
    leaf_values_.push_back(value);
  }
  void add_leaf() { add(next_++, "LEAF", 0, 0, {0, 0}, false); }

  /// The sums of the leaves that each row reaches, as doubles. The operator rounds them to floats,
  /// so each output is scaled to their range.
  Name sums(GraphWriter& graph, const Name& x, Index outputs) && {
    std::vector<double> scales(outputs, 1e-200);
    for (std::size_t i = 0; i < leaf_values_.size(); ++i)
      scales[leaf_outputs_[i]] = std::max(scales[leaf_outputs_[i]], std::abs(leaf_values_[i]));
    for (double& scale : scales) scale = std::ldexp(1.0, std::ilogb(scale));
    for (std::size_t i = 0; i < leaf_values_.size(); ++i)
      leaf_values_[i] /= scales[leaf_outputs_[i]];
    const Name floats = graph("TreeEnsembleRegressor", {x},
                              {{"n_targets", outputs},
                               {"nodes_treeids", trees_},
                               {"nodes_nodeids", nodes_},
                               {"nodes_modes", modes_},
                               {"nodes_featureids", features_},
                               {"nodes_values_as_tensor", values_},
                               {"nodes_truenodeids", children_[0]},
                               {"nodes_falsenodeids", children_[1]},
                               {"nodes_missing_value_tracks_true", missing_},
                               {"target_treeids", leaf_trees_},
                               {"target_nodeids", leaf_nodes_},
                               {"target_ids", leaf_outputs_},
                               {"target_weights_as_tensor", leaf_values_}});
    return graph("Mul", {graph.cast(floats, ElementType::float64), graph.vector(scales)});
  }

 private:
  void add(Index node, const char* mode, Index feature, double value, std::array<Index, 2> children,
           bool missing_passes) {
    trees_.push_back(tree_);
    nodes_.push_back(node);
    modes_.push_back(mode);
    features_.push_back(feature);
    values_.push_back(value);
    for (const int i : {0, 1}) children_[i].push_back(children[i]);
    missing_.push_back(missing_passes ? 1 : 0);
  }

  Index tree_ = -1;
  Index next_ = 0;
  Index spare_ = 0;  // The next number for a further test of a categorical split.
  std::vector<Index> trees_, nodes_, features_, missing_;
  std::array<std::vector<Index>, 2> children_;
  std::vector<const char*> modes_;
  std::vector<double> values_;
  std::vector<Index> leaf_trees_, leaf_nodes_, leaf_outputs_;
  std::vector<double> leaf_values_;
};

inline void add_outputs(GraphWriter& graph, const Name& values, const Schema& schema) {
  graph.output(schema.targets.empty() ? "probabilities" : "outputs", values, ElementType::float64,
               schema.outputs());
}

/// TreeEnsembleRegressor gives the index of a row's leaf, whose exact outputs are then looked up.
inline void add_model(GraphWriter& graph, const Name& x, const TreeModel& model) {
  const Schema& schema = model.schema();
  if (model.leaves() > 1 << 24) fail("a tree of over 2^24 leaves cannot be exported");
  TreeTable table;
  table.start(std::ssize(model.nodes()));
  std::vector<double> outputs;
  std::vector<Label> labels;
  for (const TreeNode& node : model.nodes()) {
    if (node.is_leaf()) {
      table.add_value(0, static_cast<double>(labels.size()));
      table.add_leaf();
      outputs.resize(outputs.size() + schema.outputs());
      const auto own = std::span{outputs}.last(schema.outputs());
      schema.targets.empty() ? model.parts().add_probabilities(node, own)
                             : void(std::ranges::copy(model.values(node), own.begin()));
      labels.push_back(schema.targets.empty() ? schema.classes.labels[node.prediction] : 0);
    } else if (node.routes.empty()) {
      table.add_threshold(node.attribute, PackedNode{node}.threshold, node.first_child,
                          node.missing_branch == 0);
    } else {
      std::vector<std::pair<double, Index>> routes;
      for (const auto [category, branch] : model.routes(node)) {
        if (branch != node.missing_branch) routes.emplace_back(category, node.first_child + branch);
      }
      table.add_categories(node.attribute, std::move(routes),
                           node.first_child + node.missing_branch,
                           {node.first_child, node.first_child + node.branches});
    }
  }
  const Name leaves =
      graph("Squeeze", {graph.cast(std::move(table).sums(graph, x, 1), ElementType::int64),
                        graph.integers(std::array{Index{1}})});
  if (schema.targets.empty())
    graph.output("label", graph("Gather", {graph.integers(labels), leaves}), ElementType::int64,
                 {});
  add_outputs(
      graph,
      graph("Gather", {graph.constant(outputs, {std::ssize(labels), schema.outputs()}), leaves}),
      schema);
}

/// Adds a split on bins as one on the values that they stand for.
inline void add_split(TreeTable& table, const BinColumn& column, const BinSplit& split,
                      Index left) {
  const auto edges = column.edges();
  const auto child_of = [&](Index bin) {
    return left + (split.goes_right(static_cast<std::uint8_t>(bin)) ? 1 : 0);
  };
  if (column.categorical) {
    std::vector<std::pair<double, Index>> routes;
    for (Index i = 0; i < std::ssize(edges); ++i) {
      if (child_of(i + 1) != child_of(0)) routes.emplace_back(edges[i], child_of(i + 1));
    }
    return table.add_categories(column.feature, std::move(routes), child_of(0), {left, left + 2});
  }
  const Index last_left = split.test.limit() + split.test.shift();
  table.add_threshold(
      column.feature,
      last_left == 0
          ? std::nullopt
          : std::optional{last_left > std::ssize(edges) ? HUGE_VAL : edges[last_left - 1]},
      left, child_of(0) == left);
}

inline void add_model(GraphWriter& graph, const Name& x, const Ensemble& model) {
  const EnsembleParts& parts = model.parts();
  TreeTable table;
  // Boosting may have no trees, and the operator needs one.
  table.start(1);
  table.add_value(0, 0);
  table.add_leaf();
  for (Index number = 0; number < model.trees(); ++number) {
    const BinnedTree& tree = parts.trees[number];
    table.start(tree.size());
    for (Index node = 0; node < tree.size(); ++node) {
      if (!tree.is_leaf(node)) {
        add_split(table, parts.binning[tree.nodes[node].test.column()], tree.split_at(node),
                  tree.nodes[node].child);
        continue;
      }
      for (Index i = tree.values_of(node).begin; i < tree.values_of(node).end; ++i)
        table.add_value(tree.vectors ? tree.outputs[i] : number % parts.outputs(), tree.values[i]);
      table.add_leaf();
    }
  }
  Name scores = std::move(table).sums(graph, x, parts.outputs());
  if (!parts.loss)
    scores = graph("Div", {scores, graph.scalar(static_cast<double>(model.trees()))});
  scores = graph("Add", {scores, graph.vector(parts.base)});
  if (parts.schema.targets.empty()) {
    if (parts.outputs() == 1) scores = add_first_class(graph, scores, !parts.loss);
    add_labels(graph, scores, parts.schema.classes);
    if (parts.loss) scores = graph("Softmax", {scores});
  }
  add_outputs(graph, scores, parts.schema);
}

}  // namespace lodemill::detail::onnx
