#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/io/detail/catalog.hpp"

namespace lodemill::detail {

/// Draws stratified samples of about `size` rows, without replacement. A sample depends only on the
/// seed, its number and the rows' classes.
///
/// Classes are sampled in proportion, but a rare one gets at least a quarter of an equal share, and
/// a lower importance weight. So no sample lacks a class, and the objective is unbiased.
class StratifiedSampler {
 public:
  /// Collective.
  StratifiedSampler(const Catalog& catalog, Index size, std::uint64_t seed)
      : catalog_{catalog},
        counts_{catalog.counts},
        seed_{seed},
        total_{catalog.kept()},
        lists_(counts_.size()) {
    const double fraction = static_cast<double>(size) / static_cast<double>(total_);
    for (const Index count : counts_) {
      const Index fair = std::llround(fraction * static_cast<double>(count));
      quotas_.push_back(std::min(count, std::max(fair, ceil_div(size, 4 * classes()))));
    }
    size_ = std::reduce(quotas_.begin(), quotas_.end());
    list_rows();
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool takes_all() const { return size_ == total_; }

  /// The importance weight of a drawn row of each class. The mean over a sample is 1.
  [[nodiscard]] std::vector<double> importance_weights() const {
    std::vector<double> weights(counts_.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (quotas_[i] == 0) continue;
      weights[i] = static_cast<double>(counts_[i]) / static_cast<double>(total_) /
                   (static_cast<double>(quotas_[i]) / static_cast<double>(size_));
    }
    return weights;
  }

  /// The rows of each of the `samples`, in ascending order. Each rank may ask for others.
  /// Collective.
  [[nodiscard]] std::vector<std::vector<Index>> draw(Range samples, int threads) const {
    std::vector<Draw> draws;
    for (Index sample = samples.begin; sample < samples.end; ++sample)
      draws.push_back({Random{seed_, sample}});
    for (Index i = 0; i < classes(); ++i) {
      if (!is_listed(i)) {
        reject(i, draws, threads);
        continue;
      }
      for (Draw& own : draws) {
        for (const Index ordinal : takes_many(i) ? select(i, own.random) : pick(i, own.random))
          own.keys.push_back(ordinal << 16 | i);
      }
    }
    std::vector<Index> keys;
    for (const Draw& own : draws) keys.insert(keys.end(), own.keys.begin(), own.keys.end());
    const auto listed = listed_rows(keys);
    std::vector<std::vector<Index>> all;
    auto next = listed.begin();
    for (Draw& own : draws) {
      const auto first = std::exchange(next, next + std::ssize(own.keys));
      own.rows.insert(own.rows.end(), first, next);
      all.push_back(std::move(own.rows));
    }
    parallel_for(threads, samples.size(),
                 [&](Index i, int /*thread*/) { std::ranges::sort(all[i]); });
    return all;
  }

 private:
  /// A sample in the making.
  struct Draw {
    Random random;
    std::vector<Index> rows = {};
    /// For the listed classes: a row's ordinal in its class, with the class in the low 16 bits.
    std::vector<Index> keys = {};
    std::vector<Index> found = {};  ///< The rows of the class that is being drawn.
  };

  [[nodiscard]] Index classes() const { return std::ssize(counts_); }
  [[nodiscard]] bool takes_many(Index i) const { return counts_[i] <= 4 * quotas_[i]; }

  /// A common class needs no list of its rows, since rejection sampling finds them.
  [[nodiscard]] bool is_listed(Index i) const {
    return takes_many(i) || 16 * counts_[i] < catalog_.rows.total();
  }

  /// Collective.
  void list_rows() {
    std::vector<char> listed(classes());
    for (Index i = 0; i < classes(); ++i) listed[i] = static_cast<char>(is_listed(i));
    const Range own = catalog_.rows.own();
    const bool any = std::ranges::count(listed, 1) > 0;
    for (Index row = 0; any && row < own.size(); ++row) {
      const std::uint16_t index = catalog_.classes[row];
      if (index != Catalog::dropped && listed[index] != 0) lists_[index].push_back(own.begin + row);
    }
    std::vector<Index> sizes;
    for (const auto& list : lists_) sizes.push_back(std::ssize(list));
    homes_ = catalog_.homes_of(sizes);
  }

  /// The rows that some `Draw::keys` stand for. Collective.
  [[nodiscard]] std::vector<Index> listed_rows(std::span<const Index> keys) const {
    return ask_homes(
        catalog_.rows.ranks(), keys,
        [this](Index key) { return homes_[key & 0xffff].home_of(key >> 16); },
        [this](Index key) {
          return lists_[key & 0xffff][(key >> 16) - homes_[key & 0xffff].own().begin];
        });
  }

  /// Ordinals within a class, by selection sampling in one pass (Knuth's algorithm S).
  std::vector<Index> select(Index i, Random& random) const {
    std::vector<Index> rows;
    for (Index place = 0; place < counts_[i]; ++place) {
      if (random.below(counts_[i] - place) < quotas_[i] - std::ssize(rows)) rows.push_back(place);
    }
    return rows;
  }

  /// Adds the values of `next()` to the sorted `found` until it has `quota` different ones, or
  /// `next()` has none.
  template <class Next>
  static void fill(std::vector<Index>& found, Index quota, Next next) {
    for (bool more = true; more && std::ssize(found) < quota;) {
      const Index sorted = std::ssize(found);
      while (more && std::ssize(found) < quota) {
        const std::optional<Index> value = next();
        more = value.has_value();
        if (more) found.push_back(value.value_or(0));
      }
      std::sort(found.begin() + sorted, found.end());
      std::ranges::inplace_merge(found, found.begin() + sorted);
      found.erase(std::unique(found.begin(), found.end()), found.end());
    }
  }

  /// Ordinals within a class, drawn with replacement, and again for the duplicates.
  std::vector<Index> pick(Index i, Random& random) const {
    std::vector<Index> ordinals;
    fill(ordinals, quotas_[i], [&] { return std::optional{random.below(counts_[i])}; });
    return ordinals;
  }

  /// Draws from all rows, and keeps those of class `i`. The classes of the next draws are fetched
  /// ahead, from a copy of the generator. Collective.
  void reject(Index i, std::span<Draw> draws, int threads) const {
    const Index total = catalog_.rows.total();
    const auto lacking = [&](const Draw& own) { return quotas_[i] - std::ssize(own.found); };
    while (any_of(catalog_.rows.ranks(), std::ranges::any_of(draws, lacking))) {
      std::vector<Index> candidates;
      std::vector<Index> starts = {0};
      for (const Draw& own : draws) {
        Random ahead = own.random;
        const Index count =
            lacking(own) == 0 ? 0
                              : std::lround(1.1 * static_cast<double>((lacking(own) + 8) * total) /
                                            static_cast<double>(counts_[i]));
        for (Index j = 0; j < count; ++j) candidates.push_back(ahead.below(total));
        starts.push_back(std::ssize(candidates));
      }
      const auto indices = catalog_.classes_of(candidates);
      parallel_for(threads, std::ssize(draws), [&](Index number, int /*thread*/) {
        Random random = draws[number].random;
        Index next = starts[number];
        fill(draws[number].found, quotas_[i], [&]() -> std::optional<Index> {
          while (next < starts[number + 1]) {
            const Index row = random.below(total);
            if (indices[next++] == i) return row;
          }
          return {};
        });
        draws[number].random = random;
      });
    }
    for (Draw& own : draws) {
      own.rows.insert(own.rows.end(), own.found.begin(), own.found.end());
      own.found.clear();
    }
  }

  const Catalog& catalog_;
  std::span<const Index> counts_;
  std::uint64_t seed_;
  Index total_;
  Index size_ = 0;
  std::vector<Index> quotas_;
  std::vector<std::vector<Index>> lists_;  // This rank's rows of each listed class.
  std::vector<Homes> homes_;               // The ranks of each listed class's ordinals.
};

}  // namespace lodemill::detail
