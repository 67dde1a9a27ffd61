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

/// This rank's part of a SPRINT attribute list. Each node has a segment of it, sorted by key.
struct AttributeList {
  std::int32_t attribute = 0;
  bool categorical = false;
  std::span<Entry> entries;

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
