#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/global_counts.hpp"
#include "lodemill/tree/detail/grow_context.hpp"
#include "lodemill/tree/detail/sum_search.hpp"

namespace lodemill::detail {

/// Finds the best split of each node of a level.
class SplitFinder {
 public:
  SplitFinder(const GrowContext& grow, const GrowParameters& parameters)
      : grow_{grow},
        parameters_{parameters},
        workers_(grow.threads, {{parameters.node_classes(grow.numbering),
                                 {parameters.options.criterion.scorer(), grow.storage()}}}) {
    for (auto& worker : workers_) {
      if (parameters.terms != nullptr)
        worker.sums =
            std::make_shared<SumSearch>(parameters.options, *parameters.terms, grow.numbering);
    }
  }

  /// One candidate for each node, without branches if it has no split. Collective.
  std::vector<Candidate> best_splits(const GrowingTree& tree, const Frontier& frontier) {
    std::optional<GlobalCounts> global;
    if (grow_.grid.shape().data > 1) global.emplace(grow_, parameters_, tree, frontier);
    for (auto& worker : workers_) {
      worker.selected = -1;
      worker.best.assign(frontier.size(), {});
    }
    const Index lists = std::ssize(grow_.lists);
    parallel_for(grow_.threads, frontier.size() * lists, [&](Index task, int thread) {
      Worker& worker = workers_[thread];
      const Index i = task / lists;
      if (std::exchange(worker.selected, i) != i) {
        worker.classes.select(tree.counts_of(frontier.node(i)));
        if (worker.sums) worker.sums->select(worker.classes, tree.counts_of(frontier.node(i)));
      }
      const AttributeList& list = grow_.lists[task % lists];
      const Task work{task, list.attribute, list.segment(frontier.segments(i)[task % lists]),
                      global ? &*global : nullptr};
      if (list.sparse() && worker.sums) {
        worker.sums->search(list.keys, work.segment, worker.best[i].split);
      } else if (list.sparse()) {
        parameters_.options.criterion.search(worker.classes, list.keys, work.segment,
                                             parameters_.options.min_leaf, worker.space,
                                             worker.best[i].split);
      } else if (list.categorical) {
        search_categories(work, worker, worker.best[i]);
      } else {
        search_thresholds(work, worker, worker.best[i]);
      }
      grow_.storage().trim();
    });

    auto best = std::move(workers_.front().best);
    for (auto& worker : std::span{workers_}.subspan(1)) {
      for (Index i = 0; i < frontier.size(); ++i) {
        if (worker.best[i].split.beats(best[i].split)) best[i] = std::move(worker.best[i]);
      }
    }
    if (grow_.grid.all().size() > 1) agree(best);
    return best;
  }

 private:
  struct Worker {
    NodeClasses classes;
    SearchSpace space;
    std::shared_ptr<SumSearch> sums = {};  // Null for classes without row weights.
    Index selected = -1;
    std::vector<Candidate> best = {};
    CategoryCounts categories = {};
    std::vector<Index> before = {};
    std::vector<Index> missing = {};
  };

  struct Task {
    Index number;
    std::int32_t attribute;
    std::span<const Entry> segment;
    const GlobalCounts* global;  // Null if this rank has the whole list.
  };

  void search_categories(const Task& task, Worker& worker, Candidate& best) const {
    worker.categories.clear();
    if (task.global == nullptr) worker.categories.add(worker.classes, task.segment);
    const auto& table = task.global ? task.global->categories(task.number) : worker.categories;
    if (worker.sums) return worker.sums->improve(task.attribute, table, best);
    CategorySearch{parameters_.options, worker.classes, table, worker.space}.improve(task.attribute,
                                                                                     best);
  }

  /// Missing values sort last, so the first search sends them right, and also tries missing versus
  /// present. A second search sends them left.
  void search_thresholds(const Task& task, Worker& worker, Candidate& best) const {
    if (task.segment.empty()) return;
    const auto present = task.segment.first(count_below(task.segment, missing_key));
    const NodeClasses& classes = worker.classes;
    auto& before = worker.before;
    auto& missing = worker.missing;
    before.assign(classes.size(), 0);
    missing.assign(classes.size(), 0);
    Entry previous = task.segment.front();
    if (task.global != nullptr) {
      std::ranges::copy(task.global->before(task.number), before.begin());
      std::ranges::copy(task.global->missing(task.number), missing.begin());
      previous = task.global->previous(task.number, previous);
    } else {
      classes.count(task.segment.subspan(present.size()), missing.data());
    }
    const bool any_missing = std::ranges::any_of(missing, [](Index rows) { return rows > 0; });
    Cuts cuts{task.segment,   previous,
              before,         parameters_.options.min_leaf,
              task.attribute, any_missing ? 1 : Split::none_missing};
    const auto search = [&] {
      if (worker.sums) return worker.sums->search(cuts, best.split);
      parameters_.options.criterion.search(classes, cuts, worker.space, best.split);
    };
    search();
    if (any_missing) {
      std::ranges::transform(before, missing, before.begin(), std::plus{});
      cuts.entries = present;
      cuts.missing_branch = 0;
      search();
    }
    if (best.split.attribute == task.attribute) best.routes.clear();
  }

  /// Two reductions find the one rank with each node's best split, and only that rank sends it.
  void agree(std::vector<Candidate>& best) const {
    const auto& ranks = grow_.grid.all();
    std::vector<double> scores(best.size());
    for (std::size_t i = 0; i < best.size(); ++i) scores[i] = best[i].split.score;
    all_reduce<Maximum>(ranks, scores);
    const auto tied = [&](std::size_t i) {
      return best[i].split.branches > 0 && best[i].split.score == scores[i];
    };
    std::vector<Index> first(best.size(), std::numeric_limits<Index>::max());
    for (std::size_t i = 0; i < best.size(); ++i) {
      if (tied(i)) first[i] = best[i].split.precedence();
    }
    all_reduce<Minimum>(ranks, first);

    struct Winner {
      std::size_t node;
      Split split;
      Index routes;
    };
    std::vector<Winner> winners;
    std::vector<Route> routes;
    for (std::size_t i = 0; i < best.size(); ++i) {
      if (!tied(i) || best[i].split.precedence() != first[i]) continue;
      winners.push_back({i, best[i].split, std::ssize(best[i].routes)});
      routes.insert(routes.end(), best[i].routes.begin(), best[i].routes.end());
    }
    const auto all_winners = all_gather(ranks, winners);
    const auto all_routes = all_gather(ranks, routes);
    auto next = all_routes.all().begin();
    for (const Winner& winner : all_winners.all()) {
      best[winner.node] = {winner.split, {next, next + winner.routes}};
      next += winner.routes;
    }
  }

  const GrowContext& grow_;
  const GrowParameters& parameters_;
  std::vector<PerThread<Worker>> workers_;
};

}  // namespace lodemill::detail
