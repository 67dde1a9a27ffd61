#pragma once

#include "lodemill/training/detail/run.hpp"
#include "lodemill/tree/detail/assemble.hpp"
#include "lodemill/tree/detail/prune.hpp"
#include "lodemill/tree/detail/prune_regression.hpp"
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
        data_{unify_for_trees(ranks_, std::move(data), report_)},
        responses_{ranks_, data_, options.class_weights},
        rows_{report_.rows = responses_.total} {
    if (rows_ > Numbering::max_rows) fail("a tree takes at most ", Numbering::max_rows, " rows");
    if (responses_.weighted || !responses_.classifies()) prepare_sums();
    data_.y = std::vector<Label>{};
    attributes_ = listed_attributes(ranks_, data_);
    sparse_ = suits_sparse_lists(ranks_, data_, rows_, attributes_);
    if (!options.memory_limit && !sparse_)
      require_room_for_lists(context, rows_, std::ssize(attributes_));
  }

  Trained<TreeModel, TreeReport> run() && {
    Stopwatch watch;
    GrowParameters parameters{options_, responses_.class_weights,
                              options_.max_depth.value_or(std::numeric_limits<int>::max())};
    GrowingTree tree = root();
    GrowContext grow{
        Grid{ranks_, plan()}, context_.threads(), {tree.counts, std::ssize(classes_.counts)}, {}};
    const OwnRecords own{ranks_, classes_, grow.numbering};
    if (scale_) {
      terms_ = gather_terms(ranks_, responses_, *scale_, own.records(), grow.numbering.size());
      parameters.terms = &terms_;
      tree = summed_root(ranks_, terms_, grow.numbering, own.records());
    }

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
    auto model = responses_.classifies() ? classifier(tree, own) : regressor(tree, own, *scale_);
    if (!report_.stopped) observer_({"subtrees", 1, 1});
    add_warnings(model);
    return {std::move(model), std::move(report_)};
  }

 private:
  /// See `TreeParts::shrinkage`. With at most 1, a pure leaf always predicts its class.
  static constexpr double shrinkage = 1;

  /// Sets up the fixed-point sums that real targets or row weights need. The records of real
  /// targets are numbered as one class.
  void prepare_sums() {
    if (options_.category_split == CategorySplit::multiway)
      fail("a multiway `category_split` needs classes without row weights");
    if (!responses_.classifies() && !options_.criterion.is<Gini>())
      fail("real targets are split by their squared error, and take no `criterion`");
    responses_.merge_class_weights();
    scale_.emplace(ranks_, responses_, 30, 1);
    if (!responses_.classifies())
      classes_ = {
          Buffer<std::uint16_t>(responses_.rows, 0, ranks_.storage()), {responses_.rows}, {rows_}};
  }

  /// Prunes and assembles a tree of classes. Collective.
  TreeModel classifier(GrowingTree& tree, const OwnRecords& own) const {
    const auto weights =
        scale_ ? separate_weights(tree, terms_, std::ssize(classes_.counts)) : NodeWeights{};
    if (options_.prune == Prune::error_based)
      Pruner{tree, responses_.class_weights, weights, std::ssize(attributes_),
             options_.category_split}
          .prune(options_.confidence);
    const auto add_leaf = [&](Index node, TreeParts& parts) {
      const Range counts = scale_ ? tree.nodes[node].counts : Range{};
      parts.add_leaf(tree.counts_of(node),
                     std::span{weights.of_count}.subspan(counts.begin, counts.size()));
    };
    return assemble(ranks_, tree, data_, own, {data_.schema, responses_.class_weights, shrinkage},
                    add_leaf, std::identity{});
  }

  /// Prunes and assembles a regression tree. Collective.
  TreeModel regressor(GrowingTree& tree, const OwnRecords& own, const TermScale& scale) const {
    if (options_.prune == Prune::error_based)
      prune_regression(tree, terms_, std::ssize(attributes_), options_.confidence);
    std::vector<Index> cell;
    std::vector<double> means(terms_.targets);
    const auto add_leaf = [&](Index node, TreeParts& parts) {
      cell.clear();
      for (const ClassCount sum : tree.counts_of(node).subspan(RecordTerms::weight))
        cell.push_back(sum.rows);
      for (Index k = 0; k < terms_.targets; ++k)
        means[k] = scale.offsets[k] + scale.centred_mean(cell.data(), k);
      parts.add_leaf(std::array{ClassCount{0, tree.nodes[node].rows}}, means);
    };
    return assemble(ranks_, tree, data_, own, {data_.schema, {1}}, add_leaf,
                    [&](double score) { return scale.squared_error(score); });
  }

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
    if (responses_.classifies()) report_.warnings = class_warnings(data_.schema, classes_.counts);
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
  TreeReport report_;
  Dataset data_;
  Responses responses_;
  ClassColumn& classes_ = responses_.classes;
  std::optional<TermScale> scale_;  // Set if the nodes have sums, and not counts.
  RecordTerms terms_;
  Index rows_;
  std::vector<std::int32_t> attributes_;
  bool sparse_ = false;  // Whether the lists have only the non-zeros.
};

}  // namespace lodemill::detail
