#pragma once

#include "lodemill/data/features.hpp"

namespace lodemill {

/// One row of numbers in the caller's memory, such as a `std::array` or `x.row(i)`.
class RowView {
 public:
  template <DenseRow Row>
  RowView(const Row& row) : data_{std::addressof(row)}, size_{static_cast<Index>(row.size())} {
    if constexpr (requires {
                    { *row.data() } -> std::same_as<const double&>;
                    row.innerStride();
                  }) {
      std::tie(data_, stride_) = std::pair{row.data(), Index{row.innerStride()}};
    } else if constexpr (std::convertible_to<const Row&, std::span<const double>>) {
      data_ = std::ranges::data(row);
    } else if constexpr (requires {
                           { *row.data() } -> std::same_as<const float&>;
                           row.innerStride();
                         }) {
      std::tie(data_, stride_, single_) = std::tuple{row.data(), Index{row.innerStride()}, true};
    } else if constexpr (std::convertible_to<const Row&, std::span<const float>>) {
      std::tie(data_, single_) = std::pair{std::ranges::data(row), true};
    } else {
      read_ = [](const void* erased, Index i) {
        const Row& own = *static_cast<const Row*>(erased);
        return static_cast<double>(own[static_cast<decltype(own.size())>(i)]);
      };
    }
  }

  [[nodiscard]] Index size() const { return size_; }

  double operator[](Index i) const {
    if (single_) return static_cast<const float*>(data_)[i * stride_];
    return read_ != nullptr ? read_(data_, i) : static_cast<const double*>(data_)[i * stride_];
  }

  /// Calls `visit(feature, value)` for each value.
  template <class Visit>
  void for_each(Visit visit) const {
    const auto in_memory = [&](const auto* values) {
      for (Index i = 0, count = size_; i < count; ++i) visit(i, double{values[i]});
    };
    if (read_ == nullptr && stride_ == 1)
      return single_ ? in_memory(static_cast<const float*>(data_))
                     : in_memory(static_cast<const double*>(data_));
    for (Index i = 0; i < size_; ++i) visit(i, (*this)[i]);
  }

 private:
  const void* data_;
  Index size_;
  Index stride_ = 1;
  bool single_ = false;
  double (*read_)(const void*, Index) = nullptr;  // Null where `data_` points at the numbers.
};

namespace detail {

/// A view of one row of `Features`.
struct FeatureRow {
  const Features& x;
  Index row;

  double operator[](Index feature) const { return x(row, feature); }

  /// Calls `visit(feature, value)` for each stored value, by rising feature.
  template <class Visit>
  [[gnu::flatten]] void for_each(Visit visit) const {
    if (const SparseRows* const sparse = x.sparse()) {
      for (Index i = sparse->starts[row]; i < sparse->starts[row + 1]; ++i)
        visit(sparse->columns[i], sparse->values[i]);
    } else {
      x.with_values([&](auto value_at) {
        for (Index feature = 0, width = x.width(); feature < width; ++feature)
          visit(feature, value_at(row, feature));
      });
    }
  }
};

/// Calls `visit(feature, value)` in rising order for a row's stored values below `width`, and with
/// 0 for those of the sorted features in `always` that it lacks.
template <class Row, class Visit>
[[gnu::always_inline]] inline void for_each_with_zeros(const Row& row, Index width,
                                                       std::span<const Index> always, Visit visit) {
  auto next = always.begin();
  row.for_each([&](Index feature, double value) {
    if (feature >= width) return;
    for (; next != always.end() && *next <= feature; ++next) {
      if (*next < feature) visit(*next, 0);
    }
    visit(feature, value);
  });
  for (; next != always.end(); ++next) visit(*next, 0);
}

}  // namespace detail

}  // namespace lodemill
