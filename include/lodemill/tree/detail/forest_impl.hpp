#pragma once

#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/training/detail/run.hpp"
#include "lodemill/tree/detail/forest_grower.hpp"
#include "lodemill/tree/detail/out_of_bag.hpp"

namespace lodemill::detail {

/// One collective run of a random forest's training.
///
/// The model parts divide the trees. The data parts grow the top of each tree together, from sums
/// of their histograms, and then divide its small nodes.
class ForestTraining {
 public:
  ForestTraining(const Context& context, const ForestOptions& options, const Policies& policies,
                 Dataset data, const Observer& observer)
      : context_{context},
        options_{options},
        observer_{observer},
        data_{context, unify_for_trees(context.ranks(), std::move(data), report_),
              options.class_weights, options.seed},
        scale_{context.ranks(), data_.responses, 24, Bootstrap::most},
        grid_{context.ranks(), plan(policies)} {
    data_.share(grid_);
    for (Index row = 0; !parameters_.classifies && outputs_ > 1 && row < data_.responses.rows;
         ++row) {
      for (Index k = 0; k < outputs_; ++k)
        terms_.push_back(scale_.term(k, data_.responses.targets[k][row]));
    }
  }

  Trained<Ensemble, ForestReport> run() && {
    EnsembleParts parts{
        .schema = data_.schema, .base = scale_.offsets, .binning = data_.layout.binning};
    parts.base.resize(outputs_);
    const Index workers =
        all_reduce<Maximum>(context_.ranks(), context_.threads()) * Index{grid_.shape().model};
    // The observer sees at least five batches, and for many rows one every few seconds.
    const Index batch = workers * std::min(ceil_div(options_.trees, 5 * workers),
                                           ceil_div(10'000'000, data_.responses.total));
    while (std::ssize(parts.trees) < options_.trees && !report_.stopped) {
      const Range trees{std::ssize(parts.trees),
                        std::min(options_.trees, std::ssize(parts.trees) + batch)};
      std::vector<BinnedTree> own;
      grid_.out_of_step([&] { own = grow(share(trees, grid_.shape().model, grid_.model_part())); });
      std::ranges::move(all_gather_trees(grid_.across_model(), std::move(own), outputs_),
                        std::back_inserter(parts.trees));
      const double fraction = static_cast<double>(trees.end) / static_cast<double>(options_.trees);
      report_.stopped =
          should_stop(context_.ranks(), observer_, {"trees", trees.end, fraction}) && fraction < 1;
      if (trees.begin == 0) require_room(parts.trees);
    }
    report_.rows = data_.responses.total;
    report_.shape = grid_.shape();
    if (parameters_.classifies)
      report_.warnings = class_warnings(data_.schema, data_.responses.classes.counts);
    score_out_of_bag(context_, grid_, data_, parts, options_.seed, report_);
    return {Ensemble{std::move(parts)}, std::move(report_)};
  }

 private:
  /// Dividing the trees needs no communication, but gives each rank more rows to hold.
  [[nodiscard]] Shape plan(const Policies& policies) const {
    const auto plans = plan_shapes(context_.size(), Machine{}, [&](Shape shape) -> ShapePlan {
      const auto rows = static_cast<double>(ceil_div(data_.responses.total, shape.data));
      const auto trees = static_cast<double>(ceil_div(options_.trees, shape.model));
      return {shape, trees * rows * (shape.data == 1 ? 3e-8 : 5e-8),
              rows * (3 * data_.row_bytes() + 64)};
    });
    return choose_shape(policies, options_.shape, plans);
  }

  [[nodiscard]] ForestParameters choose_parameters() const {
    const auto columns = static_cast<double>(data_.layout.columns());
    const bool classifies = data_.responses.classifies();
    const double draws = options_.feature_fraction || !classifies
                             ? std::ceil(options_.feature_fraction.value_or(0.5) * columns - 1e-9)
                             : std::sqrt(columns);
    const auto others = static_cast<double>(
        std::min(options_.min_leaf, data_.responses.total * Bootstrap::most) - 1);
    return {scale_,
            classifies,
            outputs_,
            std::max<Index>(1, static_cast<Index>(draws)),
            options_.max_depth.value_or(std::numeric_limits<int>::max()),
            static_cast<Index>(others * scale_.unit) + 1};
  }

  /// Throws if the whole forest cannot fit, by the size of its first trees.
  void require_room(std::span<const BinnedTree> trees) const {
    double bytes = 0;
    for (const BinnedTree& tree : trees)
      bytes += 12 * static_cast<double>(tree.nodes.size() + tree.values.size());
    require_memory(context_,
                   bytes / static_cast<double>(trees.size()) * static_cast<double>(options_.trees),
                   "with no higher `min_leaf` or lower `max_depth`, the forest");
  }

  /// Collective over the data parts.
  std::vector<BinnedTree> grow(Range numbers) {
    std::vector<BinnedTree> trees(numbers.size());
    const bool alone = grid_.shape().data == 1;
    parallel_for(alone ? context_.threads() : 1, numbers.size(), [&](Index i, int thread) {
      const Communicator& ranks = grid_.apart();
      const Bootstrap bootstrap{options_.seed, numbers.begin + i};
      Buffer<BaggedRow>& items = bags_[thread];
      fill_bag([&](Index row) { return bootstrap.times(data_.first + row); }, items);
      if (!any_of(ranks, !items.empty())) fill_bag([](Index /*row*/) { return 1; }, items);
      ForestGrower grower{parameters_, data_.bins(), terms_};
      std::vector<OpenNode> small;
      // A subtree's rows fit in the cache, and each thread gets several subtrees.
      const Index small_rows =
          alone ? 4096 : std::max<Index>(64, data_.responses.total / (Index{12} * ranks.size()));
      const BinnedTree top =
          grower.grow(ranks, items, {{0, std::ssize(items)}, bootstrap.key}, small_rows, &small);
      std::vector<BinnedTree> subtrees;
      for (std::size_t j = 0; alone && j < small.size(); ++j)
        subtrees.push_back(grower.grow(ranks, items, small[j]));
      trees[i] = graft(top, small, alone ? std::move(subtrees) : grow_apart(items, small));
    });
    return trees;
  }

  template <class Times>
  void fill_bag(Times times, Buffer<BaggedRow>& items) const {
    const Responses& responses = data_.responses;
    items.resize(responses.rows + 1);
    BaggedRow* next = items.data();
    for (std::uint32_t row = 0; row < responses.rows; ++row) {
      const Index weight =
          times(row) * (responses.weighted ? scale_.weight(responses.weights[row]) : 1);
      const Index value =
          parameters_.classifies
              ? responses.classes.of_row[row] * (outputs_ == 1 ? weight : 1)
              : to_fixed(scale_.term(0, responses.targets[0][row]) * static_cast<double>(weight));
      *next = {row, static_cast<std::uint32_t>(weight), value};
      next += Index{weight > 0};
    }
    items.resize(next - items.data());
  }

  /// Sends each small node's rows to one data part, which grows its subtree. Returns all subtrees.
  /// Collective over the data parts.
  [[nodiscard]] std::vector<BinnedTree> grow_apart(std::span<const BaggedRow> items,
                                                   std::span<const OpenNode> small) const {
    const Communicator& ranks = grid_.apart();
    std::vector<Index> ends;
    for (const OpenNode& node : small) ends.push_back(node.items.size());
    all_reduce<Sum>(ranks, ends);
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    RowLists lists(ranks.size());
    std::vector<std::vector<BaggedRow>> outgoing(ranks.size());
    std::vector<OpenNode> own;
    for (std::uint32_t i = 0; i < small.size(); ++i) {
      const Index start = i == 0 ? 0 : ends[i - 1];
      const Index owner = (start + ends[i]) / 2 * ranks.size() / (ends.back() + 1);
      if (owner == ranks.rank())
        own.push_back({{start, ends[i]}, small[i].path, small[i].depth, i});
      for (const BaggedRow item : items.subspan(small[i].items.begin, small[i].items.size())) {
        lists[owner].push_back(item.row);
        outgoing[owner].push_back({i, item.weight, item.value});
      }
    }
    const BinnedRows rows = data_.bins().exchange(ranks, lists);
    const auto terms = send_rows<double>(ranks, lists, [&](Index row, auto& message) {
      if (!terms_.empty())
        message.insert(message.end(), &terms_[row * outputs_], &terms_[row * outputs_] + outputs_);
    });
    RaggedArray<BaggedRow> incoming;
    all_to_all(ranks, outgoing, incoming);

    // Until they are grouped by node, the rows that arrive have their node's number.
    const Index first = own.empty() ? 0 : own.front().items.begin;
    Buffer<BaggedRow> grouped(rows.rows());
    for (std::uint32_t row = 0; row < rows.rows(); ++row) {
      const BaggedRow item = incoming.all()[row];
      grouped[--ends[item.row] - first] = {row, item.weight, item.value};
    }
    std::vector<BinnedTree> subtrees(own.size());
    std::vector<std::optional<ForestGrower>> growers(context_.threads());
    const Communicator alone;
    parallel_for(context_.threads(), std::ssize(own), [&](Index i, int thread) {
      own[i].items = {own[i].items.begin - first, own[i].items.end - first};
      if (!growers[thread]) growers[thread].emplace(parameters_, rows, terms);
      subtrees[i] = growers[thread]->grow(alone, grouped, own[i]);
    });
    return all_gather_trees(ranks, std::move(subtrees), outputs_);
  }

  const Context& context_;
  const ForestOptions& options_;
  const Observer& observer_;
  ForestReport report_;
  EnsembleRows data_;
  TermScale scale_;
  Grid grid_;
  Index outputs_ = EnsembleParts::outputs_for(data_.schema, {});
  ForestParameters parameters_ = choose_parameters();
  Buffer<double> terms_;
  std::vector<Buffer<BaggedRow>> bags_ = std::vector<Buffer<BaggedRow>>(context_.threads());
};

LODEMILL_API Trained<Ensemble, ForestReport> train_method(const Context& context,
                                                          const ForestOptions& options,
                                                          const Policies& policies,
                                                          const TrainingInput& input,
                                                          const Observer& observer) {
  return run_training(context, options, [&] {
    return run_on_rows(
        input, [&](const File& file) { return input.read(context, file, input.loader, nullptr); },
        [&](Dataset data) {
          return with_novelty(context, options.novelty, std::move(data), [&](Dataset rows) {
            return ForestTraining{context, options, policies, std::move(rows), observer}.run();
          });
        });
  });
}

}  // namespace lodemill::detail
