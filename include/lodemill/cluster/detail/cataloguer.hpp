#pragma once

#include "lodemill/cluster/detail/group_shapes.hpp"
#include "lodemill/cluster/detail/row_groups.hpp"
#include "lodemill/core/detail/radix_sort.hpp"

namespace lodemill::detail {

/// Builds the catalogue of some labelled groups from the caller's rows.
class Cataloguer {
 public:
  Cataloguer(const Context& context, const RowGroups& groups, GroupShape shape, Index width)
      : context_{context},
        groups_{groups},
        shape_{std::move(shape)},
        width_{width},
        starts_(groups.sizes.size() + 1),
        rows_(groups.of_row.size()) {
    for (const std::uint32_t group : groups.of_row) {
      if (group != RowGroups::none) ++starts_[group + 1];
    }
    std::exclusive_scan(starts_.begin() + 1, starts_.end(), starts_.begin() + 1, 0U);
    for (std::uint32_t row = 0; row < groups.of_row.size(); ++row) {
      if (groups.of_row[row] != RowGroups::none) rows_[starts_[groups.of_row[row] + 1]++] = row;
    }
  }

  /// With `divided`, a rank gets only the groups that are at home on it. Collective.
  Catalogue build(bool divided) && {
    divided = divided && context_.size() > 1;
    if (context_.size() > 1) order_own_labels();
    const Index count = divided ? std::ssize(own_labels_) : groups_.labelled;
    catalogue_ = {std::vector<Index>(count),
                  std::vector<double>(count),
                  {count, width_},
                  std::vector<double>(count),
                  {count, width_}};
    catalogue_.divided = divided;
    parallel_ranges(context_.threads(), groups_.at_home, 2048, [&](Range some) {
      GroupShape shape = shape_;
      for (Index group = some.begin; group < some.end; ++group) {
        if (groups_.labels[group] != RowGroups::none &&
            rows_of(group).size() == groups_.sizes[group])
          shape.measure(rows_of(group), catalogue_, row_of(group));
      }
    });
    measure_shared();
    rows_ = {};
    if (divided) catalogue_.labels.assign(own_labels_.begin(), own_labels_.end());
    if (!divided && context_.size() > 1) replicate();
    return std::move(catalogue_);
  }

 private:
  [[nodiscard]] std::span<const std::uint32_t> rows_of(Index group) const {
    return {rows_.data() + starts_[group], rows_.data() + starts_[group + 1]};
  }

  [[nodiscard]] Index row_of(Index group) const {
    const std::uint32_t label = groups_.labels[group];
    return catalogue_.divided ? index_in(own_labels_, label) : Index{label};
  }

  void order_own_labels() {
    own_labels_.assign(groups_.labels.begin(), groups_.labels.begin() + groups_.at_home);
    std::erase(own_labels_, RowGroups::none);
    radix_sort(own_labels_);
  }

  static void radix_sort(std::vector<std::uint32_t>& values) {
    std::vector<Keyed> keyed(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      keyed[i] = {static_cast<double>(values[i]), values[i]};
    RadixSorter{1}.sort(keyed);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = keyed[i].record;
  }

  /// Measures the groups that lie on several ranks, which combine their results after each step of
  /// `GroupShape`. Collective.
  void measure_shared() {
    const Index each = shape_.results();
    std::vector<std::uint64_t> occupancies(groups_.shared.size() * width_);
    std::vector<double> bounds(groups_.shared.size() * each);
    std::vector<Index> sums(bounds.size());
    const auto for_each_part = [&](auto step) {
      for (Index i = 0; i < std::ssize(groups_.shared); ++i) {
        if (groups_.labels[groups_.shared[i]] == RowGroups::none) continue;
        shape_.load(rows_of(groups_.shared[i]));
        shape_.unwrap(&occupancies[i * width_]);
        step(i, groups_.shared[i]);
      }
    };
    for_each_part([&](Index i, Index /*group*/) { shape_.occupy(&occupancies[i * width_]); });
    groups_.combine(occupancies, width_, std::bit_or{});
    for_each_part([&](Index i, Index /*group*/) { shape_.bound(&bounds[i * each]); });
    groups_.combine(bounds, each, std::ranges::max);
    for_each_part([&](Index i, Index group) {
      shape_.add_moments(&bounds[i * each], groups_.sizes[group], &sums[i * each]);
    });
    groups_.combine(sums, each, std::plus{});
    for (Index i = 0; i < std::ssize(groups_.shared) && groups_.shared[i] < groups_.at_home; ++i) {
      const Index group = groups_.shared[i];
      if (groups_.labels[group] != RowGroups::none)
        shape_.write(&bounds[i * each], &sums[i * each], groups_.sizes[group], catalogue_,
                     row_of(group));
    }
  }

  /// Sends this rank's rows of the catalogue to all others, a bounded number at a time. Collective.
  void replicate() {
    constexpr Index round = 1 << 14;
    const Index most = all_reduce<Maximum>(context_.ranks(), std::ssize(own_labels_));
    std::vector<double> own;
    for (Index first = 0; first < most; first += round) {
      own.clear();
      for (Index i = first; i < std::min(first + round, std::ssize(own_labels_)); ++i) {
        const Index row = own_labels_[i];
        own.insert(own.end(), {static_cast<double>(row), static_cast<double>(catalogue_.sizes[row]),
                               catalogue_.masses[row], catalogue_.radii[row]});
        for (Index j = 0; j < width_; ++j)
          own.insert(own.end(), {catalogue_.centres(row, j), catalogue_.extents(row, j)});
      }
      const auto all = all_gather(context_.ranks(), own);
      for (auto next = all.all().begin(); next != all.all().end();) {
        const auto row = static_cast<Index>(*next++);
        catalogue_.sizes[row] = static_cast<Index>(*next++);
        catalogue_.masses[row] = *next++;
        catalogue_.radii[row] = *next++;
        for (Index j = 0; j < width_; ++j) {
          catalogue_.centres.row(row)[j] = *next++;
          catalogue_.extents.row(row)[j] = *next++;
        }
      }
    }
  }

  const Context& context_;
  const RowGroups& groups_;
  GroupShape shape_;
  Index width_;
  std::vector<std::uint32_t> starts_;  // Each group's first place in `rows_`, and then the end.
  Buffer<std::uint32_t> rows_;
  std::vector<std::uint32_t> own_labels_;  // The labels of the groups at home, ascending.
  Catalogue catalogue_;
};

}  // namespace lodemill::detail
