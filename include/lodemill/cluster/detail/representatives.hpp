#pragma once

#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// Gathers all ranks' records, in lexicographic order. Collective.
inline std::vector<double> all_gather_sorted(const Communicator& ranks,
                                             const std::vector<double>& own, Index record_size) {
  const auto gathered = all_gather(ranks, own);
  std::vector<std::span<const double>> records;
  for (auto rest = gathered.all(); !rest.empty(); rest = rest.subspan(record_size))
    records.push_back(rest.first(record_size));
  std::ranges::sort(records, std::ranges::lexicographical_compare);
  std::vector<double> sorted;
  for (const auto record : records) sorted.insert(sorted.end(), record.begin(), record.end());
  return sorted;
}

/// Samples about 8,000 of the points, and up to 16 of each of the largest clusters, within a
/// `budget`. There is one of `reaches` for each cluster that the model is to know, which grows to
/// the greatest nearest-neighbour distance among its representatives, and then by a quarter.
///
/// `points` has `size()`, and for an index the `label`, a random `key` from 0 to 1 that no layout
/// changes, and `append`, which adds its coordinates to a vector. Collective.
template <class LabelledPoints>
Representatives choose_representatives(const Context& context, const Metric& metric,
                                       const LabelledPoints& points, std::vector<double> reaches,
                                       Index budget) {
  const Index known = std::ssize(reaches);
  std::vector<Index> counts(known + 1);
  std::vector<double> limits(known, 1);
  for (Index i = 0; i < points.size(); ++i) {
    const Label label = points.label(i);
    if (label == noise || label >= known) continue;
    ++counts[label];
    limits[label] = std::min(limits[label], points.key(i));
  }
  counts.back() = points.size();
  all_reduce<Sum>(context.ranks(), counts);
  all_reduce<Minimum>(context.ranks(), limits);
  const double share = 8000 / static_cast<double>(counts.back());
  const auto quota =
      static_cast<double>(std::min<Index>(16, budget / std::max<Index>(1, known) - 1));
  for (Index label = 0; label < known; ++label)
    limits[label] = std::max({limits[label], share, quota / static_cast<double>(counts[label])});

  std::vector<double> own;
  for (Index i = 0; i < points.size(); ++i) {
    const Label label = points.label(i);
    if (label >= known || points.key(i) > (label == noise ? share : limits[label])) continue;
    own.insert(own.end(), {points.key(i), static_cast<double>(label)});
    points.append(i, own);
  }
  const Index record = 2 + metric.dimensions();
  const auto all = all_gather_sorted(context.ranks(), own, record);
  Representatives chosen{{}, {}, std::move(reaches)};
  for (auto next = all.begin(); next != all.end(); next += record) {
    chosen.labels.push_back(static_cast<Label>(next[1]));
    chosen.values.insert(chosen.values.end(), next + 2, next + record);
  }

  const auto tree = chosen.tree(metric);
  std::vector<Neighbour> nearest(chosen.labels.size());
  find_nearest(tree, {0, tree.leaves()}, tree, 0, nearest, context.threads());
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    const Label label = chosen.labels[tree.points().rows[i]];
    if (label == noise || nearest[i].row == Neighbour::none ||
        chosen.labels[nearest[i].row] != label)
      continue;
    const double distance = std::sqrt(nearest[i].squared_distance);
    // The parts of a cluster that a periodic boundary cuts are not that far apart.
    bool wraps = false;
    for (Index j = 0; j < metric.dimensions(); ++j)
      wraps = wraps || distance > metric.periods.span(j) / 2;
    if (!wraps) chosen.reaches[label] = std::max(chosen.reaches[label], distance);
  }
  for (double& reach : chosen.reaches) reach *= 1.25;
  return chosen;
}

}  // namespace lodemill::detail
