#pragma once

#include "lodemill/core/index.hpp"
#include "lodemill/policy/slice.hpp"

namespace lodemill::detail {

inline constexpr std::uint32_t missing_key = std::numeric_limits<std::uint32_t>::max();

/// One record's value of one attribute. The key is a category, or the number of smaller values in
/// the whole data set, which orders records exactly as their `double`s do.
struct Entry {
  std::uint32_t key;
  Record record;
};

/// The keys of a list that has the non-zeros of several sparse attributes. The high bits are the
/// attribute's place in the list, and the low ones order its values around a key for 0.
struct SparseKeys {
  std::span<const std::int32_t> attributes = {};  ///< Rising; empty for an ordinary list.
  unsigned shift = 0;

  /// The keys of 0 and of a missing value, for the attribute that has `key`.
  [[nodiscard]] std::uint32_t zero(std::uint32_t key) const {
    return (key >> shift << 1U | 1U) << (shift - 1);
  }
  [[nodiscard]] std::uint32_t missing(std::uint32_t key) const { return key | ((1U << shift) - 1); }
};

/// Stands for any of the records that a sparse list leaves out.
inline constexpr Record zero_record = ~Record{0};

/// This rank's part of a SPRINT attribute list. Each node has a segment of it, sorted by key.
struct AttributeList {
  std::int32_t attribute = 0;
  bool categorical = false;
  std::span<Entry> entries;
  SparseKeys keys = {};  ///< For a sparse list, whose `attribute` is its first.

  [[nodiscard]] bool sparse() const { return !keys.attributes.empty(); }

  [[nodiscard]] std::span<Entry> segment(Range range) const {
    return entries.subspan(range.begin, range.size());
  }
};

/// The number of sorted `entries` with a key below `key`.
inline Index count_below(std::span<const Entry> entries, std::uint32_t key) {
  if (entries.empty() || entries.back().key < key) return std::ssize(entries);
  return std::ranges::lower_bound(entries, key, {}, &Entry::key) - entries.begin();
}

/// Calls `visit(run)` for each run of equal keys in sorted `entries`.
template <class Visit>
void for_each_run(std::span<const Entry> entries, Visit visit) {
  while (!entries.empty()) {
    const std::uint32_t key = entries.front().key;
    std::size_t reach = 8;
    while (reach < entries.size() && entries[reach].key == key) reach *= 4;
    const auto near = entries.first(std::min(reach, entries.size()));
    const auto size = std::ranges::upper_bound(near, key, {}, &Entry::key) - near.begin();
    visit(entries.first(size));
    entries = entries.subspan(size);
  }
}

}  // namespace lodemill::detail
