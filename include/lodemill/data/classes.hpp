#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/detail/number.hpp"

namespace lodemill {

/// The number that stands for a class in `y` and in predictions.
using Label = std::int64_t;

/// Stands in `y` for an empty label cell of a file that was read for a model to predict.
inline constexpr Label no_label = std::numeric_limits<Label>::min();

inline constexpr Index max_classes = 65'535;

/// The classes of a data set or a model: the name of each, and its label.
struct Classes {
  std::vector<std::string> names = {};
  std::vector<Label> labels = {};  ///< Rising. A `Dataset` fills in 0, 1, 2... if there are none.

  /// The classes that `spellings` name, whatever their order. Different whole numbers are their own
  /// labels; other names are sorted, and numbered from 0.
  static Classes named(const std::vector<std::string>& spellings) {
    std::map<std::string, std::string> shortest;
    for (const auto& spelling : spellings) {
      auto& name = shortest.try_emplace(detail::class_key(spelling), spelling).first->second;
      if (std::pair{spelling.size(), spelling} < std::pair{name.size(), name}) name = spelling;
    }
    Classes classes;
    std::map<Label, std::string> by_value;
    for (const auto& [key, name] : shortest) {
      classes.labels.push_back(classes.size());
      classes.names.push_back(name);
      if (const auto value = whole_value(name)) by_value.emplace(*value, name);
    }
    if (by_value.size() == shortest.size()) {
      classes = {};
      for (const auto& [label, name] : by_value) {
        classes.labels.push_back(label);
        classes.names.push_back(name);
      }
    } else if (const auto value =
                   [](const std::string& name) { return detail::parse_number(name); };
               std::ranges::all_of(classes.names, &std::optional<double>::has_value, value)) {
      std::ranges::stable_sort(classes.names, {}, value);
    }
    return classes;
  }

  /// The whole number that a name stands for, in any notation.
  static std::optional<Label> whole_value(std::string_view name) {
    const auto value = detail::parse_integer<Label>(detail::loose_key(name));
    return value != no_label && detail::parse_number(name) ? value : std::nullopt;
  }

  [[nodiscard]] Index size() const { return std::ssize(names); }

  /// The place of a label in `labels`.
  [[nodiscard]] std::optional<Index> find(Label label) const {
    const auto place = std::ranges::lower_bound(labels, label);
    if (place == labels.end() || *place != label) return {};
    return place - labels.begin();
  }

  /// Throws if no class has this label.
  [[nodiscard]] Index index(Label label) const {
    const auto place = find(label);
    if (!place) detail::fail("no class has the label ", label);
    return *place;
  }

  /// The class's name as the user spelled it. Throws if no class has this label.
  [[nodiscard]] const std::string& name(Label label) const { return names[index(label)]; }

  /// The place of each class, by the `class_key` of its name.
  [[nodiscard]] std::map<std::string, Index> places() const {
    std::map<std::string, Index> result;
    for (Index i = 0; i < size(); ++i) result.emplace(detail::class_key(names[i]), i);
    return result;
  }

  /// Throws unless each class has a name and a label of its own.
  void check() const {
    if (size() > max_classes) {
      detail::fail("there are ", size(), " classes; the limit is ", max_classes);
    }
    if (labels.size() != names.size() ||
        std::ranges::adjacent_find(labels, std::greater_equal{}) != labels.end()) {
      detail::fail("the classes need one label for each name, in rising order");
    }
    if (std::ssize(places()) != size()) detail::fail("two classes have the same name");
  }

  friend bool operator==(const Classes&, const Classes&) = default;
};

}  // namespace lodemill
