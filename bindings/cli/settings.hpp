#pragma once

#include <lodemill/core/random.hpp>
#include <lodemill/io/read_options.hpp>
#include <lodemill/parallel/grid.hpp>
#include <string>
#include <vector>

namespace cli {

namespace lm = lodemill;

/// Where to write a map, beyond its model file and its plot.
struct MapFiles {
  std::string planes;
  std::string csv;
  std::string som_pak;
  std::string esom;  ///< Without an ending.

  [[nodiscard]] std::string esom_file(const char* ending) const {
    return esom.empty() ? "" : esom + ending;
  }

  /// Those that a saved map can give, after `others`.
  [[nodiscard]] std::vector<std::string> after(std::vector<std::string> others) const {
    others.insert(others.end(), {planes, csv, som_pak, esom_file(".wts"), esom_file(".umx")});
    return others;
  }
};

/// The options that several commands share. An empty path is one that was not given.
struct Settings {
  std::string data;
  std::string test;
  std::string model;
  std::string output;
  std::string checkpoint;
  bool resume = false;
  std::string plot;
  std::vector<std::string> plot_columns;
  MapFiles map_files;
  lm::ReadOptions reading;
  int loader = 2;    ///< A place in `Loaders`.
  int parallel = 2;  ///< A place in `Layouts`.
  int table = 0;     ///< A place in `Tables`.
  lm::Shape shape;
  int threads = 0;
  std::uint64_t seed = lm::default_seed;
  bool json = false;
  bool probabilities = false;
  bool decision_values = false;
};

}  // namespace cli
