#pragma once

#include "lodemill/tree/detail/attribute_list.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// A candidate split of a node. A numeric one is identified by the entries on either side of it.
struct Split {
  static constexpr std::int32_t none_missing = -1;

  double score = -std::numeric_limits<double>::infinity();
  std::int32_t attribute = 0;
  std::int32_t branches = 0;  ///< 0 while no split is known.
  std::int32_t missing_branch = none_missing;
  Entry below = {};
  Entry above = {};
  std::int32_t zero_branch = -1;  ///< The branch of the records that a sparse list leaves out.

  /// Breaks ties in score, lowest first: by attribute, then threshold, then missing values right.
  [[nodiscard]] Index precedence() const {
    return Index{attribute} << 33U | Index{above.key} << 1U | Index{missing_branch == 0};
  }

  [[nodiscard]] bool beats(const Split& other) const {
    return score > other.score ||
           (score == other.score && other.branches > 0 && precedence() < other.precedence());
  }
};

/// A split, and for a categorical attribute the branch of each category in the node.
struct Candidate {
  Split split;
  std::vector<Route> routes;
};

/// Calls `visit(entries, branch)` on runs that cover a node's entries of the split attribute.
template <class Visit>
void for_each_branch_run(const Split& split, std::span<const Route> routes,
                         const AttributeList& list, Range range, Visit visit) {
  std::span<const Entry> segment = list.segment(range);
  std::uint32_t missing = missing_key;
  if (list.sparse()) {
    missing = list.keys.missing(split.below.key);
    segment = segment.subspan(count_below(segment, missing >> list.keys.shift << list.keys.shift));
    segment = segment.first(count_below(segment, missing + 1));
  }
  const auto present = segment.first(count_below(segment, missing));
  if (routes.empty()) {
    const Index left = count_below(present, split.above.key);
    visit(present.first(left), 0);
    visit(present.subspan(left), 1);
  } else {
    auto route = routes.begin();
    for_each_run(present, [&](std::span<const Entry> run) {
      while (route->category < run.front().key) ++route;
      visit(run, route->branch);
    });
  }
  if (present.size() < segment.size()) visit(segment.subspan(present.size()), split.missing_branch);
}

}  // namespace lodemill::detail
