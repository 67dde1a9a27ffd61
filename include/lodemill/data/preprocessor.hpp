#pragma once

#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/data/standardization.hpp"

namespace lodemill {

/// Turns a row's features into a method's inputs. Training fits it, the model keeps it, and both
/// training and prediction use it.
///
/// A number is checked, replaced by its feature's mean if it is missing, and then standardised. A
/// category is one-hot encoded; a missing or unknown one gives all zeros.
class Preprocessor {
 public:
  Preprocessor() = default;

  /// Without `means`, a missing number is refused. Features beyond the end of `scaling` keep their
  /// values, and those beyond the end of `means` have the mean 0.
  explicit Preprocessor(Schema schema, Standardization scaling = {}, std::vector<double> means = {})
      : schema_{std::move(schema)},
        one_hot_{schema_},
        scaling_{std::move(scaling)},
        means_{std::move(means)} {
    scaling_.check(std::ssize(scaling_.scales));
    if (std::max(std::ssize(means_), std::ssize(scaling_.scales)) > schema_.width ||
        !detail::all_finite(means_))
      detail::fail("each feature needs a finite mean, and no more than one mean and one scale");
    for (Index feature = 0; feature < std::ssize(scaling_.offsets); ++feature) {
      if (scaling_.offsets[feature] != 0) centred_.push_back(feature);
    }
  }

  /// A preprocessor that leaves missing numbers as NaN, for a method that handles them.
  static Preprocessor keeping_missing(Schema schema, Standardization scaling = {}) {
    Preprocessor preprocessor{std::move(schema), std::move(scaling)};
    preprocessor.keeps_missing_ = true;
    return preprocessor;
  }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const detail::OneHot& one_hot() const { return one_hot_; }
  [[nodiscard]] const Standardization& scaling() const { return scaling_; }
  [[nodiscard]] const std::vector<double>& means() const { return means_; }
  [[nodiscard]] Index inputs() const { return one_hot_.inputs(); }

  /// Throws unless rows of this width fit. After training on sparse rows any width does: absent
  /// features are 0, and unknown ones are left out.
  void require_fit(Index width) const {
    if (!schema_.sparse) detail::require_width(width, schema_);
  }

  void require_fit(const Features& x) const {
    x.check();
    if (x.sparse() == nullptr && x.rows() > 0) require_fit(x.width());
  }

  /// The input of a numeric feature.
  [[nodiscard]] double number(Index feature, double value) const {
    return scaling_(feature, checked(feature, value));
  }

  /// Calls `set(input, value)` for the inputs of a row, in rising order. Those that it leaves out
  /// are 0. `row.for_each(see)` calls `see(feature, value)` in rising order, and may leave out
  /// zeros.
  template <class Row, class Set>
  void for_each_input(const Row& row, Set set) const {
    if (schema_.columns.empty() && scaling_.scales.empty()) {
      // Most sparse data needs only the check, and this loop is twice as fast.
      return row.for_each([&, width = schema_.width](Index feature, double value) {
        if (feature < width) set(feature, checked(feature, value));
      });
    }
    const auto put = [&](Index feature, double value) {
      if (one_hot_.categories(feature) == 0)
        return set(one_hot_.first_input(feature), number(feature, value));
      if (const auto [input, one] = one_hot_(feature, value); one != 0) set(input, one);
    };
    auto centred = centred_.begin();
    row.for_each([&](Index feature, double value) {
      if (feature >= schema_.width) return;
      for (; centred != centred_.end() && *centred <= feature; ++centred) {
        if (*centred < feature) put(*centred, 0);
      }
      put(feature, value);
    });
    for (; centred != centred_.end(); ++centred) put(*centred, 0);
  }

  /// Writes some `inputs` of `count` rows of `x`, row after row. `row_at(i)` is row i's index.
  /// It never writes -0, so equal rows have equal bits. It is fastest on up to about 128 rows.
  template <class T, class RowAt>
  void write(const Features& x, Index count, RowAt row_at, Range inputs, T* out) const {
    const Index width = inputs.size();
    const auto put = [&](Index i, Index input, double value) {
      if (inputs.contains(input))
        out[i * width + input - inputs.begin] = static_cast<T>(value + 0.0);
    };
    const bool by_rows = x.sparse() != nullptr || x.width() != this->inputs() || has_categories();
    if (by_rows) std::fill_n(out, count * width, T{0});
    for (Index i = 0; by_rows && i < count; ++i)
      for_each_input(detail::FeatureRow{x, row_at(i)},
                     [&](Index input, double value) { put(i, input, value); });
    for (Index feature = inputs.begin; !by_rows && feature < inputs.end; ++feature) {
      const double offset = scaling_.offset(feature);
      const double scale = scaling_.scale(feature);
      T* const column = out + (feature - inputs.begin);
      x.column(feature).with_data([=, this](const auto* data, Index stride) {
        for (Index i = 0; i < count; ++i) {
          const double value = checked(feature, data[row_at(i) * stride]);
          column[i * width] = static_cast<T>((value - offset) * scale + 0.0);
        }
      });
    }
  }

  /// Writes all inputs of a range of rows, row after row.
  template <class T>
  void write(const Features& x, Range rows, T* out) const {
    for (Index first = rows.begin; first < rows.end; first += 128)
      write(
          x, std::min<Index>(128, rows.end - first), [first](Index i) { return first + i; },
          {0, inputs()}, out + (first - rows.begin) * inputs());
  }

  friend bool operator==(const Preprocessor&, const Preprocessor&) = default;

 private:
  [[nodiscard]] bool has_categories() const {
    return std::ranges::any_of(schema_.columns,
                               [](const Column& column) { return !column.categories.empty(); });
  }

  [[nodiscard]] double checked(Index feature, double value) const {
    return detail::is_usable(value, 0) ? value : impute(feature, value);
  }

  [[nodiscard, gnu::cold, gnu::noinline]] double impute(Index feature, double value) const {
    if (!std::isnan(value) || (means_.empty() && !keeps_missing_))
      detail::fail("column ", detail::quote(schema_.name(feature)), ": ",
                   detail::why_unusable(value, false));
    return keeps_missing_ ? value : feature < std::ssize(means_) ? means_[feature] : 0;
  }

  Schema schema_;
  detail::OneHot one_hot_;
  Standardization scaling_;
  std::vector<double> means_;
  std::vector<Index> centred_;  // The features with a non-zero offset.
  bool keeps_missing_ = false;
};

}  // namespace lodemill
