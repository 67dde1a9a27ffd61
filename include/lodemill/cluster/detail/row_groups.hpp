#pragma once

#include "lodemill/cluster/options.hpp"
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// The groups of this rank's rows. A group is known by the global number of one of its rows, its
/// key, and is at home on the rank with that row. No rank learns of groups that it has no row of.
class RowGroups {
 public:
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  /// `keys` has each row's key, or `none`. Collective.
  RowGroups(const Communicator& ranks, Buffer<std::uint32_t> keys)
      : of_row{std::move(keys)}, ranks_{ranks} {
    const auto starts = all_starts(ranks, std::ssize(of_row));
    const Range own{starts[ranks.rank()], starts[ranks.rank() + 1]};
    Buffer<std::uint32_t> group_of_key(of_row.size());
    std::vector<std::uint32_t> foreign;
    for (Index row = 0; row < own.size(); ++row) {
      const std::uint32_t key = of_row[row];
      group_of_key[row] = static_cast<std::uint32_t>(at_home);
      at_home += Index{key == own.begin + row};
      if (!own.contains(key) && key != none && (foreign.empty() || foreign.back() != key))
        foreign.push_back(key);
    }
    sort_unique(foreign);
    sizes.resize(at_home + foreign.size());
    for (std::uint32_t& group : of_row) {
      if (group == none) continue;
      group = own.contains(group) ? group_of_key[group - own.begin]
                                  : static_cast<std::uint32_t>(at_home + index_in(foreign, group));
      ++sizes[group];
    }
    find_shared(foreign, starts, group_of_key);
    std::vector<std::uint32_t> totals(shared.size());
    for (std::size_t i = 0; i < shared.size(); ++i) totals[i] = sizes[shared[i]];
    combine(totals, 1, std::plus{});
    for (std::size_t i = 0; i < shared.size(); ++i) sizes[shared[i]] = totals[i];
  }

  /// Combines `each` values for every group of `shared` over all ranks that have it. Collective.
  template <class T, class Combine>
  void combine(std::vector<T>& values, Index each, Combine combined) const {
    if (ranks_.size() == 1) return;
    std::vector<std::span<const T>> outgoing;
    for (const Range some : foreign_runs_)
      outgoing.push_back(std::span{values}.subspan(some.begin * each, some.size() * each));
    RaggedArray<T> parts;
    all_to_all(ranks_, outgoing, parts);
    const auto place = [&](Index i) { return asked_[i / each] * each + i % each; };
    for (Index i = 0; i < std::ssize(parts.all()); ++i)
      values[place(i)] = combined(values[place(i)], parts.all()[i]);
    for (Index i = 0; i < std::ssize(parts.all()); ++i) parts.all()[i] = values[place(i)];
    RaggedArray<T> totals;
    all_to_all(ranks_, parts.views(), totals);
    std::ranges::copy_backward(totals.all(), values.end());
  }

  /// Labels the groups of at least `min_size` rows by falling size, and then by key. Collective.
  void label_by_size(Index min_size) {
    std::map<Index, Index, std::greater<>> large;
    std::array<Index, 64> small{};
    for (Index group = 0; group < at_home; ++group)
      ++(sizes[group] < small.size() ? small.at(sizes[group]) : large[sizes[group]]);
    for (Index size = 1; size < std::ssize(small); ++size) large[size] = small.at(size);
    std::vector<Index> own_sizes;
    for (const auto& [size, count] : large) own_sizes.push_back(size);
    const auto all_sizes = all_gather(ranks_, own_sizes);
    for (const Index size : all_sizes.all()) large.emplace(size, 0);

    std::vector<Index> before;
    for (const auto& [size, count] : large) before.push_back(count);
    auto totals = before;
    all_reduce<Sum>(ranks_, totals);
    exclusive_scan<Sum>(ranks_, before);
    // Each size's count becomes its next label.
    for (std::size_t i = 0; auto& [size, next] : large) {
      next = labelled + before[i];
      (size >= min_size ? labelled : dropped) += totals[i++];
      if (size < std::ssize(small)) small.at(size) = next;
    }
    labels.assign(sizes.size(), none);
    for (Index group = 0; group < at_home; ++group) {
      if (sizes[group] >= min_size)
        labels[group] = static_cast<std::uint32_t>(
            (sizes[group] < small.size() ? small.at(sizes[group]) : large[sizes[group]])++);
    }
    std::vector<std::uint32_t> known(shared.size());
    for (std::size_t i = 0; i < shared.size(); ++i) known[i] = labels[shared[i]];
    combine(known, 1, std::ranges::min);
    for (std::size_t i = 0; i < shared.size(); ++i) labels[shared[i]] = known[i];
  }

  /// The groups of rows that have `row_labels` from 0 to `count` already. Collective.
  static RowGroups of_labels(const Communicator& ranks, std::span<const Label> row_labels,
                             Index count) {
    const Index first = global_range(ranks, std::ssize(row_labels)).begin;
    std::vector<Index> first_rows(count, none);
    for (Index row = std::ssize(row_labels) - 1; row >= 0; --row) {
      if (row_labels[row] != noise) first_rows[row_labels[row]] = first + row;
    }
    all_reduce<Minimum>(ranks, first_rows);
    Buffer<std::uint32_t> keys(row_labels.size());
    for (std::size_t row = 0; row < keys.size(); ++row)
      keys[row] =
          row_labels[row] == noise ? none : static_cast<std::uint32_t>(first_rows[row_labels[row]]);
    RowGroups groups{ranks, std::move(keys)};
    groups.labelled = count;
    groups.labels.resize(groups.sizes.size());
    for (std::size_t row = 0; row < row_labels.size(); ++row) {
      if (row_labels[row] != noise)
        groups.labels[groups.of_row[row]] = static_cast<std::uint32_t>(row_labels[row]);
    }
    return groups;
  }

  [[nodiscard]] Label label_of_row(Index row) const {
    return of_row[row] == none || labels[of_row[row]] == none ? noise : Label{labels[of_row[row]]};
  }

  Buffer<std::uint32_t> of_row;       ///< Each row's group among this rank's, or `none`.
  Index at_home = 0;                  ///< The number of groups at home. They come first, by key.
  std::vector<std::uint32_t> sizes;   ///< Each group's number of rows on all ranks.
  std::vector<std::uint32_t> shared;  ///< The groups that other ranks have rows of, rising.
  std::vector<std::uint32_t> labels;  ///< Each group's label, or `none` if it is too small.
  Index labelled = 0;                 ///< The number of groups with a label, on all ranks.
  Index dropped = 0;                  ///< The number of groups that are too small for one.

 private:
  void find_shared(std::span<const std::uint32_t> foreign, std::span<const Index> starts,
                   std::span<const std::uint32_t> group_of_key) {
    std::vector<std::span<const std::uint32_t>> outgoing(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      outgoing[rank] = {std::ranges::lower_bound(foreign, starts[rank]),
                        std::ranges::lower_bound(foreign, starts[rank + 1])};
    RaggedArray<std::uint32_t> keys;
    all_to_all(ranks_, outgoing, keys);
    for (std::uint32_t& key : keys.all()) key = group_of_key[key - starts[ranks_.rank()]];
    shared.assign(keys.all().begin(), keys.all().end());
    sort_unique(shared);
    for (const std::uint32_t group : keys.all()) asked_.push_back(index_in(shared, group));
    for (const auto some : outgoing) {
      const Index first = foreign_runs_.empty() ? std::ssize(shared) : foreign_runs_.back().end;
      foreign_runs_.push_back({first, first + std::ssize(some)});
    }
    for (Index group = at_home; group < std::ssize(sizes); ++group)
      shared.push_back(static_cast<std::uint32_t>(group));
  }

  Communicator ranks_;
  // For each rank, the places in `shared` of the groups at home there.
  std::vector<Range> foreign_runs_;
  std::vector<Index> asked_;  // The place in `shared` of each group that another rank has named.
};

}  // namespace lodemill::detail
