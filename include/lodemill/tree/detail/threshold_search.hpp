#pragma once

#include "lodemill/core/buffer.hpp"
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
    space.cells.resize(2 * slots());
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

  [[nodiscard]] Index slots() const { return TwoClasses ? 2 : classes_.size(); }
  [[nodiscard]] Index block_size() const { return std::max(small_block, 2 * slots()); }
  [[nodiscard]] const Index* counts_before(Index block) const { return counts_ + block * slots(); }

  [[nodiscard]] Range positions(Range blocks) const {
    return {blocks.begin * block_size(),
            std::min(blocks.end * block_size(), std::ssize(cuts_.entries))};
  }

  [[nodiscard]] Entry entry_before(Index place) const {
    return place == 0 ? cuts_.previous : cuts_.entries[place - 1];
  }

  void raise_cutoff(double score) {
    const double margin = 1e-11 * (classes_.total_weight() + std::abs(score));
    if (score - margin > cutoff_) cutoff_ = score - margin;
  }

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

  /// Returns `use(table)` for the table whose first branch has the rows counted in `left`, and
  /// whose second has those not counted in `not_right`.
  template <class Use>
  double with_table(const Index* left, const Index* not_right, Use use) const {
    std::array<double, 4> on_stack{};
    const std::span cells(TwoClasses ? on_stack.data() : space_.cells.data(), 2 * slots());
    for (Index slot = 0; slot < slots(); ++slot) {
      const double weight = classes_.weights()[slot];
      cells[slot] = weight * static_cast<double>(left[slot]);
      cells[slots() + slot] = weight * static_cast<double>(classes_.rows()[slot] - not_right[slot]);
    }
    return use(Contingency{cells, classes_.totals().first(slots()), 2});
  }

  /// Flattened, so that the loops of the criterion unroll for two classes.
  [[gnu::flatten]] double estimate(const Index* left) const {
    return with_table(left, left, [this](const Contingency& table) { return score_(table); });
  }

  /// An upper bound of the scores of the cuts in `blocks`.
  [[nodiscard]] double bound(Range blocks) const {
    const Index* const first = counts_before(blocks.begin);
    const Index* const last = counts_before(blocks.end);
    if constexpr (TwoClasses && ClaimsConvexity<Score>) {
      // The left counts of the cuts lie in a rectangle, and a convex function peaks at a corner.
      const std::array upper_left{first[0], last[1]};
      const std::array lower_right{last[0], first[1]};
      return std::max(std::max(estimate(first), estimate(last)),
                      std::max(estimate(upper_left.data()), estimate(lower_right.data())));
    } else if constexpr (requires { score_.impurity(classes_.totals()); }) {
      // At best, the rows of the blocks add nothing to the impurity of either side.
      return with_table(first, last, [this](const Contingency& table) {
        return score_.impurity(table.totals()) - score_.impurity(table.branch(0)) -
               score_.impurity(table.branch(1));
      });
    } else {
      return infinity;
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the blocks.
  void search(Range blocks, double limit) {
    if (limit < cutoff_) return;
    const Range range = positions(blocks);
    if (range.end <= allowed_.begin || range.begin >= allowed_.end ||
        entry_before(range.begin).key == cuts_.entries[range.end - 1].key) {
      return;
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
      if (below.key != above.key && allowed_.contains(place) && estimate(left) >= cutoff_) {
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
  Range allowed_;  // The positions at which a cut leaves `min_leaf` rows on both sides.
  Index* counts_ = nullptr;
  double cutoff_ = -infinity;  // A cut that is estimated below this cannot beat `best_`.
};

}  // namespace lodemill::detail
