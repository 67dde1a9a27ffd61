#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// An Eigen matrix, array, map, block or expression. Recognised by its members, so that programs
/// without Eigen do not pay for compiling it.
template <class Matrix>
concept EigenMatrix = Real<typename Matrix::Scalar> && requires(const Matrix& matrix) {
  typename Matrix::PlainObject;
  matrix.rows();
  matrix.cols();
};

/// One row of numbers, such as a `std::array` or a row of an Eigen matrix.
template <class Row>
concept DenseRow = requires(const Row& row) {
  { row[row.size()] } -> std::convertible_to<double>;
};

namespace detail {

template <DenseRow Row>
double value_at(const Row& row, Index column) {
  return static_cast<double>(row[static_cast<decltype(row.size())>(column)]);
}

/// Whether an Eigen object is a map of the caller's memory, or a part of one.
template <class Matrix>
constexpr bool is_map() {
  if constexpr (requires { typename Matrix::NestedExpression; }) {
    return is_map<typename Matrix::NestedExpression>();
  } else {
    return requires { typename Matrix::PointerArgType; };
  }
}

/// The address of `value`: shared if it is a temporary, which is then kept, and else borrowed. A
/// temporary block or `Ref` may show a matrix that ends with it, so its values are copied.
template <class T>
auto hold(T&& value) {
  using Type = std::remove_cvref_t<T>;
  if constexpr (std::is_lvalue_reference_v<T>) {
    return std::shared_ptr<const Type>{std::shared_ptr<void>{}, std::addressof(value)};
  } else if constexpr (EigenMatrix<Type> && !is_map<Type>()) {
    using Plain = std::remove_const_t<typename Type::PlainObject>;
    return std::shared_ptr<const Plain>{std::make_shared<Plain>(std::forward<T>(value))};
  } else {
    return std::shared_ptr<const Type>{std::make_shared<Type>(std::forward<T>(value))};
  }
}

}  // namespace detail

/// A run of floats or doubles, at any stride.
class Values {
 public:
  Values() = default;

  template <Real T>
  Values(const T* data, Index size, Index stride, std::shared_ptr<const void> owner = {})
      : data_{std::move(owner), data}, size_{size}, stride_{stride}, single_{sizeof(T) == 4} {}

  /// Views a range, or keeps it if it is a temporary.
  template <std::ranges::contiguous_range Array>
    requires Real<std::ranges::range_value_t<Array>>
  Values(Array&& array) {  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
    const auto held = detail::hold(std::forward<Array>(array));
    *this = {std::ranges::data(*held), std::ranges::ssize(*held), 1, held};
  }

  [[nodiscard]] Index size() const { return size_; }

  double operator[](Index i) const {
    return single_ ? static_cast<const float*>(data_.get())[i * stride_]
                   : static_cast<const double*>(data_.get())[i * stride_];
  }

  /// Calls `visit(i, value)` for a range of the values.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    const auto walk = [&, stride = stride_](const auto* data) {
      for (Index i = range.begin; i < range.end; ++i) visit(i, double{data[i * stride]});
    };
    single_ ? walk(static_cast<const float*>(data_.get()))
            : walk(static_cast<const double*>(data_.get()));
  }

  /// Asks the caches for a range of the values, if they lie side by side.
  [[gnu::always_inline]] void prefetch(Range range) const {
    const Index bytes = single_ ? 4 : 8;
    if (stride_ == 1)
      detail::prefetch(static_cast<const char*>(data_.get()) + range.begin * bytes,
                       range.size() * bytes);
  }

 private:
  std::shared_ptr<const void> data_;
  Index size_ = 0;
  Index stride_ = 1;
  bool single_ = false;
};

/// Compressed sparse rows: row r has the entries from `starts[r]` to `starts[r + 1]`, by rising
/// column.
struct SparseRows {
  Buffer<Index> starts = {0};
  Buffer<std::int32_t> columns = {};
  Values values = {};

  [[nodiscard]] double at(Index row, Index column) const {
    const auto last = columns.begin() + starts[row + 1];
    const auto place = std::lower_bound(columns.begin() + starts[row], last, column);
    return place != last && *place == column ? values[place - columns.begin()] : 0;
  }
};

/// The feature values of some rows, dense or sparse, where they lie.
///
/// A named dense matrix, block or `Ref`, and any map, is viewed, and must outlive the `Features`. A
/// temporary matrix is kept. Any other temporary, an expression and a sparse matrix are copied.
/// Copies of `Features` share their values.
class Features {
 public:
  Features() = default;

  explicit Features(std::vector<Values> columns)
      : rows_{columns.empty() ? 0 : columns.front().size()},
        width_{std::ssize(columns)},
        columns_{std::move(columns)} {}

  Features(SparseRows rows, Index width)
      : rows_{std::ssize(rows.starts) - 1},
        width_{width},
        sparse_{std::make_shared<SparseRows>(std::move(rows))} {}

  template <class Matrix>
    requires EigenMatrix<std::remove_cvref_t<Matrix>>
  Features(Matrix&& matrix)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : rows_{matrix.rows()}, width_{matrix.cols()} {
    using Type = std::remove_cvref_t<Matrix>;
    if constexpr (requires { matrix.outerIndexPtr(); }) {
      static_assert(bool{Type::IsRowMajor}, "A sparse matrix of features must be row-major.");
      copy_sparse(matrix);
    } else if constexpr (requires { *matrix.data() + matrix.rowStride(); }) {
      view_dense(detail::hold(std::forward<Matrix>(matrix)));
    } else {
      *this = Features{typename Type::PlainObject{matrix}};
    }
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index width() const { return width_; }

  /// The rows if they are sparse, and else null.
  [[nodiscard]] const SparseRows* sparse() const { return sparse_.get(); }

  /// A column of dense features.
  [[nodiscard]] const Values& column(Index column) const { return columns_[column]; }

  double operator()(Index row, Index column) const {
    return sparse_ ? sparse_->at(row, column) : columns_[column][row];
  }

  /// Calls `visit(row, column, value)` for the stored values of some rows, each row's by rising
  /// column. It goes in blocks that suit either storage order.
  template <class Visit>
  void for_each(Range rows, Visit visit) const {
    for (Index row = rows.begin; sparse_ && row < rows.end; ++row) {
      for (Index i = sparse_->starts[row]; i < sparse_->starts[row + 1]; ++i)
        visit(row, Index{sparse_->columns[i]}, sparse_->values[i]);
    }
    constexpr Index block = 128;
    for (Index first = rows.begin; !sparse_ && first < rows.end; first += block) {
      for (Index column = 0; column < width_; ++column) {
        if (column + 1 < width_)
          columns_[column + 1].prefetch({first, std::min(first + block, rows.end)});
        columns_[column].for_each({first, std::min(first + block, rows.end)},
                                  [&](Index row, double value) { visit(row, column, value); });
      }
    }
  }

  /// Throws if the columns differ in length, or a sparse index is out of range. It is not the
  /// constructor that throws, since that may run on one rank outside a collective call.
  void check() const {
    if (stray_column_)
      detail::fail("a sparse row has the index ", *stray_column_, ", but there are ", width_,
                   " columns");
    for (const auto& values : columns_) {
      if (values.size() != rows_) {
        detail::fail("the columns differ in length: ", rows_, " and ", values.size());
      }
    }
  }

 private:
  template <class Matrix>
  void view_dense(const std::shared_ptr<const Matrix>& matrix) {
    for (Index column = 0; column < width_; ++column) {
      const Index offset = rows_ == 0 ? 0 : column * matrix->colStride();
      columns_.emplace_back(matrix->data() + offset, rows_, matrix->rowStride(), matrix);
    }
  }

  /// A map may list a row's entries in any order, and a column twice. Eigen adds those up.
  template <class Matrix>
  void copy_sparse(const Matrix& matrix) {
    using Entry = std::pair<Index, typename Matrix::Scalar>;
    SparseRows rows;
    Buffer<typename Matrix::Scalar> values;
    rows.columns.reserve(matrix.nonZeros());
    values.reserve(matrix.nonZeros());
    std::vector<Entry> entries;
    for (Index row = 0; row < rows_; ++row) {
      entries.clear();
      for (typename Matrix::InnerIterator entry{matrix, row}; entry; ++entry)
        entries.emplace_back(entry.index(), entry.value());
      if (!std::ranges::is_sorted(entries, {}, &Entry::first))
        std::ranges::stable_sort(entries, {}, &Entry::first);
      for (const auto& [column, value] : entries) {
        if (column < 0 || column >= width_) {
          stray_column_ = column;
        } else if (std::ssize(values) > rows.starts.back() && rows.columns.back() == column) {
          values.back() += value;
        } else {
          rows.columns.push_back(static_cast<std::int32_t>(column));
          values.push_back(value);
        }
      }
      rows.starts.push_back(std::ssize(values));
    }
    rows.values = std::move(values);
    sparse_ = std::make_shared<SparseRows>(std::move(rows));
  }

  Index rows_ = 0;
  Index width_ = 0;
  std::vector<Values> columns_;
  std::shared_ptr<const SparseRows> sparse_;
  std::optional<Index> stray_column_;
};

/// Features from one array for each, as in `columns(px, py, pz)`. Nothing is copied.
template <std::ranges::contiguous_range... Arrays>
Features columns(Arrays&&... arrays) {
  return Features{std::vector<Values>{Values{std::forward<Arrays>(arrays)}...}};
}

}  // namespace lodemill
