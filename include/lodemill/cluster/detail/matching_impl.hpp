#pragma once

#include "lodemill/cluster/matching.hpp"
#include "lodemill/core/random.hpp"

namespace lodemill {

namespace detail {

/// Sends each record to the rank that its first number hashes to, and returns those that arrive,
/// sorted. Collective.
template <std::size_t Size>
Buffer<std::array<Index, Size>> exchange_by_hash(
    const Communicator& ranks, const std::vector<std::array<Index, Size>>& records) {
  std::vector<std::vector<std::array<Index, Size>>> outgoing(ranks.size());
  for (const auto& record : records)
    outgoing[Random{0, record[0]}.below(ranks.size())].push_back(record);
  RaggedArray<std::array<Index, Size>> incoming;
  all_to_all(ranks, outgoing, incoming);
  std::ranges::sort(incoming.all());
  return std::move(incoming).take();
}

/// The identifier and the label of each group member whose identifier hashes to this rank.
/// Collective.
inline Buffer<std::array<Index, 2>> members_of(const Communicator& ranks, const Membership& step) {
  if (step.identifiers.size() != step.labels.size())
    fail("there are ", step.identifiers.size(), " identifiers, but ", step.labels.size(),
         " labels");
  std::vector<std::array<Index, 2>> own;
  for (std::size_t i = 0; i < step.labels.size(); ++i) {
    if (step.labels[i] >= 0) own.push_back({step.identifiers[i], step.labels[i]});
  }
  auto members = exchange_by_hash(ranks, own);
  const auto duplicate =
      std::ranges::adjacent_find(members, {}, [](const auto& member) { return member[0]; });
  if (duplicate != members.end()) fail("two particles have the identifier ", duplicate->front());
  return members;
}

/// Records of a later group, an earlier one or -1, and a number of particles that both have. A pair
/// may recur. Collective.
inline Buffer<std::array<Index, 3>> count_common(const Communicator& ranks,
                                                 const Membership& before, const Membership& now) {
  const auto earlier = members_of(ranks, before);
  auto pairs = members_of(ranks, now);
  auto next = earlier.begin();
  for (auto& pair : pairs) {
    while (next != earlier.end() && next->front() < pair[0]) ++next;
    pair = {pair[1], next != earlier.end() && next->front() == pair[0] ? next->back() : -1};
  }
  std::ranges::sort(pairs);
  std::vector<std::array<Index, 3>> counts;
  for (const auto [group, progenitor] : pairs) {
    if (counts.empty() || counts.back()[0] != group || counts.back()[1] != progenitor)
      counts.push_back({group, progenitor, 0});
    ++counts.back()[2];
  }
  return exchange_by_hash(ranks, counts);
}

inline std::vector<Progenitor> main_progenitors(std::span<const std::array<Index, 3>> counts) {
  std::vector<Progenitor> found;
  for (auto next = counts.begin(); next != counts.end();) {
    Progenitor& own = found.emplace_back(Progenitor{next->front()});
    Index size = 0;
    for (Index common = 0, last = -1; next != counts.end() && next->front() == own.group; ++next) {
      const auto [group, progenitor, count] = *next;
      size += count;
      common = count + (std::exchange(last, progenitor) == progenitor ? common : 0);
      if (progenitor >= 0 && common > own.common) own = {group, progenitor, common};
    }
    own.share = static_cast<double>(own.common) / static_cast<double>(size);
  }
  return found;
}

}  // namespace detail

LODEMILL_API std::vector<Progenitor> match_groups(const Context& context, const Membership& before,
                                                  const Membership& now) {
  return context.collectively([&] {
    const auto found = detail::main_progenitors(detail::count_common(context.ranks(), before, now));
    auto groups = now.labels;
    std::ranges::sort(groups);
    std::vector<std::array<Index, 2>> requests;
    for (const Label group : groups) {
      if (group >= 0 && (requests.empty() || requests.back()[0] != group))
        requests.push_back({group, context.rank()});
    }
    std::vector<std::vector<Progenitor>> outgoing(context.size());
    for (const auto [group, rank] : detail::exchange_by_hash(context.ranks(), requests))
      outgoing[rank].push_back(*std::ranges::lower_bound(found, group, {}, &Progenitor::group));
    RaggedArray<Progenitor> incoming;
    all_to_all(context.ranks(), outgoing, incoming);
    std::ranges::sort(incoming.all(), {}, &Progenitor::group);
    return std::vector(incoming.all().begin(), incoming.all().end());
  });
}

}  // namespace lodemill
