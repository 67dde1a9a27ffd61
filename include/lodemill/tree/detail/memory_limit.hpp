#pragma once

#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>
#include <memory>

#include "lodemill/core/detail/scratch_files.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// Returns `train()`, with its large arrays in scratch files if the options set a limit.
/// Collective.
template <class Train>
auto within_memory_limit(const Communicator& ranks, const TreeOptions& options, Train train) {
  if (!options.memory_limit) return train();
  const auto folder =
      options.scratch.empty() ? std::filesystem::path{scratch_folder()} : options.scratch;
  const auto files = std::make_shared<ScratchFiles>(folder, *options.memory_limit);
  auto trained = [&] {
    const SpillScope scope{files};
    const StagedTransfers staged{ranks};
    return train();
  }();
  TreeReport& report = trained.report;
  report.scratch_bytes = all_reduce<Maximum>(ranks, files->peaks().first);
  if (const Index grown = all_reduce<Maximum>(ranks, files->peaks().second);
      grown > *options.memory_limit + (32 << 20))
    report.warnings.push_back(concat("a rank grew by ", grown >> 20,
                                     " MiB, which is over the `memory_limit`; ",
                                     "the labels, the names and the tree itself stay in memory"));
  struct statfs system {};
  if (any_of(ranks, statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC))
    report.warnings.push_back(concat("the folder ", folder.string(),
                                     " is itself in memory; name one on a disk as `scratch`"));
  return trained;
}

}  // namespace lodemill::detail
