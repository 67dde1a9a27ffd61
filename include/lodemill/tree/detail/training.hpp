#pragma once

#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/run.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/tree/detail/assemble.hpp"
#include "lodemill/tree/detail/prune.hpp"
#include "lodemill/tree/detail/small_nodes.hpp"
#include "lodemill/tree/detail/sparse_lists.hpp"

namespace lodemill::detail {

/// One collective run of the tree's training.
class TreeTraining {
 public:
  /// `small_rows` overrides the number of rows up to which one thread grows a node's subtree.
  TreeTraining(const Context& context, const TreeOptions& options, const Policies& policies,
               Dataset data, const Observer& observer, std::optional<Index> small_rows = {})
      : context_{context},
        ranks_{context.ranks()},
        options_{options},
        policies_{policies},
        observer_{observer},
        small_rows_{small_rows},
        data_{unify(ranks_, std::move(data))},
        classes_{class_column(ranks_, data_)},
        rows_{std::reduce(classes_.counts.begin(), classes_.counts.end())} {
    if (rows_ > Numbering::max_rows) fail("a tree takes at most ", Numbering::max_rows, " rows");
    data_.schema.missing.reset();
    data_.y = std::vector<Label>{};
    attributes_ = listed_attributes(ranks_, data_);
    sparse_ = suits_sparse_lists(ranks_, data_, rows_, attributes_);
    if (!options.memory_limit && !sparse_)
      require_room_for_lists(context, rows_, std::ssize(attributes_));
  }

  Trained<TreeModel, TreeReport> run() && {
    Stopwatch watch;
    GrowParameters parameters{
        options_, unit_mean_weights(options_.class_weights, data_.schema.classes, classes_.counts),
        options_.max_depth.value_or(std::numeric_limits<int>::max())};
    GrowingTree tree = root();
    GrowContext grow{
        Grid{ranks_, plan()}, context_.threads(), {tree.counts, std::ssize(classes_.counts)}, {}};
    const OwnRecords own{ranks_, classes_, grow.numbering};

    ListStore store =
        sparse_ ? SparseLister{ranks_, grow.threads, data_, attributes_}.sort(own.records())
                : Presorter{grow.grid, grow.threads, data_, own.records()}.sort(attributes_);
    grow.lists = store.lists;
    report_.shape = grow.grid.shape();
    report_.list_bytes = all_reduce<Maximum>(ranks_, store.bytes());
    report_.sort_seconds = watch.lap();

    SmallNodes small{grow, small_node_rows()};
    grow_large_nodes(grow, parameters, tree, small);
    report_.level_seconds = watch.lap();

    if (!sparse_) small.finish(tree, parameters, std::move(store), data_.schema, attributes_);
    report_.subtree_seconds = watch.lap();

    for (const Index node : breadth_first(tree))
      report_.grown_leaves += Index{tree.nodes[node].split.branches == 0};
    if (options_.prune == Prune::error_based)
      Pruner{tree, parameters.class_weights, std::ssize(attributes_), options_.category_split}
          .prune(options_.confidence);
    auto model = assemble(ranks_, tree, data_, own, parameters.class_weights, shrinkage);
    if (!report_.stopped) observer_({"subtrees", 1, 1});
    add_warnings(model);
    return {std::move(model), std::move(report_)};
  }

 private:
  /// With at most 1, a leaf of one class always predicts that class.
  static constexpr double shrinkage = 1;

  /// If an observer stops training, `max_depth` is lowered so that small nodes grow no deeper.
  void grow_large_nodes(const GrowContext& grow, GrowParameters& parameters, GrowingTree& tree,
                        SmallNodes& small) {
    Grower grower{grow, parameters, policies_.make_bool_table};
    report_.table_bytes = all_reduce<Maximum>(ranks_, grower.table_bytes());
    Frontier frontier{0};
    if (parameters.may_split(tree.nodes.front())) frontier = Frontier::root(grow.lists);
    for (Index depth = 0;; ++depth) {
      frontier = small.take_from(tree, frontier);
      const double fraction = 0.8 - 0.5 * std::pow(0.8, static_cast<double>(depth));
      report_.stopped =
          should_stop(ranks_, observer_, {depth == 0 ? "sort" : "levels", depth, fraction});
      if (report_.stopped) parameters.max_depth = depth;
      if (report_.stopped || frontier.empty()) return;
      frontier = grower.grow(tree, frontier);
    }
  }

  [[nodiscard]] GrowingTree root() const {
    std::vector<ClassCount> counts;
    for (const Index rows : classes_.counts) counts.push_back({std::ssize(counts), rows});
    GrowingTree tree{ranks_.storage()};
    tree.add_leaf(0, counts);
    return tree;
  }

  /// Chooses the process grid. The cost is the busiest rank's number of entries; dividing the
  /// records adds a distributed sort, and a pass and reductions on each level. Sparse lists are
  /// always divided by their attributes, of which they have many.
  [[nodiscard]] Shape plan() const {
    const Machine machine;
    const auto plans = plan_shapes(ranks_.size(), machine, [&](Shape shape) -> ShapePlan {
      const double entries =
          static_cast<double>(rows_ * ceil_div(std::ssize(attributes_), shape.model)) / shape.data;
      const double passes = shape.data == 1 ? 1 : 1.2 + 0.05 * std::log2(shape.data);
      // A distributed table must keep every rank's memory to its share of the records.
      if (policies_.table_divided && shape.model > 1) return {shape, HUGE_VAL};
      return {shape, machine.seconds(0, entries * passes * sizeof(Entry))};
    });
    const Shape shape = choose_shape(policies_, options_.shape, plans);
    return sparse_ ? Shape{1, ranks_.size()} : shape;
  }

  /// The row limit of a small node: each thread gets several, and their lists fit in the cache.
  [[nodiscard]] Index small_node_rows() const {
    if (sparse_) return 0;
    const Index workers = all_reduce<Sum>(ranks_, Index{context_.threads()});
    const Index cached = std::max<Index>(4096, (Index{1} << 20) / std::ssize(attributes_));
    return small_rows_.value_or(std::min(rows_ / (8 * workers), cached));
  }

  void add_warnings(const TreeModel& model) {
    report_.warnings = class_warnings(data_.schema, classes_.counts);
    if (model.leaves() == 1 && report_.grown_leaves > 1) {
      report_.warnings.emplace_back(
          "pruning left one leaf, since no split is better than chance; with very few rows, set "
          "`prune` to none");
    }
  }

  const Context& context_;
  const Communicator& ranks_;
  const TreeOptions& options_;
  const Policies& policies_;
  const Observer& observer_;
  std::optional<Index> small_rows_;
  Dataset data_;
  ClassColumn classes_;
  Index rows_;
  std::vector<std::int32_t> attributes_;
  bool sparse_ = false;  // Whether the lists have only the non-zeros.
  TreeReport report_{{.rows = rows_}};
};

}  // namespace lodemill::detail
