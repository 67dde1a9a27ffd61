#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/tree/detail/running_score.hpp"
#include "lodemill/tree/detail/score_estimator.hpp"
#include "lodemill/tree/detail/split.hpp"
#include "lodemill/tree/detail/split_scorer.hpp"

namespace lodemill::detail {

/// The cuts to try: one before each entry whose key differs from the one before.
struct Cuts {
  std::span<const Entry> entries;
  Entry previous;                 ///< The entry before the first, or the first if there is none.
  std::span<const Index> before;  ///< For each class, the rows that go left whatever the cut.
  Index min_leaf;
  std::int32_t attribute;
  std::int32_t missing_branch;
};

/// One thread's scratch space for a `ThresholdSearch`.
struct SearchSpace {
  SplitScorer scorer;
  Storage storage = {};
  Buffer<Index> block_counts = {};
  std::vector<Index> left = {};
  std::vector<double> cells = {};
  std::vector<ScoreRange> ranges = {};
  std::vector<Index> counts = {};  ///< For a `SparseSearch`.
};

/// Finds the best threshold exactly, by branch and bound.
///
/// One pass counts the classes before each block of entries. The counts at the two ends of a range
/// of blocks bound the score of every cut within it, so a bisection skips the ranges that cannot
/// beat the best split so far. Scores computed here only filter candidates, with a margin for
/// rounding; the `SplitScorer` ranks them.
template <SplitCriterion Score, bool TwoClasses>
class ThresholdSearch {
 public:
  ThresholdSearch(const Score& score, const NodeClasses& classes, const Cuts& cuts,
                  SearchSpace& space, Split& best)
      : score_{score}, classes_{classes}, cuts_{cuts}, space_{space}, best_{best} {
    const Index before = std::reduce(cuts.before.begin(), cuts.before.end());
    allowed_ = {cuts.min_leaf - before, classes.total_rows() - cuts.min_leaf - before + 1};
    space.left.resize(slots());
    raise_cutoff(best.score);
  }

  void run() {
    const Index blocks = ceil_div(std::ssize(cuts_.entries), block_size());
    count_blocks(blocks);
    search({0, blocks}, bound({0, blocks}));
  }

 private:
  static constexpr Index small_block = 16;
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  [[nodiscard]] Index slots() const { return estimator_.slots(); }
  [[nodiscard]] Index block_size() const { return std::max(small_block, 2 * slots()); }
  [[nodiscard]] const Index* counts_before(Index block) const { return counts_ + block * slots(); }

  [[nodiscard]] Range positions(Range blocks) const {
    return {blocks.begin * block_size(),
            std::min(blocks.end * block_size(), std::ssize(cuts_.entries))};
  }

  [[nodiscard]] Entry entry_before(Index place) const {
    return place == 0 ? cuts_.previous : cuts_.entries[place - 1];
  }

  void raise_cutoff(double score) { cutoff_ = std::max(cutoff_, cutoff_for(score, classes_)); }

  void count_blocks(Index blocks) {
    Index* counts = counts_ =
        ensure_size(space_.block_counts, (blocks + 1) * slots(), space_.storage);
    std::ranges::copy(cuts_.before, counts);
    auto rest = cuts_.entries;
    if constexpr (TwoClasses) {
      const Record second = classes_.second_start();
      for (Index zeros = counts[0], ones = counts[1]; std::ssize(rest) >= small_block;) {
        const Index seconds = NodeClasses::count_from(rest.template first<small_block>(), second);
        counts += 2;
        counts[0] = zeros += small_block - seconds;
        counts[1] = ones += seconds;
        rest = rest.subspan(small_block);
      }
    }
    for (; !rest.empty(); counts += slots()) {
      const auto block = rest.first(std::min(block_size(), std::ssize(rest)));
      std::copy_n(counts, slots(), counts + slots());
      classes_.count(block, counts + slots());
      rest = rest.subspan(block.size());
    }
  }

  /// An upper bound of the scores of the cuts in `blocks`.
  [[nodiscard]] double bound(Range blocks) const {
    return estimator_.bound(counts_before(blocks.begin), counts_before(blocks.end));
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the blocks.
  void search(Range blocks, double limit) {
    if (limit < cutoff_) return;
    const Range range = positions(blocks);
    if (range.end <= allowed_.begin || range.begin >= allowed_.end ||
        entry_before(range.begin).key == cuts_.entries[range.end - 1].key) {
      return;
    }
    if constexpr (!TwoClasses && HasTerms<Score>) {
      if (blocks.size() == 1) return scan_by_updates(blocks.begin);
    }
    if (blocks.size() == 1) return scan(blocks.begin);
    const Range low{blocks.begin, blocks.begin + blocks.size() / 2};
    const Range high{low.end, blocks.end};
    const double low_limit = bound(low);
    const double high_limit = bound(high);
    if (high_limit > low_limit) search(high, high_limit);
    search(low, low_limit);
    if (!(high_limit > low_limit)) search(high, high_limit);
  }

  void scan(Index block) {
    const Range range = positions({block, block + 1});
    std::array<Index, 2> on_stack{};
    Index* const left = TwoClasses ? on_stack.data() : space_.left.data();
    std::copy_n(counts_before(block), slots(), left);
    Entry below = entry_before(range.begin);
    for (Index place = range.begin; place < range.end; ++place) {
      const Entry above = cuts_.entries[place];
      if (below.key != above.key && allowed_.contains(place) &&
          estimator_.estimate(left) >= cutoff_) {
        if constexpr (TwoClasses) std::copy_n(left, 2, space_.left.data());
        consider(below, above);
      }
      if constexpr (TwoClasses) {
        const Index second{above.record >= classes_.second_start()};
        on_stack = {on_stack[0] + 1 - second, on_stack[1] + second};
      } else {
        ++left[classes_.slot_of(above)];
      }
      below = above;
    }
  }

  /// Bounds the scores of all cuts in the block first, so that only the best get an exact one.
  void scan_by_updates(Index block) {
    const Range range = positions({block, block + 1});
    Index* const left = space_.left.data();
    std::copy_n(counts_before(block), slots(), left);
    space_.ranges.resize(std::max(block_size(), std::ssize(space_.ranges)));
    ScoreRange* const ranges = space_.ranges.data();
    const auto is_cut = [&](Index place) {
      return entry_before(place).key != cuts_.entries[place].key && allowed_.contains(place);
    };
    RunningScore running{score_, classes_, left};
    double reached = cutoff_;
    bool any = false;
    for (Index place = range.begin; place < range.end; ++place) {
      if (is_cut(place)) {
        const ScoreRange own = ranges[place - range.begin] = running.range();
        any |= !(own.high < cutoff_);
        reached = std::max(reached, own.low);
      }
      running.move(classes_.slot_of(cuts_.entries[place]), 1);
    }
    if (!any) return;
    std::copy_n(counts_before(block), slots(), left);
    for (Index place = range.begin; place < range.end;
         ++left[classes_.slot_of(cuts_.entries[place++])]) {
      if (is_cut(place) && !(ranges[place - range.begin].high < reached))
        consider(entry_before(place), cuts_.entries[place]);
    }
  }

  void consider(Entry below, Entry above) {
    const double score = space_.scorer.binary(classes_, space_.left.data());
    const Split split{score, cuts_.attribute, 2, cuts_.missing_branch, below, above};
    if (!split.beats(best_)) return;
    best_ = split;
    raise_cutoff(split.score);
  }

  const Score& score_;
  const NodeClasses& classes_;
  const Cuts& cuts_;
  SearchSpace& space_;
  Split& best_;
  ScoreEstimator<Score, TwoClasses> estimator_{score_, classes_, space_.cells};
  Range allowed_;  // The positions at which a cut leaves `min_leaf` rows on both sides.
  Index* counts_ = nullptr;
  double cutoff_ = -infinity;  // A cut that is estimated below this cannot beat `best_`.
};

}  // namespace lodemill::detail
