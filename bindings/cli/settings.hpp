#pragma once

#include <lodemill/io/read_options.hpp>
#include <nlohmann/json.hpp>

namespace cli {

namespace lm = lodemill;
using Json = nlohmann::json;

/// The output files of a SOM, besides its model file and its plot.
struct MapFiles {
  std::string planes;
  std::string csv;
  std::string som_pak;
  std::string esom;  ///< Without an extension.

  [[nodiscard]] std::string esom_file(const char* ending) const {
    return esom.empty() ? "" : esom + ending;
  }

  /// `others`, followed by the files that can be written from a saved SOM.
  [[nodiscard]] std::vector<std::string> after(std::vector<std::string> others) const {
    others.insert(others.end(), {planes, csv, som_pak, esom_file(".wts"), esom_file(".umx")});
    return others;
  }
};

/// The options that several commands share. An empty path is one that was not given.
struct Settings {
  std::vector<std::string> data;
  std::string test;
  std::string model;
  std::string output;
  std::string plot;
  std::string graphviz;
  std::string catalogue;
  std::optional<lm::Index> depth;  ///< How deep `show` prints a tree.
  std::optional<lm::Index> folds;  ///< The number of folds of `--cv`.
  std::vector<std::string> plot_columns;
  MapFiles map_files;
  lm::ReadOptions reading;
  int loader = 2;    ///< An index into `Loaders`.
  int parallel = 2;  ///< An index into `Layouts`.
  int table = 0;     ///< An index into `Tables`.
  int threads = 0;
  bool json = false;
  bool probabilities = false;
  bool decision_values = false;
  bool spread = false;
  bool novelty = false;  ///< Whether predictions are written with their novelty.
  bool importance = false;
};

}  // namespace cli
