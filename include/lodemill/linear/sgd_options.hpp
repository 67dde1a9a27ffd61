#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/class_weights.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/svm_options.hpp"

namespace lodemill {

/// How the workers agree.
enum class Sync {
  bulk,      ///< They share each mini-batch, and add their gradients.
  periodic,  ///< Each takes its own steps, and they average their weights every `period` steps.
  final,     ///< They average their weights once, at the end.
  stale      ///< They apply each other's steps as those come, at most `staleness` steps late.
};

struct SgdOptions {
  Loss loss = Loss::logistic;  ///< Or `hinge`.
  double c = 1;                ///< The cost of a row's loss in the whole data set, as in liblinear.
  ClassWeights class_weights = {};
  Sync sync = Sync::bulk;
  Index batch = 32;  ///< Rows a step: of all workers under `bulk`, and else of each.
  std::optional<Index> epochs = {};  ///< By default enough for 20,000 steps, from 5 to 1000.
  std::optional<double> rate = {};   ///< It falls from this to zero. By default from the curvature.
  Index period = 16;
  Index staleness = 4;
  bool standardize = true;           ///< Of features whose values are not of about size 1.
  std::filesystem::path index = {};  ///< Where to keep a file's index for the next run.
  Index cache_mb = 256;              ///< A rank keeps its rows if they fit, and else rereads them.
  std::uint64_t seed = default_seed;
  std::filesystem::path checkpoint = {};  ///< Where to keep the state of the run, as it goes.
  bool resume = false;                    ///< Go on from there, if the file exists.

  void check() const {
    if (resume && checkpoint.empty()) detail::fail("`resume` needs a `checkpoint`");
    detail::check_linear_options(c, cache_mb);
    const Range counts{1, Index{1} << 31};
    if (loss == Loss::squared_hinge) detail::fail("SGD's `loss` is logistic or the hinge");
    if (!counts.contains(batch)) detail::fail("`batch` must be from 1 to ", counts.end - 1);
    if (!counts.contains(epochs.value_or(1)))
      detail::fail("`epochs` must be from 1 to ", counts.end - 1);
    if (!counts.contains(period)) detail::fail("`period` must be from 1 to ", counts.end - 1);
    if (staleness != 0 && !counts.contains(staleness))
      detail::fail("`staleness` must be from 0 to ", counts.end - 1);
    if (rate && !(*rate > 0 && *rate < 1e300)) detail::fail("`rate` must be above 0");
  }

  [[nodiscard]] Json to_json() const {
    return {{"loss", loss},
            {"c", c},
            {"class_weights", class_weights.to_json()},
            {"sync", sync},
            {"batch", batch},
            {"epochs", epochs.value_or(0)},
            {"rate", rate.value_or(0)},
            {"period", period},
            {"staleness", staleness},
            {"standardize", standardize},
            {"index", index.empty()},
            {"seed", seed},
            {"checkpoint", checkpoint.empty()},
            {"resume", resume}};
  }
};

struct SgdReport : Report {
  Index workers = 0;
  Index epochs = 0;                 ///< Those run.
  double rate = 0;                  ///< At the start.
  std::vector<double> losses = {};  ///< After each epoch, the mean loss of a sample of the rows.
  Index most_lead = 0;       ///< Under `stale`, the most steps that a worker was ahead of another.
  bool in_memory = false;    ///< Whether the rows were kept between epochs.
  double load_seconds = 0;   ///< The first pass over the rows.
  double epoch_seconds = 0;  ///< The mean.
};

}  // namespace lodemill
