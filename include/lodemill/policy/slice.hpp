#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// The number of a record, as a table's key.
using Record = std::uint32_t;

/// The type of a value in a batch of reads or writes: a `bool` becomes a byte.
template <class Value>
using Cell = std::conditional_t<std::same_as<Value, bool>, std::uint8_t, Value>;

/// The values of a range of keys, in this rank's memory. A `bool` takes one bit, so that the table
/// of a million records stays in the cache.
template <class Value>
  requires std::is_trivially_copyable_v<Value>
class Slice {
 public:
  /// Reads a slice that outlives it. Small, so that a hot loop keeps it in registers.
  struct View {
    const std::uint32_t* words;
    Record first;

    Cell<Value> operator[](Record key) const {
      const std::size_t place = key - first;
      if constexpr (std::same_as<Value, bool>) {
        return (words[place / 32] >> (place % 32)) & 1U;
      } else {
        Value value;
        std::memcpy(&value, words + place * words_per_value, sizeof value);
        return value;
      }
    }
  };

  explicit Slice(Range keys, const Storage& storage = {})
      : keys_{keys},
        words_(
            std::same_as<Value, bool> ? ceil_div(keys.size(), 32) : keys.size() * words_per_value,
            0, storage) {}

  [[nodiscard]] Range keys() const { return keys_; }
  [[nodiscard]] View view() const { return {words_.data(), static_cast<Record>(keys_.begin)}; }
  Cell<Value> operator[](Record key) const { return view()[key]; }

  /// Sets all bits of all values to zero.
  void clear() { std::ranges::fill(words_, 0); }

  /// Sets the value of a key that has not been set since `clear`.
  void put(Record key, const Cell<Value>& value) {
    const std::size_t place = key - keys_.begin;
    if constexpr (std::same_as<Value, bool>) {
      words_[place / 32] |= std::uint32_t{value} << (place % 32);
    } else {
      std::memcpy(words_.data() + place * words_per_value, &value, sizeof value);
    }
  }

  /// The bits of all values. Slices in which different keys are set merge by a bitwise or.
  std::span<std::uint32_t> words() { return words_; }

 private:
  static constexpr Index words_per_value = ceil_div(sizeof(Value), 4);

  Range keys_;
  Buffer<std::uint32_t> words_;
};

}  // namespace lodemill
