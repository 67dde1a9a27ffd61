#pragma once

#include "lodemill/cluster/detail/hill.hpp"
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/parallel/detail/homes.hpp"

namespace lodemill::detail {

/// The hills and valleys of all ranks. A hill is known by a key, the number of the mode of one of
/// its basins, and is at home with that point. A valley is at home with one of its two hills.
///
/// Keys depend on the layout, so no choice and no order of a sum may depend on them.
class HillGraph {
 public:
  /// The whole graph, with its hills numbered by falling size.
  struct Gathered {
    std::vector<Hill> hills;
    std::vector<Valley> valleys;
    std::vector<Index> hill_of_basin;
  };

  /// Each basin is a hill. `basins` has the rising keys of those that this rank knows of, and
  /// `hills` one hill for each of them that is at home here.
  HillGraph(Homes homes, std::vector<Index> basins, std::vector<Hill> hills,
            std::vector<Valley> valleys)
      : homes_{std::move(homes)},
        hills_{std::move(hills)},
        valleys_{std::move(valleys)},
        hill_of_basin_{std::move(basins)} {
    std::ranges::copy_if(hill_of_basin_, std::back_inserter(keys_),
                         [&](Index key) { return homes_.own().contains(key); });
  }

  /// The hill with which a valley is at home. Either is as likely, so that no rank gets them all.
  static Index home_key(Index first, Index second) {
    return (first + second) % 2 == 0 ? first : second;
  }

  /// Merges hills across valleys below the `significance`, in rounds, until at most `enough` are
  /// left, or nearly all of them are clusters. Collective.
  void coarsen(const ValleyTest& test, double significance, Index enough) {
    for (Index count = total(); count > enough;) {
      contract(absorb_lower_hills(test, weakest_valleys(test, significance)));
      const Index before = std::exchange(count, total());
      if (50 * (before - count) < before) break;
    }
  }

  /// Collective.
  [[nodiscard]] Gathered gather() const {
    const auto keys = all_gather(homes_.ranks(), keys_);
    const auto hills = all_gather(homes_.ranks(), hills_).take();
    std::vector<Index> order(hills.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index i) {
      return std::pair{-hills[i].rows, hills[i].first_row};
    });
    Gathered all;
    std::vector<Index> numbers(hills.size());
    for (const Index i : order) {
      numbers[i] = std::ssize(all.hills);
      all.hills.push_back(hills[i]);
    }
    const auto number_of = [&](Index key) { return numbers[index_in(keys.all(), key)]; };
    for (const auto& [first, second, border] : all_gather(homes_.ranks(), valleys_).take())
      all.valleys.push_back(valley_between(number_of(first), number_of(second), border));
    std::ranges::transform(hill_of_basin_, std::back_inserter(all.hill_of_basin), number_of);
    return all;
  }

 private:
  /// A valley, as seen from the hill `key`.
  struct Exit {
    Index key = 0;
    Index to = 0;
    double significance = HUGE_VAL;
    Index first_row_beyond = 0;
    bool uphill = false;
    Border border = {};

    void keep_weaker(const Exit& other) {
      if (std::tie(other.significance, other.first_row_beyond) <
          std::tie(significance, first_row_beyond))
        *this = other;
    }
  };

  static Valley valley_between(Index one, Index other, const Border& border) {
    return {std::min(one, other), std::max(one, other), border};
  }

  [[nodiscard]] Index total() const { return all_reduce<Sum>(homes_.ranks(), std::ssize(hills_)); }

  /// The rising keys of the hills on both sides of this rank's valleys.
  [[nodiscard]] std::vector<Index> sides() const {
    std::vector<Index> keys;
    for (const Valley& valley : valleys_) keys.insert(keys.end(), {valley.first, valley.second});
    sort_unique(keys);
    return keys;
  }

  /// The weakest valley below the `significance` around each hill at home. Collective.
  [[nodiscard]] std::vector<Exit> weakest_valleys(const ValleyTest& test,
                                                  double significance) const {
    const auto keys = sides();
    const auto hills = homes_.ask(keys, [&](Index key) { return hills_[index_in(keys_, key)]; });
    const auto height = [&](Index i) {
      return std::pair{test.lower_bound(hills[i].peaks[0]), hills[i].first_row};
    };
    std::vector<Exit> exits(keys.size());
    for (const auto& [first, second, border] : valleys_) {
      const Index a = index_in(keys, first);
      const Index b = index_in(keys, second);
      const double value = test.significance(hills[a], hills[b], border);
      if (value >= significance) continue;
      exits[a].keep_weaker(
          {first, second, value, hills[b].first_row, height(a) < height(b), border});
      exits[b].keep_weaker(
          {second, first, value, hills[a].first_row, height(b) < height(a), border});
    }
    std::erase_if(exits, [](const Exit& exit) { return exit.significance == HUGE_VAL; });
    std::vector<Exit> weakest(keys_.size());
    for (const Exit& exit : homes_.send(std::move(exits), &Exit::key))
      weakest[index_in(keys_, exit.key)].keep_weaker(exit);
    return weakest;
  }

  /// Merges each hill into the higher one beyond its weakest valley, unless that is about to join
  /// another, or earlier merges have made the valley more significant: two peaks must not meet
  /// through a low hill between them. Returns the key that each hill at home now has. Collective.
  std::vector<Index> absorb_lower_hills(const ValleyTest& test, std::span<const Exit> weakest) {
    struct Offer {
      Exit exit;
      Hill hill;
    };
    std::vector<Offer> offers;
    for (std::size_t i = 0; i < hills_.size(); ++i) {
      if (weakest[i].uphill) offers.push_back({weakest[i], hills_[i]});
    }
    offers = homes_.send(std::move(offers), [](const Offer& offer) { return offer.exit.to; });
    std::ranges::sort(offers, {}, [](const Offer& offer) {
      return std::pair{offer.exit.significance, offer.hill.first_row};
    });
    std::vector<Exit> taken;
    for (const auto& [exit, hill] : offers) {
      const Index higher = index_in(keys_, exit.to);
      if (weakest[higher].uphill ||
          test.significance(hills_[higher], hill, exit.border) > exit.significance)
        continue;
      test.absorb(hills_[higher], hill);
      taken.push_back(exit);
    }
    auto new_keys = keys_;
    for (const Exit& exit : homes_.send(std::move(taken), &Exit::key))
      new_keys[index_in(keys_, exit.key)] = exit.to;
    return new_keys;
  }

  /// Drops the hills whose key has changed, and sums the valleys that now coincide. Collective.
  void contract(std::span<const Index> new_keys) {
    const auto new_key = [&](Index key) { return new_keys[index_in(keys_, key)]; };
    hill_of_basin_ = homes_.ask(hill_of_basin_, new_key);
    const auto before = sides();
    const auto after = homes_.ask(before, new_key);
    for (Valley& valley : valleys_) {
      valley = valley_between(after[index_in(before, valley.first)],
                              after[index_in(before, valley.second)], valley.border);
    }
    std::erase_if(valleys_, [](const Valley& valley) { return valley.first == valley.second; });
    valleys_ = homes_.send(std::move(valleys_), [](const Valley& valley) {
      return home_key(valley.first, valley.second);
    });
    std::sort(valleys_.begin(), valleys_.end());
    combine_runs(
        valleys_,
        [](const Valley& valley) {
          return std::pair{valley.first, valley.second};
        },
        [](Valley& sum, const Valley& next) { sum.border.add(next.border); });

    std::size_t kept = 0;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (new_keys[i] != keys_[i]) continue;
      keys_[kept] = keys_[i];
      hills_[kept++] = hills_[i];
    }
    keys_.resize(kept);
    hills_.resize(kept);
  }

  Homes homes_;
  std::vector<Index> keys_;  // The keys of `hills_`, in ascending order.
  std::vector<Hill> hills_;
  std::vector<Valley> valleys_;
  std::vector<Index> hill_of_basin_;
};

}  // namespace lodemill::detail
