#pragma once

#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/fields.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill {

/// A column of a file, by name or by 1-based number. A string of digits is a number unless the
/// header has it as a name.
struct ColumnName {
  ColumnName() = default;
  ColumnName(std::string text) : name{std::move(text)} {}
  ColumnName(const char* text) : name{text} {}
  template <std::integral Number>
  ColumnName(Number place) : number{static_cast<Index>(place)} {}

  [[nodiscard]] bool given() const { return !name.empty() || number; }

  std::string name;
  std::optional<Index> number;
};

/// The format of a data file. `csv` stands for any delimited text.
enum class Format { detect, csv, libsvm, npy, hdf5 };
constexpr auto names_of(Format) { return std::array{"detect", "csv", "libsvm", "npy", "hdf5"}; }

/// How to read a file. Options that are not set are detected from its content.
struct ReadOptions {
  LODEMILL_FIELD(ColumnName, label,
                 "The label column, by name or by number from 1; by default the last") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, columns,
                 "The feature columns; by default all but the label") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, ignore, "Columns to leave out") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, categorical,
                 "Numeric columns to treat as categorical") = {};
  LODEMILL_FIELD(std::optional<bool>, header,
                 "Whether the first row names the columns; by default detected") = {};
  LODEMILL_FIELD(std::optional<char>, delimiter,
                 "The character between fields, where a blank means any run of blanks and tabs; by "
                 "default detected") = {};
  LODEMILL_FIELD(Format, format,
                 "The kind of file. Arrays are detected by the ending of their name, and text by "
                 "its content") = Format::detect;
  LODEMILL_FIELD(
      std::string, encoding,
      "The file's encoding, by its iconv name, such as windows-1252; by default UTF-8") = {};
  LODEMILL_FIELD(
      std::optional<Missing>, missing,
      "How to handle missing values that the method cannot use; by default an error") = {};
  LODEMILL_FIELD(bool, labelled, "Whether the file has a label column") = true;
  LODEMILL_FIELD(std::vector<ColumnName>, target,
                 "The columns of real targets to predict, in place of a label column") = {};
  LODEMILL_FIELD(Index, skip, "The number of leading lines to skip") = 0;
  LODEMILL_FIELD(std::optional<std::vector<std::string>>, missing_values,
                 "What means missing. Numbers, such as -9999, add to the default marks, and a list "
                 "with a word replaces them; by default NA, ? and the like") = {};
  LODEMILL_FIELD(ColumnName, weight,
                 "The column of each row's weight in training, or of its mass in a catalogue of "
                 "clusters; it is no feature") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, keep,
                 "Columns, such as an identifier, whose text is copied to the predictions; they "
                 "are no features") = {};
};

/// A data file, or several that are taken in order, and how to read them. A path into an HDF5 file
/// is written `file.h5:/group`.
struct File {
  template <std::convertible_to<std::filesystem::path> Path>
  File(const Path& where, ReadOptions how = {}) : path(where), options{std::move(how)} {}

  /// Several files, such as one from each rank of a simulation.
  template <std::convertible_to<std::filesystem::path> Path>
  File(const std::vector<Path>& paths, ReadOptions how = {}) : options{std::move(how)} {
    if (paths.empty()) return;
    path = paths.front();
    more.assign(paths.begin() + 1, paths.end());
  }

  /// Each of the files by itself.
  [[nodiscard]] std::vector<File> parts() const {
    std::vector<File> all{*this};
    all.front().more.clear();
    for (const auto& other : more) all.emplace_back(other, options);
    return all;
  }

  /// The `format` option, or else the format of an array by the name of the first file.
  [[nodiscard]] Format format() const {
    if (options.format != Format::detect) return options.format;
    const std::string name = path.string();
    const std::string ending = std::filesystem::path{name.substr(0, name.rfind(":/"))}.extension();
    for (const char* known : {".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4"}) {
      if (ending == known) return Format::hdf5;
    }
    return path.extension() == ".npy" ? Format::npy : Format::detect;
  }

  /// The first path, without any part inside an HDF5 file.
  [[nodiscard]] std::filesystem::path on_disk() const {
    return format() == Format::hdf5 ? path.string().substr(0, path.string().rfind(":/"))
                                    : path.string();
  }

  /// Whether it is a single text file, whose rows the linear methods fetch as they need them.
  [[nodiscard]] bool is_one_text() const { return more.empty() && format() < Format::npy; }

  std::filesystem::path path;
  std::vector<std::filesystem::path> more;  ///< The files after the first.
  ReadOptions options;
  std::shared_ptr<const detail::Descriptor> copy;  ///< The plain text, once `spool` has stored it.
};

}  // namespace lodemill
