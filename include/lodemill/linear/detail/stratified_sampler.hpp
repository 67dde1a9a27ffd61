#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/io/detail/row_source.hpp"

namespace lodemill::detail {

/// Draws stratified samples of about `size` rows, without replacement. A sample depends only on the
/// seed, its number and the rows' classes.
///
/// Classes are sampled in proportion, but a rare one gets at least a quarter of an equal share, and
/// a lower importance weight. So no sample lacks a class, and the objective is unbiased.
class StratifiedSampler {
 public:
  StratifiedSampler(const Catalog& catalog, std::span<const Index> counts, Index size,
                    std::uint64_t seed)
      : classes_{catalog.classes},
        counts_{counts},
        seed_{seed},
        total_{std::reduce(counts.begin(), counts.end())},
        lists_(counts.size()) {
    const double fraction = static_cast<double>(size) / static_cast<double>(total_);
    for (const Index count : counts) {
      const Index fair = std::llround(fraction * static_cast<double>(count));
      quotas_.push_back(std::min(count, std::max(fair, ceil_div(size, 4 * std::ssize(counts)))));
    }
    size_ = std::reduce(quotas_.begin(), quotas_.end());
    std::vector<char> listed(counts.size());
    for (Index i = 0; i < std::ssize(counts); ++i) listed[i] = static_cast<char>(is_listed(i));
    for (Index row = 0; row < std::ssize(classes_); ++row) {
      if (classes_[row] != Catalog::dropped && listed[classes_[row]] != 0)
        lists_[classes_[row]].push_back(row);
    }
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

  /// The rows of a sample, in ascending order.
  std::vector<Index> operator()(Index sample) const {
    Random random{seed_, sample};
    std::vector<Index> rows;
    rows.reserve(size_);
    for (Index i = 0; i < std::ssize(counts_); ++i) {
      const auto own = takes_many(i) ? select(i, random) : pick(i, random);
      rows.insert(rows.end(), own.begin(), own.end());
    }
    std::ranges::sort(rows);
    return rows;
  }

 private:
  [[nodiscard]] bool takes_many(Index i) const { return counts_[i] <= 4 * quotas_[i]; }

  /// A common class needs no list of its rows, since rejection sampling finds them.
  [[nodiscard]] bool is_listed(Index i) const {
    return takes_many(i) || 16 * counts_[i] < std::ssize(classes_);
  }

  /// Selection sampling in one pass (Knuth's algorithm S).
  std::vector<Index> select(Index i, Random& random) const {
    std::vector<Index> rows;
    for (Index place = 0; place < counts_[i]; ++place) {
      if (random.below(counts_[i] - place) < quotas_[i] - std::ssize(rows))
        rows.push_back(lists_[i][place]);
    }
    return rows;
  }

  /// Samples with replacement, and redraws the duplicates.
  std::vector<Index> pick(Index i, Random& random) const {
    std::vector<Index> rows;
    for (Index sorted = 0; sorted < quotas_[i]; sorted = std::ssize(rows)) {
      while (std::ssize(rows) < quotas_[i]) {
        const Index row = lists_[i].empty() ? random.below(std::ssize(classes_))
                                            : lists_[i][random.below(counts_[i])];
        if (classes_[row] == i) rows.push_back(row);
      }
      std::sort(rows.begin() + sorted, rows.end());
      std::ranges::inplace_merge(rows, rows.begin() + sorted);
      rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    }
    return rows;
  }

  std::span<const std::uint16_t> classes_;
  std::span<const Index> counts_;
  std::uint64_t seed_;
  Index total_;
  Index size_ = 0;
  std::vector<Index> quotas_;
  std::vector<std::vector<Index>> lists_;
};

}  // namespace lodemill::detail
