#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// What marks a missing value.
inline constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

/// A type in which features may be stored: `float` or `double`.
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

/// The type of a number, or of an array's elements.
template <class T>
struct ElementOf : std::remove_cv<std::remove_all_extents_t<T>> {};
template <class T, std::size_t Size>
struct ElementOf<std::array<T, Size>> : ElementOf<T> {};

/// Whether an Eigen object is a map of the caller's memory, or a part of one.
template <class Matrix>
constexpr bool is_map() {
  if constexpr (requires { typename Matrix::NestedExpression; }) {
    return is_map<typename Matrix::NestedExpression>();
  } else {
    return requires { typename Matrix::PointerArgType; };
  }
}

/// A pointer to `value`: owning if it is a temporary, and else non-owning. A temporary Eigen block
/// or `Ref` may view a matrix that is about to be destroyed, so its values are copied.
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

/// A view of an array of floats or doubles, at any stride.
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

  /// The values that start `offset` elements further on in memory.
  [[nodiscard]] Values shifted(Index offset) const {
    Values other = *this;
    other.data_ = {data_, static_cast<const char*>(data_.get()) + offset * (single_ ? 4 : 8)};
    return other;
  }

  /// `size` values from the same start, `stride` elements apart in memory.
  [[nodiscard]] Values strided(Index size, Index stride) const {
    Values other = *this;
    std::tie(other.size_, other.stride_) = std::pair{size, stride};
    return other;
  }

  /// Whether the values are in single precision.
  [[nodiscard]] bool single() const { return single_; }

  /// Calls `use(data, stride)` with a pointer to floats or to doubles.
  template <class Use>
  void with_data(Use use) const {
    single_ ? use(static_cast<const float*>(data_.get()), stride_)
            : use(static_cast<const double*>(data_.get()), stride_);
  }

  /// Calls `visit(i, value)` for a range of the values.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    with_data([&](const auto* data, Index stride) {
      for (Index i = range.begin; i < range.end; ++i) visit(i, double{data[i * stride]});
    });
  }

 private:
  std::shared_ptr<const void> data_;
  Index size_ = 0;
  Index stride_ = 1;
  bool single_ = false;
};

/// One value of a sparse row.
template <class T>
struct SparseValue {
  std::int32_t column;
  T value;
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

/// A view of the feature matrix of some rows, dense or sparse.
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

  /// A view of a matrix within `values`, whose element (i, j) is at `offset` + i `row_step` + j
  /// `column_step`.
  Features(const Values& values, Index offset, Index rows, Index width, Index row_step,
           Index column_step)
      : rows_{rows},
        width_{width},
        first_{values.shifted(rows > 0 ? offset : 0).strided(rows, row_step)},
        column_step_{rows > 0 ? column_step : 0} {}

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
      copy_sparse(matrix.outerIndexPtr(), matrix.innerNonZeroPtr(), matrix.innerIndexPtr(),
                  matrix.valuePtr());
    } else if constexpr (requires { *matrix.data() + matrix.rowStride(); }) {
      view_dense(detail::hold(std::forward<Matrix>(matrix)));
    } else {
      *this = Features{typename Type::PlainObject{matrix}};
    }
  }

  /// Rejects ranges of rows or structs, with a readable compile error. A path is exempt.
  template <std::ranges::range Rows, class Row = std::ranges::range_value_t<Rows>>
    requires std::is_class_v<Row> && (!std::same_as<Row, Values>) &&
             (!std::convertible_to<Rows, std::string>)
  Features(const Rows& /*rows*/) {
    static_assert(
        !DenseRow<Row>,
        "A vector of rows is not one block of memory: pass an Eigen matrix, an Eigen::Map of a "
        "flat array, or lm::columns(a, b, c) with an array for each feature.");
    static_assert(DenseRow<Row>,
                  "For an array of structs, name the features: pass lm::members(particles, "
                  "&Particle::x, &Particle::y).");
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index width() const { return width_; }

  /// The rows if they are sparse, and else null.
  [[nodiscard]] const SparseRows* sparse() const { return sparse_.get(); }

  /// Whether all values are floats.
  [[nodiscard]] bool single() const {
    if (rows_ == 0 || is_matrix()) return rows_ == 0 || first_.single();
    return sparse_ ? sparse_->values.single() : std::ranges::all_of(columns_, &Values::single);
  }

  /// A column of dense features.
  [[nodiscard]] Values column(Index column) const {
    return is_matrix() ? first_.shifted(column * column_step_) : columns_[column];
  }

  /// Calls `use(data, stride)` with a pointer to the floats or doubles of a dense column.
  template <class Use>
  void with_column(Index column, Use use) const {
    const Index offset = is_matrix() ? column * column_step_ : 0;
    (is_matrix() ? first_ : columns_[column]).with_data([&](const auto* data, Index stride) {
      use(data + offset, stride);
    });
  }

  /// Whether the features are dense, and each row's values are adjacent in memory.
  [[nodiscard]] bool row_major() const { return is_matrix() && column_step_ == 1; }

  /// Calls `use(value_at)`, where `value_at(row, column)` is compiled for this kind of storage.
  template <class Use>
  void with_values(Use use) const {
    if (sparse_)
      return use([rows = sparse_.get()](Index row, Index column) { return rows->at(row, column); });
    if (!is_matrix())
      return use([all = columns_.data()](Index row, Index column) { return all[column][row]; });
    first_.with_data([&](const auto* data, Index stride) {
      use([=, step = column_step_](Index row, Index column) -> double {
        return data[row * stride + column * step];
      });
    });
  }

  double operator()(Index row, Index column) const {
    double value = 0;
    with_values([&](auto value_at) { value = value_at(row, column); });
    return value;
  }

  /// Calls `visit(row, column, value)` for the stored values of some rows, each row's by rising
  /// column. It goes in blocks that suit either storage order.
  template <class Visit>
  void for_each(Range rows, Visit visit) const {
    for (Index row = rows.begin; sparse_ && row < rows.end; ++row) {
      for (Index i = sparse_->starts[row]; i < sparse_->starts[row + 1]; ++i)
        visit(row, Index{sparse_->columns[i]}, sparse_->values[i]);
    }
    const bool by_rows = row_major() && (width_ > 32 || rows.size() == 1);
    for (Index row = rows.begin; by_rows && row < rows.end; ++row) {
      with_column(0, [&](const auto* data, Index stride) {
        for (Index column = 0; column < width_; ++column)
          visit(row, column, double{data[row * stride + column]});
      });
    }
    constexpr Index block = 128;
    for (Index first = rows.begin; !sparse_ && !by_rows && first < rows.end; first += block) {
      for (Index column = 0; column < width_; ++column) {
        const Index end = std::min(first + block, rows.end);
        with_column(std::min(column + 1, width_ - 1), [&](const auto* data, Index stride) {
          if (stride == 1) detail::prefetch(data + first, end - first);
        });
        with_column(column, [&](const auto* data, Index stride) {
          for (Index row = first; row < end; ++row) visit(row, column, double{data[row * stride]});
        });
      }
    }
  }

  /// Throws if the columns differ in length, or a sparse index is out of range. It is not the
  /// constructor that throws, since that may run on one rank outside a collective call.
  void check() const {
    if (invalid_column_)
      detail::fail("a sparse row has the index ", *invalid_column_, ", but there are ", width_,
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
    first_ = {matrix->data(), rows_, matrix->rowStride(), matrix};
    column_step_ = rows_ == 0 ? 0 : matrix->colStride();
  }

  [[nodiscard]] bool is_matrix() const { return !sparse_ && columns_.empty(); }

  /// Copies Eigen's arrays, where `sizes` is null if the rows are compressed. A map may list a
  /// row's entries in any order, and a column twice; duplicates are summed, as Eigen does.
  template <class T, class Int>
  void copy_sparse(const Int* starts, const Int* sizes, const Int* columns, const T* given);

  Index rows_ = 0;
  Index width_ = 0;
  std::vector<Values> columns_;
  Values first_;  // The first column of a matrix, which needs no list of them.
  Index column_step_ = 0;
  std::shared_ptr<const SparseRows> sparse_;
  std::optional<Index> invalid_column_;
};

template <class T, class Int>
void Features::copy_sparse(const Int* starts, const Int* sizes, const Int* columns,
                           const T* given) {
  using Entry = std::pair<Index, T>;
  SparseRows rows;
  Buffer<T> values;
  rows.columns.reserve(rows_ > 0 ? starts[rows_] - starts[0] : 0);
  values.reserve(rows.columns.capacity());
  std::vector<Entry> entries;
  for (Index row = 0; row < rows_; ++row) {
    entries.clear();
    for (Index i = starts[row]; i < (sizes != nullptr ? starts[row] + sizes[row] : starts[row + 1]);
         ++i)
      entries.emplace_back(columns[i], given[i]);
    if (!std::ranges::is_sorted(entries, {}, &Entry::first))
      std::ranges::stable_sort(entries, {}, &Entry::first);
    for (const auto& [column, value] : entries) {
      if (column < 0 || column >= width_) {
        invalid_column_ = column;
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

#ifdef LODEMILL_COMPILED
extern template void Features::copy_sparse(const int*, const int*, const int*, const float*);
extern template void Features::copy_sparse(const int*, const int*, const int*, const double*);
#endif

/// Features from one array per feature, as in `columns(px, py, pz)`. Nothing is copied.
template <std::ranges::contiguous_range... Arrays>
Features columns(Arrays&&... arrays) {
  return Features{std::vector<Values>{Values{std::forward<Arrays>(arrays)}...}};
}

/// Features from an array of structs, as in `members(particles, &Particle::x, &Particle::y)`.
/// Nothing is copied. A member is a `float` or a `double`, or an array of them, which gives a
/// feature for each element.
template <std::ranges::contiguous_range Structs, class... Members, class... Owners>
Features members(Structs&& structs, Members Owners::*... names) {
  const auto held = detail::hold(std::forward<Structs>(structs));
  const Index size = std::ranges::ssize(*held);
  const auto* const first = std::ranges::data(*held);
  std::vector<Values> features;
  const auto add = [&]<class Member, class Owner>(Member Owner::*name) {
    using Element = typename detail::ElementOf<Member>::type;
    static_assert(Real<Element> && sizeof *first % sizeof(Element) == 0,
                  "lm::members takes members that are floats or doubles, or fixed arrays of them, "
                  "in structs that are not packed.");
    for (std::size_t i = 0; i * sizeof(Element) < sizeof(Member); ++i) {
      const Element* const data =
          size > 0 ? reinterpret_cast<const Element*>(&(first->*name)) + i : nullptr;
      features.emplace_back(data, size, Index{sizeof *first / sizeof(Element)}, held);
    }
  };
  (add(names), ...);
  return Features{std::move(features)};
}

}  // namespace lodemill
