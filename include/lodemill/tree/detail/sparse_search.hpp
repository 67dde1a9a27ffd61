#pragma once

#include "lodemill/tree/detail/threshold_search.hpp"

namespace lodemill::detail {

/// Improves `best` by the thresholds of one attribute of a sparse list, whose entries in a node are
/// `own`. `search(cuts)` tries some of them, and `before` is scratch space with a count for each
/// slot.
template <class Search>
void search_sparse_attribute(const NodeClasses& classes, SparseKeys keys,
                             std::span<const Entry> own, Index min_leaf, std::span<Index> before,
                             Split& best, Search search) {
  const std::int32_t attribute = keys.attributes[own.front().key >> keys.shift];
  const std::uint32_t missing = keys.missing(own.front().key);
  const Entry zero{keys.zero(missing), own.front().record};
  const bool any_zero = std::ssize(own) < classes.total_rows();
  // The cuts among the negative values, before the zeros, and after them. The rest of `own` go
  // left.
  const auto search_around = [&](std::span<const Entry> ordered, std::int32_t missing_branch) {
    const auto try_cuts = [&](std::span<const Entry> entries, Entry previous) {
      if (!entries.empty() && previous.key != entries.back().key)
        search(Cuts{entries, previous, before, min_leaf, attribute, missing_branch});
    };
    std::ranges::fill(before, 0);
    classes.count(own.subspan(ordered.size()), before.data());
    const auto negative =
        ordered.first(any_zero ? count_below(ordered, zero.key) : std::ssize(ordered));
    if (!negative.empty()) try_cuts(negative, negative.front());
    if (!any_zero) return;
    classes.count(negative, before.data());
    if (!negative.empty()) try_cuts({&zero, 1}, negative.back());
    std::ranges::fill(before, 0);
    classes.count(ordered.subspan(negative.size()), before.data());
    std::ranges::transform(classes.rows(), before, before.begin(), std::minus{});
    try_cuts(ordered.subspan(negative.size()), zero);
  };
  const Index present = count_below(own, missing);
  search_around(own, present < std::ssize(own) ? 1 : Split::none_missing);
  if (present < std::ssize(own)) search_around(own.first(present), 0);
  if (best.attribute != attribute || best.branches == 0) return;
  best.zero_branch = std::int32_t{best.above.key <= zero.key};
  for (Entry* const side : {&best.below, &best.above}) {
    if (side->key == zero.key) side->record = zero_record;
  }
  if (best.above.key == missing) best.above.key = missing_key;
}

/// Finds the best threshold of all attributes in a node's segment of a sparse list, in time that
/// grows with its entries alone. The zeros of an attribute are the node's rows less those listed.
template <SplitCriterion Score, bool TwoClasses>
class SparseSearch {
 public:
  SparseSearch(const Score& score, const NodeClasses& classes, SparseKeys keys, Index min_leaf,
               SearchSpace& space, Split& best)
      : score_{score},
        classes_{classes},
        keys_{keys},
        min_leaf_{min_leaf},
        space_{space},
        best_{best} {
    space.counts.assign(3 * classes.size(), 0);
  }

  void run(std::span<const Entry> entries) {
    std::array<Index, 2> on_stack{};
    Index* const listed = TwoClasses ? on_stack.data() : counts(1);
    for (auto next = entries.begin(); next != entries.end();) {
      const auto first = next;
      const std::uint32_t last_key = keys_.missing(next->key);
      if constexpr (TwoClasses) {
        Index seconds = 0;
        for (; next != entries.end() && next->key <= last_key; ++next)
          seconds += Index{next->record >= classes_.second_start()};
        on_stack = {next - first - seconds, seconds};
      } else {
        for (; next != entries.end() && next->key <= last_key; ++next)
          ++listed[classes_.slot_of(*next)];
      }
      if (next - first >= min_leaf_ && may_win({first, next}, listed))
        search_sparse_attribute(
            classes_, keys_, {first, next}, min_leaf_, {counts(2), counts(3)}, best_,
            [&](const Cuts& cuts) {
              ThresholdSearch<Score, TwoClasses>{score_, classes_, cuts, space_, best_}.run();
            });
      if constexpr (!TwoClasses) {
        for (const Entry entry : std::span{first, next}) listed[classes_.slot_of(entry)] = 0;
      }
    }
  }

 private:
  [[nodiscard]] Index* counts(Index nth) const {
    return space_.counts.data() + nth * classes_.size();
  }

  /// Whether an attribute's bound reaches the best score, given that one side of any split has only
  /// listed rows. Most attributes have so few rows that a "no" is cached by their counts.
  bool may_win(std::span<const Entry> own, const Index* listed) {
    const bool few = TwoClasses ? own.size() < 32 : own.size() == 1;
    const Index place = !few         ? 0
                        : TwoClasses ? 32 * listed[0] + listed[1]
                                     : classes_.slot_of(own.front()) + 1;
    if (place < std::ssize(hopeless_) && hopeless_[place]) return false;
    const bool may = !(estimator_.bound(counts(0), listed) < cutoff_for(best_.score, classes_));
    if (few && place < std::ssize(hopeless_)) hopeless_[place] = !may;
    return may;
  }

  const Score& score_;
  const NodeClasses& classes_;
  SparseKeys keys_;
  Index min_leaf_;
  SearchSpace& space_;
  Split& best_;
  ScoreEstimator<Score, TwoClasses> estimator_{score_, classes_, space_.cells};
  std::array<bool, 1024> hopeless_{};
};

}  // namespace lodemill::detail
