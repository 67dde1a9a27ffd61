#pragma once

#include "lodemill/core/detail/radix_sort.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/tree/detail/bin_column.hpp"

namespace lodemill::detail {

/// Up to `most` edges that divide the `sorted` non-zeros and a number of `zeros` into bins of about
/// equal counts. A value that is frequent enough to fill a bin gets its own.
inline std::vector<double> quantile_edges(std::span<const Keyed> sorted, double zeros, Index most) {
  std::vector<std::pair<double, double>> values;  // Each with its count.
  for (const Keyed item : sorted) {
    if (item.value > 0 && zeros > 0) values.emplace_back(0, std::exchange(zeros, 0));
    if (values.empty() || values.back().first != item.value)
      values.emplace_back(double{item.value}, 0);
    ++values.back().second;
  }
  if (zeros > 0) values.emplace_back(0, zeros);
  const double heavy =
      std::max(2.0, static_cast<double>(sorted.size()) / static_cast<double>(most + 1));
  double light_rows = 0;
  Index reserved = 0;  // The edges that the heavy values ahead may need.
  for (const auto& [value, count] : values) {
    light_rows += count < heavy ? count : 0;
    reserved += Index{count >= heavy};
  }
  std::vector<double> edges;
  double gathered = 0;
  for (Index i = 0; i + 1 < std::ssize(values) && std::ssize(edges) < most; ++i) {
    const auto [low, count] = values[i];
    const auto [high, next_count] = values[i + 1];
    gathered += count < heavy ? count : 0;
    reserved -= Index{count >= heavy};
    const Index left = most - std::ssize(edges);
    const bool full = gathered * static_cast<double>(left - reserved + 1) >= light_rows;
    const bool parts_heavy = count >= heavy || (next_count >= heavy && left > reserved + 1);
    if (!full && !parts_heavy && left < std::ssize(values) - 1 - i) continue;
    const double middle = std::midpoint(low, high);
    edges.push_back(middle < high ? middle : low);
    light_rows -= std::exchange(gathered, 0);
  }
  return edges;
}

/// Chooses the bins of all features, from rows that the seed and their global numbers pick.
class BinChooser {
 public:
  /// Throws if a value is unusable. Collective.
  BinChooser(const Context& context, const Dataset& data)
      : context_{context},
        data_{data},
        width_{data.schema.width},
        rows_{all_reduce<Sum>(context.ranks(), data.rows())} {
    for (Index feature = 0; feature < std::ssize(data.schema.columns); ++feature)
      category_starts_.push_back(category_starts_.back() +
                                 std::ssize(data.schema.columns[feature].categories));
    count();
  }

  /// The rows in which a feature is not 0, over all ranks.
  [[nodiscard]] Index nonzeros(Index feature) const { return counts_[feature]; }

  /// A constant feature gets no column. Collective.
  [[nodiscard]] std::vector<BinColumn> columns(std::uint64_t seed) const {
    const auto edges = all_gather(context_.ranks(), own_edges(seed));
    auto next = edges.views();
    std::vector<BinColumn> all;
    for (Index feature = 0; feature < width_; ++feature) {
      if (data_.schema.categorical(feature)) add_categories(feature, all);
      if (!is_numeric(feature)) continue;
      auto& rest = next[owner_of(feature)];
      const auto own = rest.subspan(1, static_cast<Index>(rest[0]));
      rest = rest.subspan(1 + own.size());
      if (!own.empty() || Range{1, rows_}.contains(missing(feature)))
        all.emplace_back(feature, false, std::vector(own.begin(), own.end()));
    }
    return all;
  }

 private:
  static constexpr Index most_category_columns = 16;

  [[nodiscard]] Index missing(Index feature) const { return counts_[width_ + feature]; }
  [[nodiscard]] Index owner_of(Index feature) const { return feature % context_.size(); }
  [[nodiscard]] bool is_numeric(Index feature) const {
    return nonzeros(feature) > 0 && !data_.schema.categorical(feature);
  }

  void count() {
    const Index size = 2 * width_ + category_starts_.back();
    const int threads = size < 1 << 20 ? context_.threads() : 1;
    std::vector<std::vector<Index>> parts(threads, std::vector<Index>(size + 16));
    parallel_for(threads, ceil_div(data_.rows(), 1024), [&](Index task, int thread) {
      Index* const counts = parts[thread].data();
      const Range rows{task * 1024, std::min(data_.rows(), (task + 1) * 1024)};
      const auto see = [&](Index row, Index feature, double value) {
        if (value == 0 || feature >= width_) return;
        ++counts[feature];
        if (std::isnan(value)) return void(++counts[width_ + feature]);
        const Index categories = data_.schema.categorical(feature)
                                     ? category_starts_[feature + 1] - category_starts_[feature]
                                     : 0;
        if (!is_usable(value, categories, std::numeric_limits<double>::max()))
          refuse_value(context_.rank(), row, data_.schema, feature, value);
        if (categories > 0)
          ++counts[2 * width_ + category_starts_[feature] + static_cast<Index>(value)];
      };
      if (data_.x.sparse() != nullptr) return data_.x.for_each(rows, see);
      for (Index feature = 0; feature < width_; ++feature) {
        data_.x.with_column(feature, [&](const auto* values, Index stride) {
          Index nonzero = 0;
          bool plain = !data_.schema.categorical(feature);
          for (Index row = rows.begin; plain && row < rows.end; ++row) {
            nonzero += Index{values[row * stride] != 0};
            plain = std::isfinite(values[row * stride]);
          }
          if (plain) return void(counts[feature] += nonzero);
          for (Index row = rows.begin; row < rows.end; ++row)
            see(row, feature, values[row * stride]);
        });
      }
    });
    counts_ = std::move(parts.front());
    for (const auto& part : std::span{parts}.subspan(1))
      std::ranges::transform(counts_, part, counts_.begin(), std::plus{});
    all_reduce<Sum>(context_.ranks(), counts_);
    all_nonzeros_ =
        std::max(1.0, static_cast<double>(std::reduce(counts_.begin(), counts_.begin() + width_)));
  }

  /// The fraction of a feature's non-zeros that is sampled. A rare feature keeps them all.
  [[nodiscard]] double sampled_share(Index feature) const {
    const double wanted =
        std::clamp(0x1p20 * static_cast<double>(rows_) / all_nonzeros_, 8192.0, 32768.0);
    return std::min(1.0, wanted / static_cast<double>(nonzeros(feature) - missing(feature) + 1));
  }

  /// Each bin costs time at every node, so wide sparse rows divide a budget by their non-zeros.
  [[nodiscard]] Index most_edges(Index feature) const {
    const double budget = std::max(32768.0, 510 * all_nonzeros_ / static_cast<double>(rows_));
    const double own = budget * static_cast<double>(nonzeros(feature)) / all_nonzeros_;
    return static_cast<Index>(std::clamp(own, 3.0, double{BinColumn::max_edges}));
  }

  /// The sampled non-zeros of this rank's features, each with its feature as the record.
  [[nodiscard]] RaggedArray<Keyed> sample(std::uint64_t seed) const {
    std::vector<double> shares(width_);
    for (Index feature = 0; feature < width_; ++feature)
      shares[feature] = is_numeric(feature) ? sampled_share(feature) : 0;
    const double highest = std::ranges::max(shares);
    const Index first = global_range(context_.ranks(), data_.rows()).begin;
    std::vector<std::vector<Keyed>> outgoing(context_.size());
    for (Index row = 0; row < data_.rows(); ++row) {
      const double draw = Random{seed ^ sampling_seed, -1 - first - row}.uniform();
      if (draw >= highest) continue;
      data_.x.for_each({row, row + 1}, [&](Index /*row*/, Index feature, double value) {
        if (value != 0 && !std::isnan(value) && feature < width_ && draw < shares[feature])
          outgoing[context_.size() == 1 ? 0 : owner_of(feature)].push_back(
              {value, static_cast<std::uint32_t>(feature)});
      });
    }
    RaggedArray<Keyed> incoming;
    all_to_all(context_.ranks(), outgoing, incoming);
    return incoming;
  }

  /// For each of this rank's numeric features, the number of its edges and then the edges.
  [[nodiscard]] std::vector<double> own_edges(std::uint64_t seed) const {
    std::vector<Index> ends(width_ + 1);
    Buffer<Keyed> items;
    {
      const auto mixed = sample(seed);
      for (const Keyed item : mixed.all()) ++ends[item.record + 1];
      std::partial_sum(ends.begin(), ends.end(), ends.begin());
      items.resize(mixed.all().size());
      for (const Keyed item : mixed.all()) items[ends[item.record]++] = item;
    }
    std::vector<Index> features;
    for (Index feature = context_.rank(); feature < width_; feature += context_.size()) {
      if (is_numeric(feature)) features.push_back(feature);
    }
    std::vector<std::vector<double>> edges(features.size());
    std::vector<std::optional<RadixSorter>> sorters(context_.threads());
    parallel_for(context_.threads(), std::ssize(features), [&](Index i, int thread) {
      const Index feature = features[i];
      const std::span own{items.begin() + (feature == 0 ? 0 : ends[feature - 1]),
                          items.begin() + ends[feature]};
      (sorters[thread] ? *sorters[thread] : sorters[thread].emplace(1)).sort(own);
      const double zeros = static_cast<double>(rows_ - nonzeros(feature)) * sampled_share(feature);
      edges[i] = quantile_edges(own, zeros, most_edges(feature));
    });
    std::vector<double> joined;
    for (const auto& own : edges) {
      joined.push_back(static_cast<double>(own.size()));
      joined.insert(joined.end(), own.begin(), own.end());
    }
    return joined;
  }

  /// The categories fill columns in the order of their frequency. The rarest may get none.
  void add_categories(Index feature, std::vector<BinColumn>& all) const {
    std::vector<std::pair<Index, double>> order;
    for (Index i = 0; i < category_starts_[feature + 1] - category_starts_[feature]; ++i) {
      const Index rows =
          i == 0 ? rows_ - nonzeros(feature) : counts_[2 * width_ + category_starts_[feature] + i];
      if (rows > 0 && rows < rows_) order.emplace_back(-rows, i);
    }
    std::ranges::sort(order);
    const Index kept = std::min(std::ssize(order), most_category_columns * BinColumn::max_edges);
    for (Index first = 0; first < kept; first += BinColumn::max_edges) {
      std::vector<double> categories;
      for (Index i = first; i < std::min(kept, first + BinColumn::max_edges); ++i)
        categories.push_back(order[i].second);
      std::ranges::sort(categories);
      all.emplace_back(feature, true, std::move(categories));
    }
  }

  const Context& context_;
  const Dataset& data_;
  Index width_;
  Index rows_;
  std::vector<Index> category_starts_ = {0};
  // The non-zeros of each feature, then the missing values of each, then the rows of each category.
  std::vector<Index> counts_;
  double all_nonzeros_ = 1;
};

}  // namespace lodemill::detail
