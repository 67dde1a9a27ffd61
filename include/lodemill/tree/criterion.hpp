#pragma once

#include <typeinfo>

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/sparse_search.hpp"
#include "lodemill/tree/detail/tries.hpp"

namespace lodemill {

namespace detail {

/// The exact score that ranks splits. Never inlined, so that it always rounds the same way.
template <class Score>
[[gnu::noinline]] double score_split(const void* score, const Contingency& table) {
  if constexpr (std::same_as<Score, Entropy>)
    return impurity_decrease<Entropy::impurity<true>>(table);
  else
    return (*static_cast<const Score*>(score))(table);
}

template <class Score>
void search_cuts(const void* erased, const NodeClasses& classes, const Cuts& cuts,
                 SearchSpace& space, Split& best) {
  const auto& score = *static_cast<const Score*>(erased);
  if (classes.size() == 2)
    return ThresholdSearch<Score, true>{score, classes, cuts, space, best}.run();
  ThresholdSearch<Score, false>{score, classes, cuts, space, best}.run();
}

template <class Score>
void search_sparse(const void* erased, const NodeClasses& classes, SparseKeys keys,
                   std::span<const Entry> entries, Index min_leaf, SearchSpace& space,
                   Split& best) {
  const auto& score = *static_cast<const Score*>(erased);
  if (classes.size() == 2)
    return SparseSearch<Score, true>{score, classes, keys, min_leaf, space, best}.run(entries);
  SparseSearch<Score, false>{score, classes, keys, min_leaf, space, best}.run(entries);
}

#define LODEMILL_CRITERION(linkage, Score)                                                         \
  linkage template double score_split<Score>(const void*, const Contingency&);                     \
  linkage template NullScore null_score<Score>(const NodeClasses&);                                \
  linkage template void screen_moves<Score>(const void*, const NodeClasses&,                       \
                                            std::span<const CategoryMove>, Index*, ScoreRange*);   \
  linkage template void search_sparse<Score>(const void*, const NodeClasses&, SparseKeys,          \
                                             std::span<const Entry>, Index, SearchSpace&, Split&); \
  linkage template void search_cuts<Score>(const void*, const NodeClasses&, const Cuts&,           \
                                           SearchSpace&, Split&)
#ifdef LODEMILL_COMPILED
LODEMILL_CRITERION(extern, Gini);
LODEMILL_CRITERION(extern, Entropy);
LODEMILL_CRITERION(extern, ChiSquare);
#endif

}  // namespace detail

/// Holds any `SplitCriterion` by type erasure. Only the searches are compiled per type.
class Criterion {
 public:
  template <SplitCriterion Score>
  Criterion(Score score)
      : score_{std::make_shared<const Score>(std::move(score))},
        evaluate_{detail::score_split<Score>},
        search_{detail::search_cuts<Score>},
        search_sparse_{detail::search_sparse<Score>},
        screen_{detail::screen_moves<Score>},
        null_score_{detail::null_score<Score>},
        convex_{detail::ClaimsConvexity<Score>},
        type_{typeid(Score).name()} {}

  [[nodiscard]] bool convex() const { return convex_; }
  [[nodiscard]] std::string_view type() const { return type_; }
  template <class Score>
  [[nodiscard]] bool is() const {
    return type_ == typeid(Score).name();
  }
  [[nodiscard]] detail::SplitScorer scorer() const { return {evaluate_, score_.get()}; }

  /// The multiple-comparison correction to subtract from the score of a split of `categories` into
  /// `branches`.
  [[nodiscard]] double correction(const detail::NodeClasses& classes, Index categories,
                                  Index branches) const {
    const auto [unit, degrees] = null_score_(classes);
    return unit * detail::chance_gain(categories, branches, degrees);
  }

  /// Replaces `best` by the best of `cuts`, if that beats it.
  void search(const detail::NodeClasses& classes, const detail::Cuts& cuts,
              detail::SearchSpace& space, detail::Split& best) const {
    if (cuts.entries.empty() || cuts.previous.key == cuts.entries.back().key) return;
    search_(score_.get(), classes, cuts, space, best);
  }

  /// The same for all attributes in a node's segment of a sparse list.
  void search(const detail::NodeClasses& classes, detail::SparseKeys keys,
              std::span<const detail::Entry> entries, Index min_leaf, detail::SearchSpace& space,
              detail::Split& best) const {
    if (!entries.empty())
      search_sparse_(score_.get(), classes, keys, entries, min_leaf, space, best);
  }

  /// Bounds the score after each of the `moves`, in `space.ranges`.
  void screen(const detail::NodeClasses& classes, std::span<const detail::CategoryMove> moves,
              detail::SearchSpace& space) const {
    space.left.resize(classes.size());
    space.ranges.resize(moves.size());
    screen_(score_.get(), classes, moves, space.left.data(), space.ranges.data());
  }

 private:
  std::shared_ptr<const void> score_;
  detail::SplitScorer::Score evaluate_;
  decltype(&detail::search_cuts<Gini>) search_;
  decltype(&detail::search_sparse<Gini>) search_sparse_;
  decltype(&detail::screen_moves<Gini>) screen_;
  decltype(&detail::null_score<Gini>) null_score_;
  bool convex_;
  std::string_view type_;
};

}  // namespace lodemill
