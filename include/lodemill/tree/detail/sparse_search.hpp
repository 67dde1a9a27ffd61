#pragma once

#include "lodemill/tree/detail/threshold_search.hpp"

namespace lodemill::detail {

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
        search_attribute({first, next});
      if constexpr (!TwoClasses) {
        for (const Entry entry : std::span{first, next}) listed[classes_.slot_of(entry)] = 0;
      }
    }
  }

 private:
  [[nodiscard]] Index* counts(Index nth) const {
    return space_.counts.data() + nth * classes_.size();
  }

  /// One side of any split has only listed rows. Most attributes have so few that the verdict on
  /// their counts is remembered.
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

  void search_attribute(std::span<const Entry> own) {
    const std::int32_t attribute = keys_.attributes[own.front().key >> keys_.shift];
    const std::uint32_t missing = keys_.missing(own.front().key);
    const Entry zero{keys_.zero(missing), own.front().record};
    const Index present = count_below(own, missing);
    const bool any_missing = present < std::ssize(own);
    search_around(own, zero, {}, attribute, any_missing ? 1 : Split::none_missing);
    if (any_missing) search_around(own.first(present), zero, own.subspan(present), attribute, 0);
    if (best_.attribute != attribute || best_.branches == 0) return;
    best_.zero_branch = std::int32_t{best_.above.key <= zero.key};
    for (Entry* const side : {&best_.below, &best_.above}) {
      if (side->key == zero.key) side->record = zero_record;
    }
    if (best_.above.key == missing) best_.above.key = missing_key;
  }

  /// The cuts among the negative values, before the zeros, and after them. The `missing` go left.
  void search_around(std::span<const Entry> own, Entry zero, std::span<const Entry> missing,
                     std::int32_t attribute, std::int32_t missing_branch) {
    const std::span before(counts(2), classes_.size());
    const auto search = [&](std::span<const Entry> entries, Entry previous) {
      if (entries.empty() || previous.key == entries.back().key) return;
      const Cuts cuts{entries, previous, before, min_leaf_, attribute, missing_branch};
      ThresholdSearch<Score, TwoClasses>{score_, classes_, cuts, space_, best_}.run();
    };
    std::ranges::fill(before, 0);
    classes_.count(missing, before.data());
    const bool any_zero = std::ssize(own) + std::ssize(missing) < classes_.total_rows();
    const auto negative = own.first(any_zero ? count_below(own, zero.key) : std::ssize(own));
    if (!negative.empty()) search(negative, negative.front());
    if (!any_zero) return;
    classes_.count(negative, before.data());
    if (!negative.empty()) search({&zero, 1}, negative.back());
    std::ranges::fill(before, 0);
    classes_.count(own.subspan(negative.size()), before.data());
    std::ranges::transform(classes_.rows(), before, before.begin(), std::minus{});
    search(own.subspan(negative.size()), zero);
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
