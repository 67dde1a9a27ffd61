#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/cells.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/policy/row_map.hpp"

namespace lodemill::detail {

/// A hash table that indexes distinct strings in order of first occurrence, and counts them.
class Dictionary {
 public:
  /// Returns the word's index. Throws if a new word is not UTF-8.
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

/// The words of a column on all ranks, sorted, with how often each occurs.
using Vocabulary = std::map<std::string, Index>;

inline void add_words(Vocabulary& vocabulary, const Dictionary& dictionary) {
  for (Index i = 0; i < dictionary.size(); ++i) {
    vocabulary[dictionary.words()[i]] += dictionary.counts()[i];
  }
}

/// Gives each rank the sum of all ranks' vocabularies. Collective.
inline void merge(const Communicator& ranks, std::vector<Vocabulary>& vocabularies) {
  if (ranks.size() == 1) return;
  const auto all = all_gather_json(ranks, vocabularies);
  for (std::size_t i = 0; i < vocabularies.size(); ++i) {
    vocabularies[i].clear();
    for (const auto& theirs : all) {
      for (const auto& [word, count] : theirs[i].items())
        vocabularies[i][word] += count.get<Index>();
    }
  }
}

inline std::vector<std::string> words_of(const Vocabulary& vocabulary) {
  std::vector<std::string> words;
  words.reserve(vocabulary.size());
  for (const auto& [word, count] : vocabulary) words.push_back(word);
  return words;
}

/// An error message if the labels in `where` look like a regression target, or else "". They do if
/// they are numeric, and either take many non-integer values, or most values hardly recur.
inline std::string continuous_label_error(const Vocabulary& labels, std::string_view where,
                                          std::string_view cure) {
  const Index values = std::ssize(labels);
  Index rows = 0;
  Index rare = 0;
  bool fractions = false;
  for (const auto& [word, count] : labels) {
    if (!looks_numeric(word)) return "";
    rows += count;
    rare += Index{count <= 2};
    const auto value = parse_cell(word, word.find(',') == std::string::npos ? '.' : ',');
    fractions = fractions || (value && std::trunc(*value) != *value);
  }
  const bool mostly_rare = 2 * rare > values && rows < 5 * values;
  if (values > 20 ? !fractions && !mostly_rare : values < 8 || !fractions || !mostly_rare)
    return "";
  return concat("the ", values, " different numbers in ", where,
                " look like measurements, not classes; ", cure);
}

/// The label of each of a dictionary's words.
inline std::vector<Label> labels_of(const Dictionary& dictionary, const Classes& classes) {
  const auto places = classes.places();
  std::vector<Label> labels;
  for (const auto& word : dictionary.words()) {
    labels.push_back(classes.labels[places.at(class_key(word))]);
  }
  return labels;
}

/// The index of each of a dictionary's words in the sorted `categories`.
inline std::vector<double> codes_of(const Dictionary& dictionary,
                                    std::span<const std::string> categories) {
  std::vector<double> codes;
  for (const auto& word : dictionary.words()) {
    codes.push_back(
        static_cast<double>(std::ranges::lower_bound(categories, word) - categories.begin()));
  }
  return codes;
}

/// Replaces each row's dictionary index in `values` by its entry in `table_of(thread)`, for the
/// thread that parsed its block. NaN and `no_label` stay.
template <class Value, class TableOf>
void remap_indices(int threads, std::span<const Block> blocks, std::span<const int> thread_of,
                   std::span<Value> values, TableOf table_of) {
  std::vector<std::vector<Value>> tables(threads);
  for (int thread = 0; thread < threads; ++thread) tables[thread] = table_of(thread);
  parallel_for(threads, std::ssize(blocks), [&](Index i, int /*thread*/) {
    const Range rows = blocks[i].rows;
    for (Value& value : values.subspan(rows.begin - blocks[0].rows.begin, rows.size())) {
      if (std::isgreaterequal(value, 0)) value = tables[thread_of[i]][static_cast<Index>(value)];
    }
  });
}

}  // namespace lodemill::detail
