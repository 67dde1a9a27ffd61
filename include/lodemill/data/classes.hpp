#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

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

  /// The classes that `spellings` name, whatever their order. Distinct integers are their own
  /// labels; other names are sorted, and numbered from 0.
  LODEMILL_API static Classes named(const std::vector<std::string>& spellings);

  /// The integer that a name stands for, in any notation.
  LODEMILL_API static std::optional<Label> integer_value(std::string_view name);

  [[nodiscard]] Index size() const { return std::ssize(names); }

  /// The index of a label in `labels`.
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

  /// The index of each class, by the `class_key` of its name.
  [[nodiscard]] LODEMILL_API std::map<std::string, Index> places() const;

  /// Throws unless each class has a name and a label of its own.
  LODEMILL_API void check() const;

  friend bool operator==(const Classes&, const Classes&) = default;
};

/// How much a row of each class counts: `{.by_name = {{"fraud", 20}}}` or `{.balanced = true}`.
struct ClassWeights {
  std::vector<std::pair<std::string, double>> by_name = {};  ///< Other classes have the weight 1.
  /// Also multiply each weight by rows / (classes * rows of the class), as scikit-learn does.
  bool balanced = false;

  /// The weight of each class, given how many rows it has. Throws on a name that is no class.
  [[nodiscard]] LODEMILL_API std::vector<double> of(const Classes& classes,
                                                    std::span<const Index> rows) const;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/classes_impl.hpp"
#endif
