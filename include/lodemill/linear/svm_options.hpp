#pragma once

#include <filesystem>

#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/subsample.hpp"

namespace lodemill {

/// The factor on C in a subsample of n of the N rows.
enum class Rescale {
  none,         ///< 1, which regularises a subsample far more than all rows.
  square_root,  ///< sqrt(N / n).
  full          ///< N / n, which matches the objective of all rows, but is slower to solve.
};

constexpr auto names_of(Rescale) { return std::array{"none", "square_root", "full"}; }

/// Whether `AveragedSvm` refines its average to the exact solution on all rows.
enum class Refine { automatic, on, off };
constexpr auto names_of(Refine) { return std::array{"auto", "on", "off"}; }

namespace detail {

inline void check_linear_options(double c, Index cache_mb) {
  if (!(c >= 1e-12 && c <= 1e12)) fail("`c` must be from 1e-12 to 1e12");
  if (cache_mb < 0 || cache_mb > Index{1} << 40) fail("`cache_mb` must be from 0 to 2^40");
}

}  // namespace detail

/// The options of `AveragedSvm`.
struct SvmOptions {
  LODEMILL_FIELD(Loss, loss, "The loss function: squared hinge or hinge") = Loss::squared_hinge;
  LODEMILL_FIELD(double, c,
                 "The inverse regularisation strength C for all rows, as in liblinear") = 1;
  LODEMILL_FIELD(Rescale, rescale,
                 "The factor on `c` in a subsample of n of N rows: 1, sqrt(N / n), or N / n") =
      Rescale::square_root;
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(Index, subsample_size,
                 "The number of rows in a subsample; rare classes are oversampled") = 5000;
  LODEMILL_FIELD(std::optional<Index>, subsamples,
                 "The number of subsamples to average; by default 20, or up to 1,000 with 2% of "
                 "the rows, and up to 200 until sampling "
                 "noise is below 0.5% of the loss") = {};
  LODEMILL_FIELD(Refine, refine,
                 "Whether to refine the average to the exact solution on all rows; by default only "
                 "if the average may be poor") = Refine::automatic;
  LODEMILL_FIELD(bool, standardize,
                 "Standardise raw features, and those with a large offset or a tiny spread") = true;
  LODEMILL_FIELD(SubsampleSolver, solver,
                 "A custom solver for each subsample; by default Newton's method",
                 Role::presence) = {};
  LODEMILL_FIELD(std::filesystem::path, index,
                 "A file that caches the data file's row index for the next run",
                 Role::presence) = {};
  LODEMILL_FIELD(
      Index, cache_mb,
      "The MiB of parsed rows that a rank may cache between passes; it never changes the model",
      Role::own) = 256;
  LODEMILL_FIELD(std::uint64_t, seed, "The random seed of the subsamples") = default_seed;
  LODEMILL_FIELD(std::optional<Index>, packet_size,
                 "The number of a file's subsamples that a rank steals from a slower one at a "
                 "time, for which every rank holds the whole index; by default none",
                 Role::own) = {};
  LODEMILL_FIELD(bool, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is") =
      false;

  void check() const {
    detail::check_linear_options(c, cache_mb);
    if (loss == Loss::logistic) detail::fail("the SVM's `loss` is the squared hinge or the hinge");
    if (packet_size.value_or(0) < 0) detail::fail("`packet_size` must be at least 0");
    if (subsample_size < 2) detail::fail("`subsample_size` must be at least 2");
    if (subsamples.value_or(1) < 1) detail::fail("`subsamples` must be at least 1");
  }
};

/// The report of `AveragedSvm`.
struct SvmReport : Report {
  using Base = Report;
  LODEMILL_FIELD(Index, subsamples, "The number of subsamples in the average") = 0;
  LODEMILL_FIELD(Index, own_subsamples, "The number of subsamples that this rank solved") = 0;
  LODEMILL_FIELD(Index, subsample_size, "The number of rows in a subsample") = 0;
  LODEMILL_FIELD(
      std::optional<double>, unsettled,
      "The fraction of the average's loss due to sampling noise; unknown for one subsample") = {};
  LODEMILL_FIELD(Index, rows_read, "The number of distinct rows that were read") = 0;
  LODEMILL_FIELD(bool, refined, "Whether the average was refined on all rows") = false;
  LODEMILL_FIELD(std::string, refine_reason, "Why the average was or was not refined") = {};
  LODEMILL_FIELD(Index, passes, "The number of passes over all rows in refining") = 0;
  /// The average of the first 1, 2, 4... subsamples. Kept only for up to three inputs.
  std::vector<LinearModel> history = {};
  LODEMILL_FIELD(double, average_seconds, "The time to solve the subsamples") = 0;
  LODEMILL_FIELD(double, refine_seconds, "The time to refine the average") = 0;
};

}  // namespace lodemill
