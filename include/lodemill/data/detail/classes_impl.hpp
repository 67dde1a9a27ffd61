#pragma once

#include "lodemill/data/classes.hpp"
#include "lodemill/data/detail/names.hpp"

namespace lodemill {

LODEMILL_API Classes Classes::named(const std::vector<std::string>& spellings) {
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
    if (const auto value = integer_value(name)) by_value.emplace(*value, name);
  }
  if (by_value.size() == shortest.size()) {
    classes = {};
    for (const auto& [label, name] : by_value) {
      classes.labels.push_back(label);
      classes.names.push_back(name);
    }
  } else if (const auto value = [](const std::string& name) { return detail::parse_number(name); };
             std::ranges::all_of(classes.names, &std::optional<double>::has_value, value)) {
    std::ranges::stable_sort(classes.names, {}, value);
  }
  return classes;
}

LODEMILL_API std::optional<Label> Classes::integer_value(std::string_view name) {
  const auto value = detail::parse_integer<Label>(detail::loose_key(name));
  return value != no_label && detail::parse_number(name) ? value : std::nullopt;
}

LODEMILL_API std::map<std::string, Index> Classes::places() const {
  std::map<std::string, Index> result;
  for (Index i = 0; i < size(); ++i) result.emplace(detail::class_key(names[i]), i);
  return result;
}

LODEMILL_API void Classes::check() const {
  if (size() > max_classes) {
    detail::fail("there are ", size(), " classes; the limit is ", max_classes);
  }
  if (labels.size() != names.size() ||
      std::ranges::adjacent_find(labels, std::greater_equal{}) != labels.end()) {
    detail::fail("the classes need one label for each name, in rising order");
  }
  if (std::ssize(places()) != size()) detail::fail("two classes have the same name");
}

LODEMILL_API std::vector<double> ClassWeights::of(const Classes& classes,
                                                  std::span<const Index> rows) const {
  std::vector<double> weights(classes.size(), 1);
  detail::NameMatcher match{classes.names};
  for (const auto& [name, weight] : by_name) {
    const auto place = match(name);
    if (!place) {
      detail::fail("a weight is given for ", detail::quote(name), ", but that is not a class");
    }
    if (!(weight >= 1e-9 && weight <= 1e9)) {
      detail::fail("the weight of class ", detail::quote(name), " must be from 1e-9 to 1e9");
    }
    weights[*place] = weight;
  }
  if (!balanced) return weights;
  const auto total = static_cast<double>(std::reduce(rows.begin(), rows.end()));
  const auto present = static_cast<double>(std::ssize(rows) - std::ranges::count(rows, 0));
  for (Index i = 0; i < classes.size(); ++i) {
    if (rows[i] > 0) weights[i] *= total / (present * static_cast<double>(rows[i]));
  }
  return weights;
}

}  // namespace lodemill
