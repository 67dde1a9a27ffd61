#pragma once

#include "lodemill/core/detail/sorted_set.hpp"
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
    if (const Index known = count_if_known(word); known != vacant) return known;
    require_utf8(word);
    words_.emplace_back(word);
    counts_.push_back(1);
    Index first = size() - 1;
    if (4 * words_.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), {});
      first = 0;
    }
    for (Index index = first; index < size(); ++index)
      find(words_[index]) = {key_of(words_[index]), index};
    return size() - 1;
  }

  /// As `add`, but returns -1 for a new word.
  Index count_if_known(std::string_view word) {
    const Index index = find(word).index;
    if (index != vacant) ++counts_[index];
    return index;
  }

  [[nodiscard]] Index size() const { return std::ssize(words_); }
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] const std::vector<Index>& counts() const { return counts_; }

 private:
  static constexpr Index vacant = -1;

  struct Slot {
    std::uint64_t key = 0;
    Index index = vacant;
  };

  /// A hash that tells all words of up to 7 bytes apart from each other and from longer ones.
  static std::uint64_t key_of(std::string_view word) {
    const auto bytes = [&]<class Word>(Word value, std::size_t place) -> std::uint64_t {
      std::memcpy(&value, word.data() + place, sizeof value);
      return value;
    };
    const std::size_t size = word.size();
    std::uint64_t key = size << 56U;
    if (size >= 8) {
      for (std::size_t place = 0; place < size; place += 8)
        key = Random::mix(key ^ bytes(key, std::min(place, size - 8)));
      return key | std::uint64_t{1} << 63U;
    }
    if (size >= 4) return key | bytes(0U, 0) | bytes(0U, size - 4) << 8 * (size - 4);
    constexpr std::uint8_t one = 0;
    return size == 0
               ? 0
               : key | bytes(one, 0) | bytes(one, size / 2) << 8U | bytes(one, size - 1) << 16U;
  }

  Slot& find(std::string_view word) {
    const std::uint64_t key = key_of(word);
    for (std::size_t place = Random::mix(key);; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.key == key ? word.size() < 8 || words_[slot.index] == word : slot.index == vacant)
        return slot;
    }
  }

  std::vector<std::string> words_;
  std::vector<Index> counts_;
  std::vector<Slot> slots_ = std::vector<Slot>(1);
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

inline constexpr std::string_view continuous_label_cure =
    "to predict them, name the column in the `target` option of a tree, an ensemble or a network; "
    "if they are classes, name it in `categorical`";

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
  for (const auto& word : dictionary.words())
    codes.push_back(static_cast<double>(index_in(categories, word)));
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
