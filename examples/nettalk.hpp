// The NETtalk corpus and its encoding, after Sejnowski and Rosenberg (1987).

#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <lodemill/core/eigen.hpp>
#include <lodemill/core/error.hpp>
#include <lodemill/core/index.hpp>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace nettalk {

using lodemill::Index;
using Windows = Eigen::SparseMatrix<float, Eigen::RowMajor>;

/// Each letter has a phoneme and a mark of stress.
struct Word {
  std::string letters, phonemes, stress;
};

inline std::ifstream open(const std::filesystem::path& path) {
  std::ifstream file{path};
  if (!file) throw lodemill::Error{"cannot read " + path.string()};
  return file;
}

/// Lines that are not entries, such as the corpus's preface, are passed over.
inline std::vector<Word> read_corpus(const std::filesystem::path& path) {
  std::vector<Word> words;
  std::ifstream file = open(path);
  for (std::string line; std::getline(file, line);) {
    Word word;
    std::istringstream{line} >> word.letters >> word.phonemes >> word.stress;
    if (!word.letters.empty() && word.phonemes.size() == word.letters.size() &&
        word.stress.size() == word.letters.size() &&
        word.stress.find_first_not_of("<>012-") == std::string::npos) {
      words.push_back(word);
    }
  }
  if (words.empty()) throw lodemill::Error{path.string() + " has no entries of the NETtalk corpus"};
  return words;
}

/// A row for each letter: it and three on either side, each as one of 29 inputs. Those after the
/// alphabet stand for the space around a word, a full stop, and any other sign.
inline Windows windows_of(std::span<const Word> words) {
  std::vector<Eigen::Triplet<float, Index>> ones;
  Index rows = 0;
  for (const Word& word : words) {
    const std::string padded = "   " + word.letters + "   ";
    for (std::size_t first = 0; first < word.letters.size(); ++first, ++rows) {
      for (Index i = 0; i < 7; ++i) {
        const auto code = std::string_view{"abcdefghijklmnopqrstuvwxyz ."}.find(
            static_cast<char>(padded[first + i] | ' '));
        ones.emplace_back(rows, 29 * i + std::min<std::size_t>(code, 28), 1);
      }
    }
  }
  Windows windows(rows, 7 * 29);
  windows.setFromTriplets(ones.begin(), ones.end());
  return windows;
}

inline std::string phonemes_of(std::span<const Word> words) {
  std::string all;
  for (const Word& word : words) all += word.phonemes;
  return all;
}

/// The paper's 26 outputs: 21 features of articulation, and 5 of stress.
class Articulation {
 public:
  static constexpr const char* phoneme_table = "nettalk_phoneme_features.tsv";
  static constexpr const char* stress_table = "nettalk_stress_features.tsv";

  /// Each table has a header, and then a symbol and its features, as 0 or 1, on each line.
  explicit Articulation(const std::filesystem::path& folder)
      : phonemes_{read(folder / phoneme_table, 21)}, stresses_{read(folder / stress_table, 5)} {}

  [[nodiscard]] Eigen::MatrixXd targets_of(std::span<const Word> words) const {
    Eigen::MatrixXd targets(phonemes_of(words).size(), 26);
    Index row = 0;
    for (const Word& word : words) {
      for (std::size_t i = 0; i < word.letters.size(); ++i)
        targets.row(row++) << phonemes_.at(word.phonemes[i]), stresses_.at(word.stress[i]);
    }
    return targets;
  }

  /// The phoneme whose features make the smallest angle with the outputs.
  [[nodiscard]] char nearest(std::span<const double> outputs) const {
    const Eigen::Map<const Eigen::RowVectorXd> heard{outputs.data(), 21};
    return std::ranges::max_element(
               phonemes_, {},
               [&](const auto& entry) { return entry.second.dot(heard) / entry.second.norm(); })
        ->first;
  }

 private:
  using Table = std::map<char, Eigen::RowVectorXd>;

  static Table read(const std::filesystem::path& path, Index width) {
    std::ifstream file = open(path);
    std::string header;
    std::getline(file, header);
    Table table;
    for (char symbol = 0; file >> symbol;) {
      table[symbol].resize(width);
      for (double& feature : table[symbol]) file >> feature;
      if (!file)
        throw lodemill::Error{path.string() + ": each symbol needs " + std::to_string(width) +
                              " features"};
    }
    return table;
  }

  Table phonemes_;
  Table stresses_;
};

}  // namespace nettalk
