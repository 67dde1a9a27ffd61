#pragma once

#include <typeinfo>

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/threshold_search.hpp"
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

#define LODEMILL_CRITERION(linkage, Score)                                               \
  linkage template double score_split<Score>(const void*, const Contingency&);           \
  linkage template NullScore null_score<Score>(const NodeClasses&);                      \
  linkage template void search_cuts<Score>(const void*, const NodeClasses&, const Cuts&, \
                                           SearchSpace&, Split&)
#ifdef LODEMILL_COMPILED
LODEMILL_CRITERION(extern, Gini);
LODEMILL_CRITERION(extern, Entropy);
LODEMILL_CRITERION(extern, ChiSquare);
#endif

}  // namespace detail

/// Holds any `SplitCriterion` by type erasure. Only the threshold search is compiled per type.
class Criterion {
 public:
  template <SplitCriterion Score>
  Criterion(Score score)
      : score_{std::make_shared<const Score>(std::move(score))},
        evaluate_{detail::score_split<Score>},
        search_{detail::search_cuts<Score>},
        null_score_{detail::null_score<Score>},
        convex_{detail::ClaimsConvexity<Score>},
        type_{typeid(Score).name()} {}

  [[nodiscard]] bool convex() const { return convex_; }
  [[nodiscard]] std::string_view type() const { return type_; }
  [[nodiscard]] detail::SplitScorer scorer() const { return {evaluate_, score_.get()}; }

  /// What to subtract from the score of a split of `categories` into `branches`, for its tries.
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

 private:
  std::shared_ptr<const void> score_;
  detail::SplitScorer::Score evaluate_;
  decltype(&detail::search_cuts<Gini>) search_;
  decltype(&detail::null_score<Gini>) null_score_;
  bool convex_;
  std::string_view type_;
};

}  // namespace lodemill
