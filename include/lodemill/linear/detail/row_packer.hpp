#pragma once

#include "lodemill/data/preprocessor.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"
#include "lodemill/linear/detail/column_scales.hpp"
#include "lodemill/linear/detail/markers.hpp"

namespace lodemill::detail {

/// The steps from a row's features to the columns that the solvers see: a constant 1 and the
/// preprocessor's inputs, after a `Rotation` and `ColumnScales`.
struct ColumnPipeline {
  const Preprocessor& preprocessor;
  const MarkerSearch& markers;
  const Rotation& rotation;
  const ColumnScales& scales;

  /// Calls `see(column, value)` for the constant 1 and a row's inputs, before the rotation.
  void for_each_input(std::span<const Pair> features, auto see) const {
    see(0, 1.0);
    preprocessor.for_each_input(FeatureList{features, markers}, [&](Index input, double value) {
      if (std::abs(value) > 1e30)
        fail("input ", input, " has a value that scales to ", value,
             ", and the limit of a linear model is 1e30");
      see(input + 1, value);
    });
  }

  /// A row's features, as the preprocessor takes them.
  struct FeatureList {
    std::span<const Pair> pairs;
    const MarkerSearch& markers;

    void for_each(auto see) const {
      for (const auto [feature, value] : pairs) {
        markers.see(feature, value);
        see(feature, value);
      }
    }
  };
};

/// Adds rows to a batch. Their rotated columns wait until there are enough for a matrix product.
class RowPacker {
 public:
  /// Rows are stored dense if the `batch` has a width.
  RowPacker(ColumnPipeline pipeline, Batch& batch) : pipeline_{pipeline}, batch_{batch} {
    for (Index column = 0; column < batch.width; ++column)
      scales_[column] = pipeline.scales[column];
  }

  void add(std::span<const Pair> features, std::uint16_t index) {
    batch_.classes.push_back(index);
    std::fill_n(pending_[count_], rotated_columns_, 0);
    batch_.width > 0 ? add_dense(features) : add_sparse(features);
    if (rotated_columns_ > 0 && ++count_ == block) finish();
  }

  /// Completes the rows so far.
  void finish() {
    const auto columns = pipeline_.rotation.columns();
    if (count_ == 0) return;
    pipeline_.rotation.apply(count_, pending_.from(0, 0), rotated_values_.from(0, 0));
    const Index widest = std::ranges::max_element(columns) - columns.begin();
    for (Index i = 0, row = batch_.rows() - count_; i < count_; ++i, ++row) {
      if (batch_.width > 0) {
        float* const out = &batch_.values[row * batch_.width];
        for (const double* own = rotated_values_[i]; const std::int32_t column : columns)
          out[column] = static_cast<float>(*own++ * scales_[column]);
        continue;
      }
      auto* const last = &batch_.entries[batch_.starts[row + 1] - rotated_columns_];
      for (Index slot = 0; slot < rotated_columns_; ++slot)
        last[slot] = {columns[slot], static_cast<float>(rotated_values_[i][slot] *
                                                        pipeline_.scales[columns[slot]])};
      // A row's last entry gives its width.
      const bool inner =
          last == &batch_.entries[batch_.starts[row]] || last[-1].column < columns[widest];
      std::swap(last[rotated_columns_ - 1], last[inner ? widest : -1]);
    }
    count_ = 0;
  }

 private:
  static constexpr Index block = 4 * tile_rows;

  /// Keeps a rotated column's value for `finish`, and calls `put(column, scaled value)` for any
  /// other.
  [[gnu::always_inline]] void route(Index column, double value, auto put) {
    if (const Index slot = pipeline_.rotation.slot_of(column); slot >= 0)
      pending_[count_][slot] = value;
    else
      put(column, static_cast<float>(value * pipeline_.scales[column]));
  }

  /// Whether the row is all numbers that need no check. If so, `inputs_` has its columns.
  bool load_plain(std::span<const Pair> features) {
    if (std::ssize(features) + 1 != batch_.width ||
        pipeline_.preprocessor.schema().width + 1 != batch_.width)
      return false;
    return vectorized([&] {
      Index others = 0;
      for (std::size_t i = 0; i < features.size(); ++i)
        others += Index{(given_[i] = features[i].value) <= -99};
      for (std::size_t i = 0; others > 0 && i < features.size(); ++i)
        pipeline_.markers.see(features[i].column, given_[i]);
      return pipeline_.preprocessor.write(given_, &inputs_[1]);
    });
  }

  [[gnu::flatten]] void add_dense(std::span<const Pair> features) {
    batch_.values.resize(batch_.values.size() + batch_.width);
    float* const out = &batch_.values.end()[-batch_.width];
    const auto see = [&](Index column, double value) {
      route(column, value, [out](Index place, float own) { out[place] = own; });
    };
    if (!load_plain(features)) {
      std::fill_n(out, batch_.width, 0);
      return pipeline_.for_each_input(features, see);
    }
    const auto columns = pipeline_.rotation.columns();
    const double* const inputs = inputs_.data();
    vectorized(
        [=, scales = scales_.data(), width = rotated_columns_ < batch_.width ? batch_.width : 0] {
          for (Index column = 0; column < width; ++column)
            out[column] = static_cast<float>(inputs[column] * scales[column]);
        });
    std::ranges::transform(columns, pending_[count_],
                           [inputs](std::int32_t column) { return inputs[column]; });
  }

  [[gnu::flatten]] void add_sparse(std::span<const Pair> features) {
    batch_.entries.resize(batch_.starts.back() + 1 + features.size() +
                          pipeline_.preprocessor.shifted() + rotated_columns_);
    auto* out = &batch_.entries[batch_.starts.back()];
    pipeline_.for_each_input(features, [&](Index column, double value) {
      route(column, value, [&](Index place, float own) {
        *out = {static_cast<std::int32_t>(place), own};
        out += int{own != 0};
      });
    });
    batch_.entries.resize(
        batch_.starts.emplace_back(out - batch_.entries.data() + rotated_columns_));
  }

  ColumnPipeline pipeline_;
  Batch& batch_;
  Index rotated_columns_ = pipeline_.rotation.size();
  Index count_ = 0;  // The number of rows in `pending_`.
  PaddedMatrix<double> pending_{block, rotated_columns_};
  PaddedMatrix<double> rotated_values_{block, rotated_columns_ + panel_width<double>};
  std::vector<double> given_ = std::vector<double>(std::max<Index>(batch_.width - 1, 0));
  std::vector<double> scales_ = std::vector<double>(batch_.width);  // For dense rows only.
  std::vector<double> inputs_ = std::vector<double>(batch_.width, 1);
};

}  // namespace lodemill::detail
