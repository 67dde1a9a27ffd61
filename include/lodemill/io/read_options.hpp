#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill {

/// A column of a file, by its name or its number from 1. Digits in a text are a number unless the
/// header has them as a name.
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

enum class Format { detect, csv, libsvm };

/// How to read a file. What is not given is found from the content.
struct ReadOptions {
  ColumnName label = {};                     ///< By default the last column.
  std::vector<ColumnName> columns = {};      ///< The features. By default all but the label.
  std::vector<ColumnName> ignore = {};       ///< Columns to leave out.
  std::vector<ColumnName> categorical = {};  ///< Columns whose numbers are names.
  std::optional<bool> header = {};           ///< Whether the first row names the columns.
  std::optional<char> delimiter = {};        ///< A blank stands for any run of blanks and tabs.
  Format format = Format::detect;
  std::string encoding = {};            ///< A name that iconv knows, for a file that is not UTF-8.
  std::optional<Missing> missing = {};  ///< For the methods that cannot use missing values.
  bool labelled = true;                 ///< False for a file of features only.
  /// Columns of real numbers to predict, in place of a label.
  std::vector<ColumnName> target = {};
  Index skip = 0;  ///< Leading lines to pass over.
  /// The words and numbers that mean "missing", in place of the usual ones. An empty cell always
  /// does.
  std::optional<std::vector<std::string>> missing_values = {};

  [[nodiscard]] Json to_json() const {
    const auto list = [](const std::vector<ColumnName>& names) {
      Json json = Json::array();
      for (const auto& each : names) json.push_back({each.name, each.number.value_or(0)});
      return json;
    };
    return {{"label", list({label})},
            {"columns", list(columns)},
            {"ignore", list(ignore)},
            {"categorical", list(categorical)},
            {"header", detail::or_null(header)},
            {"delimiter", delimiter.value_or('\0')},
            {"format", format},
            {"encoding", encoding},
            {"missing", detail::or_null(missing)},
            {"labelled", labelled},
            {"target", list(target)},
            {"skip", skip},
            {"missing_values", detail::or_null(missing_values)}};
  }
};

/// A data file, and how to read it.
struct File {
  template <std::convertible_to<std::filesystem::path> Path>
  File(const Path& where, ReadOptions how = {}) : path(where), options{std::move(how)} {}

  std::filesystem::path path;
  ReadOptions options;
  std::shared_ptr<const detail::Descriptor> copy;  ///< The plain text, once `spool` has stored it.
};

}  // namespace lodemill
