#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/index.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/io/detail/cells.hpp"

namespace lodemill::detail {

/// Numbers words in the order in which they come, and counts them.
class Dictionary {
 public:
  /// The word's number. Throws if a new word is not UTF-8.
  Index add(std::string_view word) {
    if (2 * words_.size() >= slots_.size()) grow();
    std::int32_t& slot = find(word);
    if (slot == vacant) {
      require_utf8(word);
      words_.emplace_back(word);
      counts_.push_back(0);
      slot = static_cast<std::int32_t>(words_.size() - 1);
    }
    ++counts_[slot];
    return slot;
  }

  [[nodiscard]] Index size() const { return std::ssize(words_); }
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] const std::vector<Index>& counts() const { return counts_; }

 private:
  static constexpr std::int32_t vacant = -1;

  std::int32_t& find(std::string_view word) {
    std::uint64_t hash = 0;
    for (const char letter : word) hash = hash * 257 + static_cast<unsigned char>(letter);
    for (std::size_t place = Random::mix(hash);; ++place) {
      std::int32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == vacant || words_[slot] == word) return slot;
    }
  }

  void grow() {
    slots_.assign(slots_.empty() ? 16 : 2 * slots_.size(), vacant);
    for (std::int32_t number = 0; number < size(); ++number) find(words_[number]) = number;
  }

  std::vector<std::string> words_;
  std::vector<Index> counts_;
  std::vector<std::int32_t> slots_;
};

}  // namespace lodemill::detail
