#pragma once

#include "lodemill/data/schema.hpp"
#include "lodemill/parallel/detail/homes.hpp"

namespace lodemill::detail {

/// What the linear methods know of a row without its features.
struct RowTag {
  Index number;
  float weight;
  std::uint16_t index;  ///< The index of its class, or `Catalog::dropped`.
};

/// The schema, and the class and weight of each row. The ranks divide the rows.
struct Catalog {
  static constexpr std::uint16_t dropped = 0xffff;

  Schema schema;
  std::vector<std::string> notes = {};
  std::vector<std::string> warnings = {};
  std::string label_error = {};  ///< See `Dataset::label_error`.
  Homes rows = {};
  /// The class index of each of this rank's rows, or `dropped`.
  Buffer<std::uint16_t> classes = {};
  bool weighted = false;
  Buffer<float> weights = {};      ///< Those of this rank's rows, if `weighted`.
  std::vector<Index> counts = {};  ///< The rows of each class on all ranks.

  /// Takes the classes of this rank's share of the `homes`. Collective.
  void set_rows(Homes homes, Buffer<std::uint16_t> own_classes) {
    rows = std::move(homes);
    classes = std::move(own_classes);
    counts.assign(schema.classes.size(), 0);
    for (const std::uint16_t index : classes) {
      if (index != dropped) ++counts[index];
    }
    all_reduce<Sum>(rows.ranks(), counts);
  }

  /// The number of rows on all ranks that are not dropped.
  [[nodiscard]] Index kept() const { return std::reduce(counts.begin(), counts.end()); }

  /// The tag of one of this rank's rows.
  [[nodiscard]] RowTag tag(Index row) const {
    const Index own = row - rows.own().begin;
    return {row, weighted ? weights[own] : 1, classes[own]};
  }

  /// How each of some subsets of the rows is divided among the ranks. `sizes` has the number of
  /// this rank's rows in each subset. Collective.
  [[nodiscard]] std::vector<Homes> homes_of(std::span<const Index> sizes) const {
    const auto all = all_gather(rows.ranks(), sizes);
    std::vector<Homes> homes;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      std::vector<Index> starts = {0};
      // If the rows are replicated, each rank takes the others to hold none.
      for (int rank = 0; rank < all.count(); ++rank)
        starts.push_back(starts.back() + (rows.of(rank).empty() ? 0 : all[rank][i]));
      homes.emplace_back(rows.ranks(), std::move(starts));
    }
    return homes;
  }

  /// The classes of any rows. Collective.
  [[nodiscard]] std::vector<std::uint16_t> classes_of(std::span<const Index> numbers) const {
    return ask_homes(
        rows.ranks(), numbers, [this](Index row) { return rows.home_of(row); },
        [own = classes.data(), first = rows.own().begin](Index row) { return own[row - first]; });
  }
};

/// Finds the rows that are not dropped, by their ordinals among those.
class KeptRows {
 public:
  /// Collective.
  explicit KeptRows(const Catalog& catalog)
      : first_row_{catalog.rows.own().begin}, all_kept_{catalog.kept() == catalog.rows.total()} {
    for (Index row = 0; !all_kept_ && row < std::ssize(catalog.classes); ++row) {
      if (catalog.classes[row] == Catalog::dropped) gaps_.push_back(row - std::ssize(gaps_));
    }
    homes_ = catalog.homes_of(std::array{std::ssize(catalog.classes) - std::ssize(gaps_)}).front();
  }

  /// The row number of each ordinal. Collective.
  [[nodiscard]] std::vector<Index> at(std::vector<Index> ordinals) const {
    if (all_kept_) return ordinals;
    return ask_homes(
        homes_.ranks(), ordinals, [this](Index ordinal) { return homes_.home_of(ordinal); },
        [this](Index ordinal) {
          const Index own = ordinal - homes_.own().begin;
          return first_row_ + own + (std::ranges::upper_bound(gaps_, own) - gaps_.begin());
        });
  }

 private:
  Index first_row_;
  bool all_kept_;
  std::vector<Index> gaps_;  // For each dropped row of this rank, the rank's kept rows before it.
  Homes homes_;
};

}  // namespace lodemill::detail
