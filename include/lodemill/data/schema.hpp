#pragma once

#include "lodemill/data/classes.hpp"

namespace lodemill {

inline constexpr Index max_width = Index{1} << 26;
inline constexpr Index max_categories = Index{1} << 20;

namespace detail {

LODEMILL_API bool is_utf8(std::string_view text);

/// Whether over 90% of a column's values are distinct, as those of an ID column are.
constexpr bool looks_like_identifiers(Index different, Index rows) {
  return rows >= 50 && 10 * different > 9 * rows;
}

}  // namespace detail

/// A feature. A categorical one holds indices into `categories`. NaN marks a missing value.
struct Column {
  std::string name = {};
  std::vector<std::string> categories = {};

  friend bool operator==(const Column&, const Column&) = default;
};

/// What becomes of missing values in the methods that cannot use them. Under `drop`, a row to
/// predict is treated as under `mean`. Under both, a row without a label is left out of training.
enum class Missing {
  error,  ///< They are refused, also in prediction.
  drop,   ///< Such rows are left out of training.
  mean    ///< A number becomes its column's mean, and a category none of the known ones.
};

constexpr auto names_of(Missing) { return std::array{"error", "drop", "mean"}; }

namespace detail {

/// Whether a row without its label or target is left out of training, and not refused.
constexpr bool drops_unlabelled(std::optional<Missing> missing) { return missing > Missing::error; }

}  // namespace detail

/// What the numbers of a data set mean. A model keeps the schema of its training data.
struct Schema {
  std::vector<Column> columns = {};  ///< Empty if the features are numeric and known by position.
  Classes classes = {};
  std::string label = {};                 ///< The name of the label column.
  std::vector<std::string> fields = {};   ///< All columns of the file, to read one with no header.
  Index width = 0;                        ///< The number of features. A `Dataset` fills it in.
  bool sparse = false;                    ///< Absent features are zero, so any width fits.
  std::optional<Missing> missing = {};    ///< Unset for the tree and the SOM, which use NaN.
  std::vector<std::string> targets = {};  ///< The names of the real values to predict, if any.
  /// The strings that meant "missing" in the training file, if they were not the default ones.
  std::optional<std::vector<std::string>> missing_values = {};

  [[nodiscard]] std::string name(Index column) const {
    return columns.empty() ? detail::concat('x', column) : columns[column].name;
  }

  [[nodiscard]] std::vector<std::string> column_names() const {
    std::vector<std::string> names;
    for (const auto& column : columns) names.push_back(column.name);
    return names;
  }

  /// The columns of a file that has just the named features, and then the label or the targets.
  [[nodiscard]] std::vector<std::string> usual_fields() const {
    auto names = column_names();
    if (names.empty()) return names;
    if (!label.empty()) names.push_back(label);
    names.insert(names.end(), targets.begin(), targets.end());
    return names;
  }

  /// The numbers that a supervised model gives for a row: one for each target, or for each class.
  [[nodiscard]] Index outputs() const {
    return targets.empty() ? classes.size() : std::ssize(targets);
  }

  [[nodiscard]] bool categorical(Index column) const {
    return !columns.empty() && !columns[column].categories.empty();
  }

  /// Throws unless the members are consistent, and the names are UTF-8 and unique.
  LODEMILL_API void check() const;

  friend bool operator==(const Schema&, const Schema&) = default;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/schema_impl.hpp"
#endif
