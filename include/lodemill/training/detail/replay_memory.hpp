#pragma once

#include "lodemill/io/detail/checkpoint_file.hpp"
#include "lodemill/training/detail/row_records.hpp"

namespace lodemill::detail {

/// A bounded memory of a stream of rows.
///
/// Three quarters of its slots are a reservoir, which holds a uniform sample of all rows (Vitter,
/// 1985), and the rest are a ring of the most recent ones. A row's slots follow from its number in
/// the stream, and the ranks hold the slots in turn, so no layout changes the content.
class ReplayMemory {
 public:
  ReplayMemory(const Communicator& ranks, Schema first_schema, Index capacity, std::uint64_t seed)
      : schema{std::move(first_schema)},
        ranks_{ranks},
        ring_{capacity / 4},
        reservoir_{capacity - ring_},
        seed_{seed} {}

  [[nodiscard]] Index capacity() const { return reservoir_ + ring_; }
  /// The number of slots in use. A recent row may be in two.
  [[nodiscard]] Index size() const { return std::min(seen, reservoir_) + std::min(seen, ring_); }

  /// Adds some `rows` of `data`, which is in the terms of the schema, with a `factor` on their
  /// weights. Collective.
  void add(const Dataset& data, std::span<const Index> rows, double factor) {
    const auto starts = all_starts(ranks_, std::ssize(rows));
    std::vector<std::vector<double>> outgoing(ranks_.size());
    Index number = seen + starts[ranks_.rank()];
    for (const Index row : rows) {
      const auto send_to = [&](Index slot) {
        outgoing[owner_of(slot)].push_back(static_cast<double>(slot));
        RowRecords{schema}.append(data, row, outgoing[owner_of(slot)], factor);
      };
      const Index slot = number < reservoir_ ? number : Random{seed_, number}.below(number + 1);
      if (slot < reservoir_) send_to(slot);
      if (number + ring_ >= seen + starts.back()) send_to(ring_slot(number));
      ++number;
    }
    RaggedArray<double> incoming;
    all_to_all(ranks_, outgoing, incoming);
    keep(incoming.all());
    seen += starts.back();
  }

  /// This rank's share of `count` random rows. A quarter are drawn from the `recent` last rows, if
  /// there are any. Collective.
  [[nodiscard]] Dataset draw(Index count, Index stream, Index recent) const {
    recent = std::min({recent, ring_, seen});
    Random random{~seed_, stream};
    std::vector<std::vector<double>> outgoing(ranks_.size());
    std::vector<int> sources;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      std::vector<Index> own;
      for (Index left = share({0, count}, ranks_.size(), rank).size(); left > 0; --left) {
        const Index slot = recent > 0 && random.below(4) == 0
                               ? ring_slot(seen - 1 - random.below(recent))
                               : random.below(std::min(seen, reservoir_));
        if (rank == ranks_.rank()) sources.push_back(owner_of(slot));
        if (owner_of(slot) == ranks_.rank()) own.push_back(slot);
      }
      append_records(own, outgoing[rank]);
    }
    RaggedArray<double> incoming;
    all_to_all(ranks_, outgoing, incoming);
    return unpack(in_order(std::move(incoming), sources));
  }

  /// The records of up to about `most` distinct rows, on every rank: evenly spaced ones of the
  /// reservoir, and, unless those are all rows, the newest. Collective.
  [[nodiscard]] Buffer<double> sample(Index most) const {
    const Index filled = std::min(seen, reservoir_);
    const Index size = std::min(filled, sample_rows_for(most, values_per_row));
    const Index newest = size == seen ? 0 : std::min(size / 8, ring_);
    return gather_slots(size, [&](Index i) {
      return i < newest ? ring_slot(seen - 1 - i)
                        : (i - newest) * (filled - (filled == seen ? newest : 0)) / (size - newest);
    });
  }

  /// Up to `most` of the newest rows, on every rank. Collective.
  [[nodiscard]] Dataset newest(Index most) const {
    return unpack(gather_slots(std::min({sample_rows_for(most, values_per_row), seen, ring_}),
                               [&](Index i) { return ring_slot(seen - 1 - i); }));
  }

  [[nodiscard]] Dataset unpack(Buffer<double> records) const {
    return RowRecords{schema}.unpack(std::move(records), weighted);
  }

  /// Puts the slots piece by piece, so that no rank holds all. Collective.
  void store(const PutArray& put) const {
    for (const Range used : used_slots()) {
      for (Index first = used.begin; first < used.end; first += piece_slots()) {
        std::vector<double> own;
        for (Index slot = first; slot < std::min(used.end, first + piece_slots()); ++slot) {
          if (owner_of(slot) != ranks_.rank()) continue;
          own.push_back(static_cast<double>(slot));
          append_records({&slot, 1}, own);
        }
        put(gather(ranks_, own).all());
      }
    }
  }

  /// `seen` and `values_per_row` must be as they were. Collective.
  void restore(const GetArray& get) {
    for (const Range used : used_slots()) {
      for (Index first = used.begin; first < used.end; first += piece_slots()) keep(get());
    }
  }

  Schema schema;
  Index seen = 0;            ///< The number of rows ever added.
  Index values_per_row = 0;  ///< The usual number of features in a record.
  bool weighted = false;     ///< Whether any row had a weight.

 private:
  [[nodiscard]] int owner_of(Index slot) const {
    return ranks_.size() == 1 ? 0 : static_cast<int>(slot % ranks_.size());
  }
  [[nodiscard]] Index ring_slot(Index number) const { return reservoir_ + number % ring_; }
  [[nodiscard]] Index piece_slots() const { return sample_rows_for(1 << 16, values_per_row); }
  [[nodiscard]] std::array<Range, 2> used_slots() const {
    return {Range{0, std::min(seen, reservoir_)}, {reservoir_, reservoir_ + std::min(seen, ring_)}};
  }

  /// Which of the two lists of `records_` has one of this rank's slots, and where.
  [[nodiscard]] std::pair<Index, Index> place_of(Index slot) const {
    const Index within = slot < reservoir_ ? slot : slot - reservoir_;
    return {Index{slot >= reservoir_}, ranks_.size() == 1 ? within : within / ranks_.size()};
  }

  /// Stores the records whose slots this rank owns. In `numbered`, each follows its slot's number.
  void keep(std::span<const double> numbered) {
    while (!numbered.empty()) {
      const auto slot = static_cast<Index>(numbered.front());
      const auto record = RowRecords{schema}.first(numbered.subspan(1));
      numbered = numbered.subspan(1 + record.size());
      if (owner_of(slot) != ranks_.rank()) continue;
      const auto [list, place] = place_of(slot);
      if (place >= std::ssize(records_[list])) records_[list].resize(place + 1);
      records_[list][place].assign(record.begin(), record.end());
    }
  }

  void append_records(std::span<const Index> slots, std::vector<double>& all) const {
    const auto record_at = [&](std::size_t i) -> const std::vector<double>& {
      const auto [list, place] = place_of(slots[std::min(i, slots.size() - 1)]);
      return records_[list][place];
    };
    if (slots.size() > 1) all.reserve(slots.size() * record_at(0).size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      __builtin_prefetch(&record_at(i + 16));
      prefetch(record_at(i + 8).data(), std::min<Index>(32, std::ssize(record_at(i + 8)) + 7));
      all.insert(all.end(), record_at(i).begin(), record_at(i).end());
    }
  }

  /// The records of `slot_at(i)` for i below `count`, on every rank. Collective.
  [[nodiscard]] Buffer<double> gather_slots(Index count,
                                            const std::function<Index(Index)>& slot_at) const {
    std::vector<Index> own;
    std::vector<int> sources;
    for (Index i = 0; i < count; ++i) {
      const Index slot = slot_at(i);
      if (sources.emplace_back(owner_of(slot)) == ranks_.rank()) own.push_back(slot);
    }
    std::vector<double> records;
    append_records(own, records);
    return in_order(all_gather(ranks_, records), sources);
  }

  /// The next record of each of the `sources` in turn.
  [[nodiscard]] Buffer<double> in_order(RaggedArray<double> from,
                                        std::span<const int> sources) const {
    if (ranks_.size() == 1) return std::move(from).take();
    auto rests = from.views();
    Buffer<double> all(from.all().size());
    auto next = all.begin();
    for (const int source : sources) {
      const auto record = RowRecords{schema}.first(rests[source]);
      next = std::ranges::copy(record, next).out;
      rests[source] = rests[source].subspan(record.size());
    }
    return all;
  }

  Communicator ranks_;
  Index ring_;
  Index reservoir_;
  std::uint64_t seed_;
  std::array<std::vector<std::vector<double>>, 2> records_;  // Of the reservoir, and of the ring.
};

}  // namespace lodemill::detail
