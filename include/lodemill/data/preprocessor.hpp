#pragma once

#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/data/scale.hpp"
#include "lodemill/data/standardization.hpp"

namespace lodemill {

/// Turns a row's features into a method's inputs. Training fits it, the model keeps it, and both
/// training and prediction use it.
///
/// A number is checked, put on its feature's scale, replaced by the mean there if it is missing,
/// and then standardised. A category is one-hot encoded; a missing or unknown one gives all zeros.
class Preprocessor {
 public:
  /// Sums of inputs up to this size stay finite in floats.
  static constexpr double plain_limit = 1e20;

  Preprocessor() = default;

  /// Without `means`, a missing number is refused. Features beyond the end of `scaling` keep their
  /// values, and those beyond the end of `means` have the mean 0.
  explicit Preprocessor(Schema schema, Standardization scaling = {}, std::vector<double> means = {},
                        std::vector<Transform> transforms = {})
      : schema_{std::move(schema)},
        one_hot_{schema_},
        scaling_{std::move(scaling)},
        means_{std::move(means)},
        transforms_{std::move(transforms)} {
    scaling_.check(transforms_.empty() ? std::ssize(scaling_.scales) : schema_.width);
    detail::check_transforms(transforms_, schema_.width);
    if (std::max(std::ssize(means_), std::ssize(scaling_.scales)) > schema_.width ||
        !detail::all_finite(means_))
      detail::fail("each feature needs a finite mean, and no more than one mean and one scale");
    for (Index feature = 0;
         feature < std::max(std::ssize(scaling_.offsets), std::ssize(schema_.columns)); ++feature) {
      if (scaling_.offset(feature) != 0 || one_hot_.categories(feature) > 0 ||
          !detail::transform_of(transforms_, feature).takes(0))
        shifted_.push_back(feature);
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
  /// One for each feature, or none if all are on a linear scale.
  [[nodiscard]] const std::vector<Transform>& transforms() const { return transforms_; }
  [[nodiscard]] Index inputs() const { return one_hot_.inputs(); }

  /// The number of features for which the value 0 gives an input that is not 0.
  [[nodiscard]] Index shifted() const { return std::ssize(shifted_); }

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
    if (transforms_.empty() || !detail::is_usable(value, 0))
      return scaling_(feature, checked(feature, value));
    if (!transforms_[feature].takes(value))
      detail::fail("column ", detail::quote(schema_.name(feature)), ": ", value,
                   detail::no_logarithm);
    return scaling_(feature, transforms_[feature](value));
  }

  /// The derivative of a feature's input by its value: 0 for a category, or if it is missing.
  [[nodiscard]] double slope(Index feature, double value) const {
    if (one_hot_.categories(feature) > 0 || std::isnan(value)) return 0;
    return transforms_.empty()
               ? scaling_.scale(feature)
               : scaling_.scale(feature) / transforms_[feature].inverse_slope(value);
  }

  /// Calls `set(input, value)` for the inputs of a row, in rising order. Those that it leaves out
  /// are 0. `row.for_each(visit)` calls `visit(feature, value)` in rising order, and may leave out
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
    detail::for_each_with_zeros(row, schema_.width, shifted_, put);
  }

  /// Whether each column of `x` is one input.
  [[nodiscard]] bool maps_columns_of(const Features& x) const {
    return x.sparse() == nullptr && x.width() == inputs() && one_hot_.is_identity();
  }

  /// Writes some `inputs` of `count` rows of `x`, `stride` apart or else back to back. `row_at(i)`
  /// is row i's index. It never writes -0, so equal rows have equal bits. It is fastest on up to
  /// about 128 rows. If it returns true, no input is beyond `plain_limit`.
  template <class T, class RowAt>
  bool write(const Features& x, Index count, RowAt row_at, Range inputs, T* out,
             Index stride = 0) const {
    stride = std::max(stride, inputs.size());
    if (maps_columns_of(x) && write_plain(x, count, row_at, inputs, out, stride)) return true;
    for (Index i = 0; i < count; ++i)
      write_checked(detail::FeatureRow{x, row_at(i)}, inputs, out + i * stride);
    return false;
  }

  /// Writes all inputs of one row. If it returns true, none is beyond `plain_limit`.
  template <class T>
  bool write(RowView row, T* out) const {
    Index others = Index{row.size() != inputs() || !one_hot_.is_identity() || !transforms_.empty()};
    if (others == 0 && std::ssize(scaling_.scales) == inputs()) {
      row.for_each([&, offsets = scaling_.offsets.data(), scales = scaling_.scales.data()](
                       Index i, double value) {
        out[i] = plain_input<T>(value, offsets[i], scales[i], others);
      });
    } else if (others == 0 && scaling_.scales.empty()) {
      row.for_each([&](Index i, double value) { out[i] = plain_input<T>(value, 0, 1, others); });
    } else if (others == 0) {
      row.for_each([&](Index i, double value) {
        out[i] = plain_input<T>(value, scaling_.offset(i), scaling_.scale(i), others);
      });
    }
    if (others > 0) write_checked(row, {0, inputs()}, out);
    return others == 0;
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
  /// Standardises a value, and increments `others` if it is missing or extreme.
  template <class T>
  static T plain_input(double value, double offset, double scale, Index& others) {
    const double input = (value - offset) * scale + 0.0;
    others += Index{!detail::is_usable(value, 0)} | Index{std::abs(input) > plain_limit};
    return static_cast<T>(input);
  }

  template <class T, class Row>
  [[gnu::noinline]] void write_checked(const Row& row, Range inputs, T* out) const {
    std::fill_n(out, inputs.size(), T{0});
    for_each_input(row, [&](Index input, double value) {
      if (inputs.contains(input)) out[input - inputs.begin] = static_cast<T>(value + 0.0);
    });
  }

  /// `write` in loops that vectorise. Returns false if a value is missing or extreme.
  template <class T, class RowAt>
  bool write_plain(const Features& x, Index count, RowAt row_at, Range inputs, T* out,
                   Index stride) const {
    Index unusable = 0;
    const auto input = [&unusable](double value, double offset, double scale) {
      return plain_input<T>(value, offset, scale, unusable);
    };
    const auto by_rows = [&](auto offset_at, auto scale_at) {
      x.with_column(0, [&](const auto* data, Index step) {
        for (Index i = 0; i < count; ++i) {
          const auto* const row = data + row_at(i) * step;
          for (Index j = inputs.begin; j < inputs.end; ++j)
            out[i * stride + j - inputs.begin] = input(row[j], offset_at(j), scale_at(j));
        }
      });
      return unusable == 0;
    };
    const bool wide = x.row_major() && inputs.size() >= 8 && transforms_.empty();
    if (wide && scaling_.scales.empty())
      return by_rows([](Index) { return 0.0; }, [](Index) { return 1.0; });
    if (wide && inputs.end <= std::ssize(scaling_.scales))
      return by_rows([own = scaling_.offsets.data()](Index j) { return own[j]; },
                     [own = scaling_.scales.data()](Index j) { return own[j]; });
    for (Index feature = inputs.begin; feature < inputs.end; ++feature) {
      x.with_column(
          feature, [&, column = out + (feature - inputs.begin), offset = scaling_.offset(feature),
                    scale = scaling_.scale(feature)](const auto* data, Index step) {
            const Transform transform = detail::transform_of(transforms_, feature);
            for (Index i = 0; transform.scale == Scale::linear && i < count; ++i)
              column[i * stride] = input(data[row_at(i) * step], offset, scale);
            for (Index i = 0; transform.scale != Scale::linear && i < count; ++i) {
              unusable += Index{!detail::is_usable(data[row_at(i) * step], 0)};
              column[i * stride] = input(transform(data[row_at(i) * step]), offset, scale);
            }
          });
    }
    return unusable == 0;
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
  std::vector<Transform> transforms_;
  std::vector<Index> shifted_;  // The features that `shifted` counts, in rising order.
  bool keeps_missing_ = false;
};

}  // namespace lodemill
