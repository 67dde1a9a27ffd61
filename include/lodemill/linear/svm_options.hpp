#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/class_weights.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/linear/subsample.hpp"

namespace lodemill {

/// What multiplies C in a subsample of n of the N rows.
enum class Rescale {
  none,         ///< 1, which regularises a subsample far more than all rows.
  square_root,  ///< The root of N / n.
  full          ///< N / n, which matches the objective of all rows, but is slower to solve.
};

enum class Refine { automatic, on, off };

namespace detail {

inline void check_linear_options(double c, Index cache_mb) {
  if (!(c >= 1e-12 && c <= 1e12)) fail("`c` must be from 1e-12 to 1e12");
  if (cache_mb < 0 || cache_mb > Index{1} << 40) fail("`cache_mb` must be at least 0");
}

}  // namespace detail

struct SvmOptions {
  Loss loss = Loss::squared_hinge;  ///< Or `hinge`.
  double c = 1;  ///< The cost of a row's loss in the whole data set, as in liblinear.
  Rescale rescale = Rescale::square_root;
  ClassWeights class_weights = {};
  Index subsample_size = 5000;
  std::optional<Index> subsamples = {};  ///< By default 20, and more until the average has settled.
  Refine refine = Refine::automatic;  ///< Whether to go on from the average to the exact solution.
  bool standardize = true;            ///< Of features far from zero, or with a tiny spread.
  SubsampleSolver solver = {};        ///< Your own, in place of Newton's method.
  std::filesystem::path index = {};   ///< Where to keep a file's index for the next run.
  Index cache_mb = 256;               ///< Parsed rows that a rank keeps between passes.
  std::uint64_t seed = default_seed;
  /// The subsamples of a file that a rank takes over from another at a time, or 0 for none. By
  /// default one a thread.
  std::optional<Index> packet_size = {};

  void check() const {
    detail::check_linear_options(c, cache_mb);
    if (loss == Loss::logistic) detail::fail("the SVM's `loss` is the squared hinge or the hinge");
    if (packet_size.value_or(0) < 0) detail::fail("`packet_size` must be at least 0");
    if (subsample_size < 2) detail::fail("`subsample_size` must be at least 2");
    if (subsamples.value_or(1) < 1) detail::fail("`subsamples` must be at least 1");
  }

  [[nodiscard]] Json to_json() const {
    return {{"loss", loss},
            {"c", c},
            {"rescale", rescale},
            {"class_weights", class_weights.to_json()},
            {"subsample_size", subsample_size},
            {"subsamples", subsamples.value_or(0)},
            {"refine", refine},
            {"standardize", standardize},
            {"solver", bool{solver}},
            {"index", index.empty()},
            {"seed", seed}};
  }
};

struct SvmReport : Report {
  Index subsamples = 0;
  Index own_subsamples = 0;  ///< Those that this rank solved.
  Index subsample_size = 0;
  /// How far the average has yet to settle: the share of its loss that is due to the luck of the
  /// draws. Not known of one subsample.
  std::optional<double> unsettled = {};
  Index rows_read = 0;  ///< The different rows whose values were read.
  bool refined = false;
  std::string refine_reason = {};  ///< Why it refined, or why not.
  Index passes = 0;                ///< Over all rows, to refine.
  /// With up to three inputs, the average of 1, 2, 4... subsamples.
  std::vector<LinearModel> history = {};
  double average_seconds = 0;
  double refine_seconds = 0;
};

}  // namespace lodemill
