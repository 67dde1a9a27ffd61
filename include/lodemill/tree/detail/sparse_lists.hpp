#pragma once

#include "lodemill/training/detail/row_records.hpp"
#include "lodemill/tree/detail/presort.hpp"

namespace lodemill::detail {

/// Whether the rows are better listed by their non-zeros. Collective.
inline bool suits_sparse_lists(const Communicator& ranks, const Dataset& data, Index rows,
                               std::span<const std::int32_t> attributes) {
  const Index stored = all_reduce<Sum>(ranks, stored_values(data.x));
  const auto categorical = [&](std::int32_t attribute) {
    return data.schema.categorical(attribute);
  };
  return 3 * stored < rows * std::ssize(attributes) && rows < 1 << 28 &&
         std::ranges::none_of(attributes, categorical);
}

/// Sorts the non-zeros of sparse rows into lists of several whole attributes each. The ranks take
/// consecutive attributes, with about equally many entries.
class SparseLister {
 public:
  SparseLister(const Communicator& ranks, int threads, const Dataset& data,
               std::span<const std::int32_t> attributes)
      : ranks_{ranks},
        threads_{threads},
        data_{data},
        attributes_{attributes},
        place_of_(data.schema.width),
        counts_(attributes.size()) {
    for (std::uint32_t place = 0; place < attributes.size(); ++place)
      place_of_[attributes[place]] = place;
  }

  /// `records` has the record number of each of this rank's rows. Collective.
  ListStore sort(std::span<const Record> records) && {
    for_each_nonzero(
        [&](Index /*row*/, std::uint32_t place, double /*value*/) { ++counts_[place]; });
    std::vector<Index> next(counts_.size() + 1);
    std::partial_sum(counts_.begin(), counts_.end(), next.begin() + 1);
    all_reduce<Sum>(ranks_, counts_);
    const auto firsts = divide();
    RaggedArray<Item> items;
    std::vector<Index> sizes(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      sizes[rank] = next[firsts[rank + 1]] - next[firsts[rank]];
    items.resize(sizes, storage_);
    for_each_nonzero([&, out = items.all()](Index row, std::uint32_t place, double value) {
      out[next[place]++] = {{std::isnan(value) ? HUGE_VAL : value, records[row]}, place};
    });
    if (ranks_.size() > 1) {
      RaggedArray<Item> received;
      all_to_all(ranks_, items.views(), received);
      items = std::move(received);
    }
    return build({firsts[ranks_.rank()], firsts[ranks_.rank() + 1]}, items);
  }

 private:
  struct Item {
    Keyed keyed;
    std::uint32_t place;  // The index of its attribute in `attributes_`.
  };

  template <class Visit>
  void for_each_nonzero(Visit visit) const {
    for (Index first = 0; first < data_.rows(); first += 256) {
      storage_.trim();
      data_.x.for_each({first, std::min(first + 256, data_.rows())},
                       [&](Index row, Index column, double value) {
                         if (std::isinf(value))
                           refuse_value(ranks_.rank(), row, data_.schema, column, value);
                         if (value != 0) visit(row, place_of_[column], value);
                       });
    }
  }

  /// The place of each rank's first attribute, and then their number.
  [[nodiscard]] std::vector<Index> divide() const {
    const Index total = std::reduce(counts_.begin(), counts_.end());
    std::vector<Index> firsts;
    for (Index place = 0, before = 0; place < std::ssize(counts_); before += counts_[place++]) {
      while (std::ssize(firsts) < ranks_.size() &&
             before * ranks_.size() >= total * std::ssize(firsts))
        firsts.push_back(place);
    }
    firsts.resize(ranks_.size() + 1, std::ssize(counts_));
    return firsts;
  }

  /// Builds the lists of the `own` attributes. Each rank's `items` are sorted by attribute.
  [[nodiscard]] ListStore build(Range own, const RaggedArray<Item>& items) const {
    const Index goal =
        std::clamp<Index>(std::ssize(items.all()) / (Index{4} * threads_), 1024, 1 << 16);
    ListStore store;
    for (Index first = own.begin, end = first; first < own.end; first = end) {
      Index entries = 0;
      unsigned shift = 0;
      for (; end < own.end && entries < goal; entries += counts_[end++]) {
        const unsigned wider = std::max<unsigned>(
            shift, std::bit_width(static_cast<std::uint32_t>(counts_[end] + 2)) + 1);
        if ((end - first + 2) << wider > Index{1} << 32) break;
        shift = wider;
      }
      store.add(attributes_[first], data_.schema, entries, storage_);
      store.lists.back().keys = {attributes_.subspan(first, end - first), shift};
    }
    parallel_for(threads_, std::ssize(store.lists), [&](Index i, int /*thread*/) {
      fill(store.lists[i], items);
      storage_.trim();
    });
    return store;
  }

  void fill(const AttributeList& list, const RaggedArray<Item>& items) const {
    const std::uint32_t first = place_of_[list.attribute];
    std::vector<std::span<const Item>> rests;
    for (int rank = 0; rank < ranks_.size(); ++rank)
      rests.emplace_back(std::ranges::lower_bound(items[rank], first, {}, &Item::place),
                         items[rank].end());
    RadixSorter sorter{1, storage_};
    Buffer<Keyed> values(storage_);
    Entry* out = list.entries.data();
    for (std::uint32_t nth = 0; nth < list.keys.attributes.size(); ++nth) {
      values.clear();
      const std::uint32_t missing = list.keys.missing(nth << list.keys.shift);
      Entry* last = out + counts_[first + nth];
      for (auto& rest : rests) {
        for (; !rest.empty() && rest.front().place == first + nth; rest = rest.subspan(1)) {
          if (rest.front().keyed.value == HUGE_VAL)
            *--last = {missing, rest.front().keyed.record};
          else
            values.push_back(rest.front().keyed);
        }
      }
      if (values.size() > 1) sorter.sort(values);
      std::uint32_t key = nth << list.keys.shift;
      for (std::size_t i = 0; i < values.size(); ++i) {
        key += std::uint32_t{i > 0 && values[i].value > values[i - 1].value};
        if (values[i].value > 0) key = std::max(key, list.keys.zero(key) + 1);
        out[i] = {key, values[i].record};
      }
      out += counts_[first + nth];
    }
  }

  const Communicator& ranks_;
  int threads_;
  const Dataset& data_;
  std::span<const std::int32_t> attributes_;
  const Storage& storage_ = ranks_.storage();
  std::vector<std::uint32_t> place_of_;
  std::vector<Index> counts_;  // The non-zeros of each attribute: this rank's, and then all.
};

}  // namespace lodemill::detail
