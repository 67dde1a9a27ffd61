#pragma once

#include "lodemill/core/detail/workspace.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/kernels/detail/product.hpp"
#include "lodemill/kernels/detail/vectors.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// Whether dense rows of this `width` are multiplied by SIMD vectors along them. Other rows add
/// their inputs in order, and then the bias. Either way, a row's bits do not depend on its batch.
inline bool takes_vectors(const LinearModel& model, Index width) {
  return model.inputs() >= 16 && model.inputs() <= std::min<Index>(4096, 5 * width);
}

/// Writes the decision values of whole rows of inputs, row after row.
template <class T>
void decide_vectors(const LinearModel& model, std::span<const T* const> rows,
                    const double** scratch, double* values) {
  const auto planes = model.planes();
  for (std::size_t i = 0; i < planes.size(); ++i) scratch[i] = planes[i].weights.data();
  LODEMILL_KERNEL(dot_rows<T>)
  (rows, {scratch, planes.size()}, model.inputs(), values, std::ssize(planes));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Hyperplane& plane : planes) *values++ += plane.bias;
  }
}

/// Writes a row's decision value for each hyperplane. It costs the row's non-zeros.
template <class Row>
void decide_row(const LinearModel& model, const Row& row, double* values) {
  const auto planes = model.planes();
  vectorized([&] {
    if (planes.size() == 1) {
      double sum = 0;
      model.preprocessor().for_each_input(
          row, [&, weights = planes[0].weights.data()](Index input, double value) {
            sum += value * weights[input];
          });
      values[0] = sum + planes[0].bias;
      return;
    }
    std::fill_n(values, planes.size(), 0);
    model.preprocessor().for_each_input(row, [&](Index input, double value) {
      for (std::size_t i = 0; value != 0 && i < planes.size(); ++i)
        values[i] += value * planes[i].weights[input];
    });
    for (std::size_t i = 0; i < planes.size(); ++i) values[i] += planes[i].bias;
  });
}

inline void decide_one(const LinearModel& model, RowView row, RowWorkspace& space, double* values) {
  if (!takes_vectors(model, row.size())) return decide_row(model, row, values);
  auto* const inputs = space.take<double>(model.inputs());
  vectorized([&] { model.preprocessor().write(row, inputs); });
  decide_vectors<double>(model, std::array{static_cast<const double*>(inputs)},
                         space.take<const double*>(std::ssize(model.planes())), values);
}

/// Writes the decision values of up to 256 rows, column by column. A row with a missing or unusable
/// value gets ones that are not finite.
inline void decide_columns(const LinearModel& model, const Features& x, Range rows,
                           double* values) {
  vectorized([&, count = rows.size(), planes = std::ssize(model.planes())] {
    for (Index plane = 0; plane < planes; ++plane) {
      std::array<double, 256> sums{};
      for (Index feature = 0; feature < x.width(); ++feature) {
        x.with_column(feature, [&, weight = model.planes()[plane].weights[feature]]<class T>(
                                   const T* data, Index stride) {
          const auto add = [&, first = data + rows.begin * stride](Index step) {
            for (Index i = 0; i < count; ++i) {
              const double value = first[i * step];
              sums[i] += (sizeof(T) == 4 || is_usable(value, 0) ? value : missing_value) * weight;
            }
          };
          // The first column would wait for all of the next rows, so each fetches a part of them.
          if (x.row_major() && stride == x.width() && rows.end + count < x.rows())
            prefetch(data + rows.end * stride + feature * count, count);
          stride == 1 ? add(1) : add(stride);
        });
      }
      for (Index i = 0; i < count; ++i)
        values[i * planes + plane] = sums[i] + model.planes()[plane].bias;
    }
  });
}

/// One thread's decision values for blocks of dense or sparse rows.
class BlockDecisions {
 public:
  BlockDecisions(const LinearModel& model, const Features& x) : model_{model}, x_{x} {}

  [[nodiscard]] Index block() const { return block_; }

  /// The values last until the next call, and may be overwritten.
  Strided<double> operator()(Range rows) {
    const bool in_place =
        model_.preprocessor().maps_columns_of(x_) && (!vectors_ || (x_.row_major() && x_.single()));
    if (in_place) vectors_ ? multiply_in_place(rows) : decide_columns(model_, x_, rows, values_);
    if (in_place && all_finite(std::span(values_, rows.size() * planes_)))
      return {values_, planes_};
    for (Index i = 0; !vectors_ && i < rows.size(); ++i)
      decide_row(model_, FeatureRow{x_, rows.begin + i}, values_ + i * planes_);
    if (!vectors_) return {values_, planes_};
    vectorized([&] { model_.preprocessor().write(x_, rows, inputs_); });
    std::array<const double*, most_vectors> starts{};
    for (Index i = 0; i < rows.size(); ++i) starts[i] = inputs_ + i * model_.inputs();
    decide_vectors<double>(model_, std::span{starts}.first(rows.size()), scratch_, values_);
    return {values_, planes_};
  }

 private:
  static constexpr Index most_vectors = 32;

  void multiply_in_place(Range rows) {
    x_.with_column(0, [&]<class T>(const T* data, Index stride) {
      std::array<const T*, most_vectors> starts{};
      for (Index i = 0; i < rows.size(); ++i) starts[i] = data + (rows.begin + i) * stride;
      decide_vectors<T>(model_, std::span{starts}.first(rows.size()), scratch_, values_);
    });
  }

  const MaskedTraps masked_;
  const LinearModel& model_;
  const Features& x_;
  Index planes_ = std::ssize(model_.planes());
  bool vectors_ = x_.sparse() == nullptr && takes_vectors(model_, x_.width());
  Index block_ = std::clamp<Index>(24'000 / (planes_ + (vectors_ ? model_.inputs() : 0)), 1,
                                   vectors_ ? most_vectors : 256);
  BatchWorkspace space_;
  double* values_ = space_.take<double>(block_ * planes_);
  double* inputs_ = space_.take<double>(vectors_ ? block_ * model_.inputs() : 0);
  const double** scratch_ = space_.take<const double*>(planes_);
};

/// Calls `use(rows, values)` with the decision values of blocks of `x`, on any of the `threads`.
template <class Use>
void for_each_decision(const LinearModel& model, const Features& x, int threads, Use use) {
  model.preprocessor().require_fit(x);
  const auto each = [&](Range some) {
    BlockDecisions decide{model, x};
    for (Index first = some.begin; first < some.end; first += decide.block()) {
      const Range rows{first, std::min(first + decide.block(), some.end)};
      use(rows, decide(rows));
    }
  };
  parallel_ranges(
      threads, x.rows(),
      std::clamp<Index>((1 << 18) / (x.sparse() != nullptr ? 64 : model.inputs() + 1), 96, 8192),
      std::cref(each));
}

}  // namespace lodemill::detail
