#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/io/detail/dictionary.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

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

/// Why a classifier must refuse the labels in `where`, or "". They are measurements if they are
/// numbers, and either fractions with many values, or mostly of values that hardly recur.
inline std::string objection_to(const Vocabulary& labels, std::string_view where,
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

/// The place of each of a dictionary's words among sorted categories.
inline std::vector<double> codes_of(const Dictionary& dictionary,
                                    std::span<const std::string> categories) {
  std::vector<double> codes;
  for (const auto& word : dictionary.words()) {
    codes.push_back(
        static_cast<double>(std::ranges::lower_bound(categories, word) - categories.begin()));
  }
  return codes;
}

}  // namespace lodemill::detail
