#pragma once

#include "lodemill/cluster/detail/graph.hpp"
#include "lodemill/core/detail/union_find.hpp"

namespace lodemill::detail {

/// A partition of all ranks' points, numbered from the largest group, with ties by first row.
struct Groups {
  static constexpr std::int32_t none = -1;

  std::vector<std::int32_t> of_point;  ///< The group of each of this rank's points.
  std::vector<Index> sizes;            ///< The number of rows in each group.
  std::vector<Index> keys = {};        ///< What each group was known by.
  std::vector<double> significances = {};
  Index dropped = 0;  ///< The number of groups that were too small.
};

/// Some of one rank's points that belong to the group known by `key`.
struct GroupPart {
  Index key = 0;
  Index rows = 0;
  Index first_row = Neighbour::none;

  void add(Index more_rows, Index row) {
    rows += more_rows;
    first_row = std::min(first_row, row);
  }
};

/// Numbers the groups of at least `min_size` rows, given each rank's parts of them and each own
/// point's key. Collective.
inline Groups number_groups(const Communicator& ranks, std::span<const GroupPart> parts,
                            std::span<const Index> keys, Index min_size) {
  std::map<Index, GroupPart> merged;
  const auto all = all_gather(ranks, parts);
  for (const auto [key, rows, first_row] : all.all())
    merged.try_emplace(key, GroupPart{key}).first->second.add(rows, first_row);
  std::vector<GroupPart> large;
  for (const auto& [key, group] : merged) {
    if (group.rows >= std::max<Index>(min_size, 1)) large.push_back(group);
  }
  std::ranges::sort(large, {}, [](const GroupPart& group) {
    return std::pair{-group.rows, group.first_row};
  });
  Groups groups;
  groups.dropped = std::ssize(merged) - std::ssize(large);
  std::vector<std::pair<Index, std::int32_t>> numbers;
  for (const GroupPart& group : large) {
    numbers.emplace_back(group.key, numbers.size());
    groups.sizes.push_back(group.rows);
    groups.keys.push_back(group.key);
  }
  std::ranges::sort(numbers);
  groups.of_point.reserve(keys.size());
  for (const Index key : keys) {
    const auto found = std::ranges::lower_bound(numbers, std::pair{key, 0});
    groups.of_point.push_back(found != numbers.end() && found->first == key ? found->second
                                                                            : Groups::none);
  }
  return groups;
}

/// The connected components of at least `min_size` rows, where each rank's `sets` joins its own
/// points and ghosts. Points that fail `is_member` are in none. Only the sets that cross ranks or
/// are large are sent. Collective.
template <class IsMember>
Groups components(const PointCloud& cloud, const Graph& graph, UnionFind& sets, Index min_size,
                  IsMember is_member) {
  const Index first = graph.own().begin;
  std::vector<std::array<Index, 2>> links;
  if (graph.ranks().size() > 1) {
    const auto set_of = graph.field(1, [&](Index point) { return first + sets.root(point); });
    for (Index ghost = graph.size(); ghost < graph.size_with_ghosts(); ++ghost) {
      if (sets.root(ghost) != ghost)
        links.push_back({first + sets.root(ghost), static_cast<Index>(set_of[ghost])});
    }
  }
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  const auto all_links = all_gather(graph.ranks(), links);

  std::vector<Index> linked;
  for (const auto& link : all_links.all()) linked.insert(linked.end(), link.begin(), link.end());
  std::ranges::sort(linked);
  const auto index_of = [&](Index set) {
    return std::ranges::lower_bound(linked, set) - linked.begin();
  };
  UnionFind across{std::ssize(linked)};
  for (const auto [one, other] : all_links.all()) across.join(index_of(one), index_of(other));

  std::vector<GroupPart> parts;
  std::vector<Index> keys(graph.size(), Groups::none);  // At first, the part of each root.
  for (Index point = 0; point < graph.size(); ++point) {
    if (!is_member(point)) continue;
    Index& part = keys[sets.root(point)];
    if (part == Groups::none) {
      const Index set = first + sets.root(point);
      part = std::ssize(parts);
      parts.push_back(
          {std::ranges::binary_search(linked, set) ? linked[across.root(index_of(set))] : set});
    }
    parts[part].add(cloud.copies()[point], cloud.points().rows[point]);
  }
  for (Index point = graph.size() - 1; point >= 0; --point) {
    if (const Index part = keys[sets.root(point)]; part != Groups::none)
      keys[point] = parts[part].key;
  }
  const auto unsent = static_cast<Index>(std::erase_if(parts, [&](const GroupPart& part) {
    return part.rows < min_size && !std::ranges::binary_search(linked, part.key);
  }));
  Groups groups = number_groups(graph.ranks(), parts, keys, min_size);
  groups.dropped += all_reduce<Sum>(graph.ranks(), unsent);
  return groups;
}

}  // namespace lodemill::detail
