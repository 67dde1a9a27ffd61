#pragma once

#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>

#include "lodemill/core/detail/scratch_files.hpp"
#include "lodemill/tree/detail/training.hpp"

namespace lodemill::detail {

/// Returns `train(context)`, on a context whose large arrays spill to scratch files. Collective.
template <class Train>
auto within_memory_limit(const Context& context, const TreeOptions& options, Train train) {
  const Communicator& ranks = context.ranks();
  const auto folder =
      options.scratch.empty() ? std::filesystem::path{Storage{}.folder()} : options.scratch;
  const Index limit = options.memory_limit.value_or(0);
  const auto files = std::make_shared<ScratchFiles>(folder, limit);
  auto trained = [&] {
    const StagedTransfers staged{ranks};
    return train(context.with_storage(Storage{files}));
  }();
  TreeReport& report = trained.report;
  report.scratch_bytes = all_reduce<Maximum>(ranks, files->peaks().first);
  if (const Index grown = all_reduce<Maximum>(ranks, files->peaks().second);
      grown > limit + (32 << 20))
    report.warnings.push_back(concat("a rank grew by ", grown >> 20,
                                     " MiB, which is over the `memory_limit`; ",
                                     "the labels, the names and the tree itself stay in memory"));
  struct statfs system {};
  if (any_of(ranks, statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC))
    report.warnings.push_back(concat("the folder ", folder.string(),
                                     " is itself in memory; name one on a disk as `scratch`"));
  return trained;
}

/// Whether an unpruned tree predicts held-out real targets better than a pruned one. The nodes of a
/// small table have too few rows to show that their targets have little noise. Collective.
inline bool is_better_unpruned(const Context& context, const TreeOptions& options,
                               const Policies& policies, const Dataset& data) {
  const Communicator& ranks = context.ranks();
  const bool by_default =
      options.prune == Prune::error_based && options.confidence == TreeOptions{}.confidence;
  if (!by_default || data.schema.targets.empty() ||
      !Range{50, 5000}.contains(all_reduce<Sum>(ranks, data.rows())))
    return false;
  TreeOptions unpruned = options;
  unpruned.prune = Prune::none;
  const Observer none;
  std::vector<std::array<double, 2>> errors(data.schema.targets.size());
  for_each_fold(
      context, data, 4, default_seed, [&](const Dataset& training, const Dataset& held_out) {
        for (const int full : {0, 1}) {
          const auto model =
              TreeTraining{context, full == 1 ? unpruned : options, policies, training, none}
                  .run()
                  .model;
          const RowMatrix outputs = model.outputs(held_out.x);
          for (Index k = 0; k < std::ssize(errors); ++k) {
            errors[k][full] += exact_sum(ranks, held_out.rows(), [&](Index row) {
              const double error = outputs(row, k) - held_out.targets(row, k);
              return error * error * (held_out.weights.size() > 0 ? held_out.weights[row] : 1);
            });
          }
        }
      });
  double gain = 0;
  for (const auto [pruned, full] : errors)
    gain += pruned > 0 ? (pruned - full) / (pruned + full) : 0;
  return gain > 0;
}

/// Trains a tree, which is not pruned if `is_better_unpruned`. Collective.
inline Trained<TreeModel, TreeReport> train_tree(const Context& context, TreeOptions options,
                                                 const Policies& policies, Dataset data,
                                                 const Observer& observer) {
  Report first;
  if (any_of(context.ranks(), !data.schema.targets.empty()))
    data = unify_for_trees(context.ranks(), std::move(data), first);
  if (is_better_unpruned(context, options, policies, data)) {
    options.prune = Prune::none;
    first.notes.emplace_back("the tree is not pruned, since a cross-validation favours that");
  }
  auto trained = TreeTraining{context, options, policies, std::move(data), observer}.run();
  std::ranges::move(first.notes, std::back_inserter(trained.report.notes));
  return trained;
}

LODEMILL_API Trained<TreeModel, TreeReport> train_method(const Context& context,
                                                         const TreeOptions& options,
                                                         const Policies& policies,
                                                         const TrainingInput& input,
                                                         const Observer& observer) {
  const auto train = [&](const Context& own) {
    return run_on_rows(
        input, [&](const File& file) { return input.read(own, file, input.loader, nullptr); },
        [&](Dataset data) {
          return with_novelty(own, options.novelty, std::move(data), [&](Dataset rows) {
            return train_tree(own, options, policies, std::move(rows), observer);
          });
        });
  };
  return run_training(context, options, [&] {
    return options.memory_limit ? within_memory_limit(context, options, train) : train(context);
  });
}

}  // namespace lodemill::detail
