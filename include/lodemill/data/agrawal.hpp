#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// The options of `agrawal`, which generates synthetic loan applicants.
struct AgrawalOptions {
  LODEMILL_FIELD(int, function, "The classification function: 1, 2, 3, 6 or 7") = 7;
  LODEMILL_FIELD(Index, attributes,
                 "The number of attributes; beyond nine they are noise, and below nine those that "
                 "`function` reads are kept first") = 9;
  LODEMILL_FIELD(double, perturbation,
                 "After labelling, each value moves by up to this fraction of its range") = 0.05;
  LODEMILL_FIELD(std::uint64_t, seed, "The random seed") = default_seed;

  void check() const;
};

namespace detail {

/// One synthetic loan applicant.
class Applicant {
 public:
  enum Attribute { salary, commission, age, elevel, car, zipcode, hvalue, hyears, loan };
  static constexpr std::array<std::string_view, 9> names = {
      "salary", "commission", "age", "elevel", "car", "zipcode", "hvalue", "hyears", "loan"};

  explicit Applicant(Random& random) {
    const auto whole = [&](Index low, Index high) {
      return static_cast<double>(low + random.below(high - low + 1));
    };
    values_[salary] = random.uniform(20e3, 150e3);
    values_[commission] = values_[salary] >= 75e3 ? 0 : random.uniform(10e3, 75e3);
    values_[age] = whole(20, 80);
    values_[elevel] = whole(0, 4);
    values_[car] = whole(1, 20);
    values_[zipcode] = whole(0, 8);
    values_[hvalue] = random.uniform(house_price() / 2, house_price() * 1.5);
    values_[hyears] = whole(1, 30);
    values_[loan] = random.uniform(0, 500e3);
  }

  /// The attributes that a classification function reads.
  static std::vector<Index> inputs(int function) {
    if (function == 1) return {age};
    if (function == 2) return {salary, age};
    if (function == 3) return {age, elevel};
    if (function == 6) return {salary, commission, age};
    if (function == 7) return {salary, commission, loan};
    fail("`function` must be 1, 2, 3, 6 or 7");
  }

  [[nodiscard]] bool in_group_a(int function) const {
    const int band = int{values_[age] >= 40} + int{values_[age] >= 60};
    const double income = values_[salary] + (function == 2 ? 0 : values_[commission]);
    if (function == 1) return band != 1;
    if (function == 3)
      return values_[elevel] >= band && values_[elevel] <= (band == 0 ? 1 : band + 2);
    if (function == 7) return 2 * income / 3 - values_[loan] / 5 > 20e3;
    const double low = std::array{50e3, 75e3, 25e3}[band];
    return income >= low && income <= low + 50e3;
  }

  void perturb(Random& random, double share) {
    const auto move = [&](Attribute attribute, double low, double high) {
      const double step = share * (high - low);
      values_[attribute] = std::clamp(values_[attribute] + random.uniform(-step, step), low, high);
    };
    move(salary, 20e3, 150e3);
    if (values_[commission] > 0) move(commission, 10e3, 75e3);
    move(age, 20, 80);
    move(hvalue, house_price() / 2, house_price() * 1.5);
    move(hyears, 1, 30);
    move(loan, 0, 500e3);
  }

  double operator[](Index attribute) const { return values_[attribute]; }

 private:
  [[nodiscard]] double house_price() const { return (9 - values_[zipcode]) * 100e3; }

  std::array<double, 9> values_ = {};
};

}  // namespace detail

inline void AgrawalOptions::check() const {
  const auto needed = std::ssize(detail::Applicant::inputs(function));
  if (attributes < needed || attributes > max_width) {
    detail::fail("`attributes` must be from ", needed, " to ", max_width, " for function ",
                 function);
  }
  if (!(perturbation >= 0 && perturbation <= 1)) detail::fail("`perturbation` must be from 0 to 1");
}

/// The given rows of the endless data set of Agrawal, Imielinski and Swami (1993), with the classes
/// "A" and "B". A row depends only on its number and the options, so each rank can make its own
/// share. Values have two decimals, and so survive a text file.
inline Dataset agrawal(Range rows, const AgrawalOptions& options = {}) {
  using detail::Applicant;
  options.check();
  auto kept = Applicant::inputs(options.function);
  const auto needed = kept;
  for (Index attribute = 0; std::ssize(kept) < options.attributes; ++attribute) {
    if (std::ranges::find(needed, attribute) == needed.end()) kept.push_back(attribute);
  }
  std::ranges::sort(kept);

  std::vector<Buffer<double>> values(kept.size());
  for (auto& column : values) column.resize(rows.size());
  std::vector<Label> labels(rows.size());
  for (Index row = 0; row < rows.size(); ++row) {
    Random random{options.seed, rows.begin + row};
    Applicant applicant{random};
    labels[row] = applicant.in_group_a(options.function) ? 0 : 1;
    applicant.perturb(random, options.perturbation);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      const double value = kept[i] < 9 ? applicant[kept[i]] : random.uniform(0, 100e3);
      values[i][row] = std::nearbyint(value * 100) / 100;
    }
  }

  Schema schema{.classes = {{"A", "B"}}, .label = "group"};
  std::vector<Values> columns;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    schema.fields.push_back(kept[i] < 9 ? std::string{Applicant::names[kept[i]]}
                                        : detail::concat("noise", kept[i] - 8));
    schema.columns.push_back({schema.fields.back()});
    columns.emplace_back(std::move(values[i]));
  }
  schema.fields.push_back(schema.label);
  return {Features{std::move(columns)}, labels, std::move(schema)};
}

}  // namespace lodemill
