#pragma once

#include <concepts>
#include <memory>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/split_scorer.hpp"
#include "lodemill/tree/detail/threshold_search.hpp"

namespace lodemill {

/// Any `SplitCriterion`, as a value for the options. Only the threshold search is compiled for
/// each.
class Criterion {
 public:
  template <SplitCriterion Score>
  Criterion(Score score)
      : score_{std::make_shared<const Score>(std::move(score))},
        evaluate_{evaluate_as<Score>},
        search_{search_as<Score>},
        convex_{detail::ClaimsConvexity<Score>},
        type_{typeid(Score).name()} {}

  [[nodiscard]] bool convex() const { return convex_; }
  [[nodiscard]] std::string_view type() const { return type_; }
  [[nodiscard]] detail::SplitScorer scorer() const { return {evaluate_, score_.get()}; }

  /// Replaces `best` by the best of `cuts`, if that beats it.
  void search(const detail::NodeClasses& classes, const detail::Cuts& cuts,
              detail::SearchSpace& space, detail::Split& best) const {
    if (cuts.entries.empty() || cuts.previous.key == cuts.entries.back().key) return;
    search_(score_.get(), classes, cuts, space, best);
  }

 private:
  template <class Score>
  [[gnu::noinline]] static double evaluate_as(const void* score, const Contingency& table) {
    return (*static_cast<const Score*>(score))(table);
  }

  template <class Score>
  static void search_as(const void* erased, const detail::NodeClasses& classes,
                        const detail::Cuts& cuts, detail::SearchSpace& space, detail::Split& best) {
    const auto& score = *static_cast<const Score*>(erased);
    if (classes.size() == 2) {
      detail::ThresholdSearch<Score, true>{score, classes, cuts, space, best}.run();
    } else {
      detail::ThresholdSearch<Score, false>{score, classes, cuts, space, best}.run();
    }
  }

  std::shared_ptr<const void> score_;
  detail::SplitScorer::Score evaluate_;
  decltype(&search_as<Gini>) search_;
  bool convex_;
  std::string_view type_;
};

}  // namespace lodemill
