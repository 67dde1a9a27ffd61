#pragma once

#include "lodemill/core/detail/bucket_scatter.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/policy/slice.hpp"

namespace lodemill {

/// A table from record numbers to values, shared by some ranks.
///
/// - `Table{ranks, size}` has the keys from 0 to `size`.
/// - `owner(key)` is the rank that holds a key's value.
/// - `resident()` is the part that this rank can read without communication.
/// - `assign(keys, values)` replaces the content. Each key comes from at most one rank, and a key
///   that none gives gets `Value{}`. Collective.
/// - `read(keys, values)` looks up any keys. Collective.
template <class Table, class Value>
concept TableOf = std::constructible_from<Table, const Communicator&, Index> &&
                  requires(Table table, Record key, std::span<const Record> keys,
                           std::span<const Cell<Value>> given, std::span<Cell<Value>> found) {
                    { table.owner(key) } -> std::convertible_to<int>;
                    { table.resident() } -> std::convertible_to<const Slice<Value>&>;
                    table.assign(keys, given);
                    table.read(keys, found);
                  };

/// Has a member template `Table<Value>`, and says whether a rank holds only a part of it.
template <class Policy>
concept TablePlacement = TableOf<typename Policy::template Table<bool>, bool> && requires {
  { Policy::divided } -> std::convertible_to<bool>;
};

/// The whole table on every rank: writes are merged by an all-reduce, and no read is remote.
struct Replicated {
  static constexpr bool divided = false;

  template <class Value>
  class Table {
   public:
    Table(Communicator ranks, Index size)
        : ranks_{std::move(ranks)}, whole_{{0, size}, ranks_.storage()} {}

    [[nodiscard]] int owner(Record /*key*/) const { return ranks_.rank(); }
    [[nodiscard]] const Slice<Value>& resident() const { return whole_; }

    void assign(std::span<const Record> keys, std::span<const Cell<Value>> values) {
      whole_.clear();
      for (std::size_t i = 0; i < keys.size(); ++i) whole_.put(keys[i], values[i]);
      all_reduce<BitwiseOr>(ranks_, whole_.words());
    }

    void read(std::span<const Record> keys, std::span<Cell<Value>> values) const {
      for (std::size_t i = 0; i < keys.size(); ++i) values[i] = whole_[keys[i]];
    }

   private:
    Communicator ranks_;
    Slice<Value> whole_;
  };
};

/// One slice of the table on each rank: a write is one all-to-all and a read two, in batches of a
/// bounded size.
struct Distributed {
  static constexpr bool divided = true;

  template <class Value>
  class Table {
   public:
    static constexpr Index default_batch = Index{1} << 16;

    Table(Communicator ranks, Index size, Index batch = default_batch)
        : ranks_{std::move(ranks)},
          batch_{batch},
          slice_size_{static_cast<Record>(std::max<Index>(1, ceil_div(size, ranks_.size())))},
          own_{{std::min(size, Index{slice_size_} * ranks_.rank()),
                std::min(size, Index{slice_size_} * (ranks_.rank() + 1))},
               ranks_.storage()} {}

    [[nodiscard]] int owner(Record key) const { return static_cast<int>(key / slice_size_); }
    [[nodiscard]] const Slice<Value>& resident() const { return own_; }

    void assign(std::span<const Record> keys, std::span<const Cell<Value>> values) {
      own_.clear();
      RaggedArray<Item> sent;
      RaggedArray<Item> received;
      in_batches(keys, [&](Range batch, std::span<const Index> sizes) {
        sent.resize(sizes);
        scatter_.scatter([=, items = sent.all()](Index i, Index place) {
          items[place] = {keys[batch.begin + i], values[batch.begin + i]};
        });
        all_to_all(ranks_, sent.views(), received);
        for (const Item& item : received.all()) own_.put(item.key, item.value);
      });
    }

    void read(std::span<const Record> keys, std::span<Cell<Value>> values) {
      in_batches(keys, [&](Range batch, std::span<const Index> sizes) {
        sent_keys_.resize(sizes);
        Record* const places = detail::ensure_size(places_, batch.size());
        scatter_.scatter([places, own = keys.subspan(batch.begin), asked = sent_keys_.all()](
                             Index i, Index place) {
          asked[place] = own[i];
          places[i] = static_cast<Record>(place);
        });
        all_to_all(ranks_, sent_keys_.views(), received_keys_);

        sent_values_.resize(received_keys_.sizes());
        std::ranges::transform(received_keys_.all(), sent_values_.all().begin(),
                               [view = own_.view()](Record key) { return view[key]; });
        all_to_all(ranks_, sent_values_.views(), received_values_);

        std::transform(places, places + batch.size(), values.begin() + batch.begin,
                       [answers = received_values_.all()](Record place) { return answers[place]; });
      });
    }

   private:
    struct Item {
      Record key;
      Cell<Value> value;
    };

    /// Calls `exchange(batch, sizes)` equally often on all ranks; `sizes` counts keys by owner.
    template <class Exchange>
    void in_batches(std::span<const Record> keys, Exchange exchange) {
      const Index count = std::ssize(keys);
      const Index most = all_reduce<Maximum>(ranks_, count);
      for (Index start = 0; start < most; start += batch_) {
        const Range batch{std::min(start, count), std::min(start + batch_, count)};
        // For 32-bit numbers this product is the exact quotient, and far cheaper than a division.
        const auto owner_of = [own = keys.subspan(batch.begin),
                               inverse = ~std::uint64_t{0} / slice_size_](Index i) {
          return static_cast<int>(__uint128_t{inverse} * (std::uint64_t{own[i]} + 1) >> 64U);
        };
        exchange(batch, scatter_.count(batch.size(), ranks_.size(), 1, owner_of));
      }
    }

    Communicator ranks_;
    Index batch_;
    Record slice_size_;
    Slice<Value> own_;
    detail::BucketScatter scatter_;
    Buffer<Record> places_;
    RaggedArray<Record> sent_keys_, received_keys_;
    RaggedArray<Cell<Value>> sent_values_, received_values_;
  };
};

/// Where a table keyed by record number lives: `Replicated`, `Distributed`, or a class that meets
/// `TablePlacement`.
template <class Policy = Replicated>
struct TablePolicy {
  using type = Policy;
};

}  // namespace lodemill
