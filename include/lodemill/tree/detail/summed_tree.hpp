#pragma once

#include "lodemill/tree/detail/growing_tree.hpp"
#include "lodemill/tree/detail/node_classes.hpp"
#include "lodemill/tree/detail/responses.hpp"

namespace lodemill::detail {

/// The terms of all ranks' records, of which this rank's rows are `own`. Collective.
inline RecordTerms gather_terms(const Communicator& ranks, const Responses& responses,
                                const TermScale& scale, std::span<const Record> own,
                                Index records) {
  const Index targets = std::ssize(responses.targets);
  RecordTerms all{
      .targets = targets,
      .unit = scale.unit,
      .square_scale = 1 / (scale.bound * static_cast<double>(std::max<Index>(1, targets))),
      .weight_scale =
          responses.weighted ? std::ldexp(fixed_point_scale(responses.total, 1), -60) : 1,
      .rounding = scale.rounding(1),
      .terms = Buffer<Index>(records * (1 + targets), 0, ranks.storage())};
  for (Index row = 0; row < responses.rows; ++row) {
    Index* const terms = &all.terms[own[row] * (1 + targets)];
    terms[0] = scale.weight(responses.weight(row));
    for (Index k = 0; k < targets; ++k)
      terms[1 + k] =
          to_fixed(scale.term(k, responses.targets[k][row]) * static_cast<double>(terms[0]));
  }
  all_reduce<Sum>(ranks, all.terms);
  return all;
}

/// The tree that has only a root, with the sums of all ranks' records. Collective.
inline GrowingTree summed_root(const Communicator& ranks, const RecordTerms& terms,
                               const Numbering& numbering, std::span<const Record> own) {
  const Index classes = terms.targets > 0 ? 0 : numbering.classes();
  std::vector<Index> sums(terms.fixed_slots() + 2 * classes);
  for (const Record record : own)
    terms.add(record, numbering.class_of(record), classes, sums.data());
  all_reduce<Sum>(ranks, sums);
  std::vector<ClassCount> counts;
  for (const Index sum : sums) counts.push_back({std::ssize(counts), sum});
  GrowingTree tree{ranks.storage(), terms.fixed_slots()};
  tree.add_leaf(0, counts);
  return tree;
}

/// The weights of a tree of classes, beside its counts of rows.
struct NodeWeights {
  std::vector<double> of_count = {};        ///< One for each of the tree's `counts`, or none.
  std::vector<double> effective_rows = {};  ///< One for each node, or none.
};

/// Rewrites a tree of weighted `classes` to have plain counts of rows, and returns the weights.
inline NodeWeights separate_weights(GrowingTree& tree, const RecordTerms& terms, Index classes) {
  NodeWeights weights{std::vector<double>(tree.counts.size()),
                      std::vector<double>(tree.nodes.size())};
  for (const Index i : breadth_first(tree)) {
    weights.effective_rows[i] = terms.effective_rows(tree.counts_of(i));
    Range& counts = tree.nodes[i].counts;
    const Index present = (counts.size() - RecordTerms::first_sum) / 2;
    counts.begin = counts.end - present;
    for (Index place = counts.begin; place < counts.end; ++place) {
      tree.counts[place].index -= RecordTerms::first_sum + classes;
      weights.of_count[place] = static_cast<double>(tree.counts[place - present].rows) / terms.unit;
    }
  }
  tree.fixed_slots = 0;
  return weights;
}

}  // namespace lodemill::detail
