#pragma once

#include <filesystem>

#include "lodemill/linear/svm_options.hpp"

namespace lodemill {

/// How SGD workers synchronise their weights.
enum class Sync {
  bulk,      ///< Workers split each mini-batch, and sum their gradients.
  periodic,  ///< Local SGD: workers average their weights every `period` steps.
  final,     ///< Workers average their weights once, at the end.
  stale      ///< Stale synchronous: a worker is at most `staleness` steps ahead of another.
};

constexpr auto names_of(Sync) { return std::array{"bulk", "periodic", "final", "stale"}; }

/// The options of `ParallelSgd`.
struct SgdOptions {
  LODEMILL_FIELD(Loss, loss, "The loss function: logistic or hinge") = Loss::logistic;
  LODEMILL_FIELD(double, c, "The inverse regularisation strength C, as in liblinear") = 1;
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(Sync, sync, "How the workers synchronise their weights") = Sync::bulk;
  LODEMILL_FIELD(std::optional<Index>, batch,
                 "The mini-batch size: in total if `sync` is bulk, and else per worker; by default "
                 "32, and if bulk at least 1/2,048 of the rows") = {};
  LODEMILL_FIELD(std::optional<Index>, epochs,
                 "The number of epochs; by default as many as it takes to converge") = {};
  LODEMILL_FIELD(std::optional<double>, rate,
                 "The initial learning rate, which decays linearly to 0; by default the inverse of "
                 "a mini-batch's estimated curvature") = {};
  LODEMILL_FIELD(Index, period, "The steps between averaging, if `sync` is periodic") = 16;
  LODEMILL_FIELD(Index, staleness,
                 "The most steps that a worker may run ahead of another, if `sync` is stale") = 4;
  LODEMILL_FIELD(bool, standardize,
                 "Standardise raw features, and those with a large offset or a tiny spread") = true;
  LODEMILL_FIELD(std::filesystem::path, index,
                 "A file that caches the data file's row index for the next run",
                 Role::presence) = {};
  LODEMILL_FIELD(
      Index, cache_mb,
      "The MiB of parsed rows that a rank may cache between passes; it never changes the model",
      Role::own) = 256;
  LODEMILL_FIELD(std::uint64_t, seed, "The random seed for shuffling the rows") = default_seed;
  LODEMILL_FIELD(std::filesystem::path, checkpoint,
                 "The file to which training checkpoints are written", Role::presence) = {};
  LODEMILL_FIELD(bool, resume, "Resume from the `checkpoint`, if that file exists",
                 Role::layout) = false;
  LODEMILL_FIELD(bool, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is") =
      false;

  void check() const {
    if (resume && checkpoint.empty()) detail::fail("`resume` needs a `checkpoint`");
    detail::check_linear_options(c, cache_mb);
    const Range counts{1, Index{1} << 31};
    if (loss == Loss::squared_hinge) detail::fail("SGD's `loss` is logistic or the hinge");
    if (!counts.contains(batch.value_or(1)))
      detail::fail("`batch` must be from 1 to ", counts.end - 1);
    if (!counts.contains(epochs.value_or(1)))
      detail::fail("`epochs` must be from 1 to ", counts.end - 1);
    if (!counts.contains(period)) detail::fail("`period` must be from 1 to ", counts.end - 1);
    if (staleness != 0 && !counts.contains(staleness))
      detail::fail("`staleness` must be from 0 to ", counts.end - 1);
    if (rate && !(*rate > 0 && *rate < 1e300)) detail::fail("`rate` must be above 0");
  }
};

/// The report of SGD. `losses` has the mean loss of a sample of the rows after each epoch.
struct SgdReport : EpochReport {
  using Base = EpochReport;
  LODEMILL_FIELD(Index, batch, "The mini-batch size") = 0;
  LODEMILL_FIELD(Index, workers, "The number of workers on all ranks") = 0;
  LODEMILL_FIELD(double, rate, "The initial learning rate") = 0;
  LODEMILL_FIELD(Index, most_lead, "The largest staleness seen, in steps, if `sync` is stale") = 0;
  LODEMILL_FIELD(bool, in_memory, "Whether the rows stayed in memory between epochs") = false;
  LODEMILL_FIELD(double, load_seconds, "The time of the first pass over the rows") = 0;
};

}  // namespace lodemill
