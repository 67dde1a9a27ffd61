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

LODEMILL_API Trained<TreeModel, TreeReport> train_method(const Context& context,
                                                         const TreeOptions& options,
                                                         const Policies& policies,
                                                         const TrainingInput& input,
                                                         const Observer& observer) {
  const auto train = [&](const Context& own) {
    return run_on_rows(
        input, [&](const File& file) { return input.read(own, file, input.loader, nullptr); },
        [&](Dataset data) {
          return TreeTraining{own, options, policies, std::move(data), observer}.run();
        });
  };
  return run_training(context, options, [&] {
    return options.memory_limit ? within_memory_limit(context, options, train) : train(context);
  });
}

}  // namespace lodemill::detail
