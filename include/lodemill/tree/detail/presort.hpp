#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/parallel/detail/memory.hpp"
#include "lodemill/parallel/detail/sample_sort.hpp"
#include "lodemill/tree/detail/attribute_list.hpp"

namespace lodemill::detail {

/// Attribute lists, and the buffers that back them.
struct ListStore {
  std::vector<AttributeList> lists;
  std::vector<Buffer<Entry>> memory;

  std::span<Entry> add(std::int32_t attribute, const Schema& schema, Index size,
                       const Storage& storage) {
    lists.push_back({attribute, schema.categorical(attribute), memory.emplace_back(size, storage)});
    return lists.back().entries;
  }

  [[nodiscard]] Index bytes() const {
    Index entries = 0;
    for (const auto& list : lists) entries += std::ssize(list.entries);
    return entries * Index{sizeof(Entry)};
  }
};

/// The features that need a list: all dense ones, and the sparse ones that occur. Collective.
inline std::vector<std::int32_t> listed_attributes(const Communicator& ranks, const Dataset& data) {
  const SparseRows* const sparse = data.x.sparse();
  std::vector<std::uint32_t> occurs(ceil_div(data.schema.width, 32), sparse == nullptr ? ~0U : 0U);
  if (sparse != nullptr) {
    for (const std::uint32_t column : sparse->columns) occurs[column / 32] |= 1U << (column % 32);
  }
  all_reduce<BitwiseOr>(ranks, occurs);
  std::vector<std::int32_t> attributes;
  for (std::int32_t column = 0; column < data.schema.width; ++column) {
    if ((occurs[column / 32] >> (column % 32) & 1U) != 0) attributes.push_back(column);
  }
  if (attributes.empty()) fail("the rows have no features");
  return attributes;
}

inline void require_room_for_lists(const Context& context, Index rows, Index attributes) {
  const Index bytes = rows / context.size() * attributes * Index{sizeof(Entry)};
  if (bytes <= memory_share(context)) return;
  fail("the tree lists every value of these rows: ", rows, " rows of ", attributes,
       " features need ", bytes >> 30U,
       " GiB a rank, which is more than this host has; with a `memory_limit` they go to disk");
}

/// Sorts each attribute once, across the ranks that share it. In an n x m process grid, the k-th
/// listed attribute goes to model part k mod m.
class Presorter {
 public:
  /// `records` has the record number of each of this rank's rows.
  Presorter(const Grid& grid, int threads, const Dataset& data, std::span<const Record> records)
      : grid_{grid}, threads_{threads}, data_{data}, records_{records}, sorter_{grid, threads} {
    if (const SparseRows* sparse = data.x.sparse()) next_ = sparse->starts;
  }

  /// Collective.
  ListStore sort(std::span<const std::int32_t> attributes) {
    const Index parts = grid_.shape().model;
    std::vector<Buffer<Keyed>> items(parts);
    ListStore store;
    for (Index first = 0; first < std::ssize(attributes); first += parts) {
      const auto round = attributes.subspan(first, std::min(parts, std::ssize(attributes) - first));
      std::vector<std::span<Keyed>> lists(parts);
      for (std::size_t part = 0; part < round.size(); ++part)
        lists[part] = gather(round[part], items[part]);
      const auto sorted = sorter_.sort(lists);
      const auto start = start_of(sorted);
      if (grid_.model_part() >= std::ssize(round)) continue;
      const auto entries =
          store.add(round[grid_.model_part()], data_.schema, std::ssize(sorted), storage_);
      assign_keys(sorted, start, store.lists.back().categorical, entries);
    }
    return store;
  }

 private:
  static constexpr Index grain = Index{1} << 15;
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  /// A missing value becomes +infinity, and so sorts last.
  std::span<Keyed> gather(std::int32_t attribute, Buffer<Keyed>& space) {
    Keyed* const items = ensure_size(space, records_.size(), storage_);
    const SparseRows* const sparse = data_.x.sparse();
    const Index categories = data_.schema.categorical(attribute)
                                 ? std::ssize(data_.schema.columns[attribute].categories)
                                 : 0;
    // A pass over sparse rows touches all their pages for one value each.
    const bool spills = sparse != nullptr && storage_.spill;
    parallel_ranges(threads_, std::ssize(records_), spills ? 1024 : grain, [&](Range rows) {
      storage_.trim();
      const auto fill = [&, items, records = records_](const auto& value_of) {
        for (Index row = rows.begin; row < rows.end; ++row) {
          const double value = value_of(row);
          const bool usual = is_usable(value, categories, std::numeric_limits<double>::max());
          if (!usual && !std::isnan(value))
            refuse_value(grid_.all().rank(), row, data_.schema, attribute, value);
          items[row] = {usual ? value : infinity, records[row]};
        }
      };
      if (sparse == nullptr)
        return fill([values = data_.x.column(attribute)](Index row) { return values[row]; });
      // Attributes come in ascending order, so each row needs only a cursor.
      fill([&](Index row) {
        const bool here =
            next_[row] < sparse->starts[row + 1] && sparse->columns[next_[row]] == attribute;
        return here ? sparse->values[next_[row]++] : 0.0;
      });
    });
    return {items, records_.size()};
  }

  /// The number of values on lower ranks: in total, and smaller than this rank's first value.
  struct Start {
    Index all = 0;
    Index smaller = 0;
  };

  [[nodiscard]] Start start_of(std::span<const Keyed> sorted) const {
    struct Run {
      Index size;
      Index last_size;  // The number of values equal to `last`.
      double last;
    };
    Run own{std::ssize(sorted), 0, 0};
    if (!sorted.empty())
      own = {own.size, own.size - first_equal(sorted, own.size - 1), sorted.back().value};
    const auto runs = all_gather(grid_.across_data(), std::span{&own, 1});
    Start start;
    for (const Run& run : runs.all().first(grid_.data_part())) {
      start.all += run.size;
      start.smaller +=
          run.size - (!sorted.empty() && run.last == sorted.front().value ? run.last_size : 0);
    }
    return start;
  }

  static Index first_equal(std::span<const Keyed> sorted, Index place) {
    const double value = sorted[place].value;
    return std::ranges::partition_point(sorted, [&](Keyed item) { return item.value < value; }) -
           sorted.begin();
  }

  void assign_keys(std::span<const Keyed> sorted, Start start, bool categorical,
                   std::span<Entry> entries) const {
    parallel_ranges(threads_, std::ssize(sorted), grain, [=, &storage = storage_](Range range) {
      storage.trim();
      const Index first = first_equal(sorted, range.begin);
      auto key = static_cast<std::uint32_t>(first == 0 ? start.smaller : start.all + first);
      double last = sorted[range.begin].value;
      for (Index place = range.begin; place < range.end; ++place) {
        const Keyed item = sorted[place];
        const std::uint32_t changed = 0 - std::uint32_t{item.value > last};
        key = std::max(key, static_cast<std::uint32_t>(start.all + place) & changed);
        last = item.value;
        const std::uint32_t own = item.value == infinity ? missing_key
                                  : categorical          ? static_cast<std::uint32_t>(item.value)
                                                         : key;
        entries[place] = {own, item.record};
      }
    });
  }

  const Grid& grid_;
  int threads_;
  const Dataset& data_;
  std::span<const Record> records_;
  SampleSorter sorter_;
  const Storage& storage_ = grid_.all().storage();
  Buffer<Index> next_{storage_};
};

}  // namespace lodemill::detail
