#pragma once

#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/bp/detail/training_data.hpp"
#include "lodemill/data/detail/row_block.hpp"
#include "lodemill/parallel/detail/redistribution.hpp"

namespace lodemill::detail {

/// The preprocessed rows of this rank's data part, restricted to the inputs of its share of the
/// first layer. A sparse row ends with the bias input.
template <class T>
class Samples {
 public:
  /// `rows` are those of `data` to use. Collective.
  Samples(const Grid& grid, const TrainingData& data, std::span<const Index> rows, int threads)
      : data_{data} {
    const Redistribution moves{grid, std::ssize(rows)};
    total_ = moves.total();
    held_ = moves.held();
    const Index per_row = data.classifies() ? 1 : data.parts().layers.back().outputs;
    targets_ = moves.send_dense<T>([&](int /*part*/) { return per_row; },
                                   [&](Range some, int /*part*/, T* out) {
                                     for (Index i = some.begin; i < some.end; ++i) {
                                       for (Index k = 0; k < per_row; ++k)
                                         *out++ = static_cast<T>(data.target(rows[i], k));
                                     }
                                   });
    if (data.weighted)
      weights_ = moves.send_dense<T>([](int /*part*/) { return Index{1}; },
                                     [&](Range some, int /*part*/, T* out) {
                                       for (Index i = some.begin; i < some.end; ++i)
                                         *out++ = static_cast<T>(data.weight(rows[i]));
                                     });
    const auto widths = widths_of(data.parts().layers);
    const auto first_layer = [&](int part) {
      return divide_layers(widths, grid.shape().model, part).front();
    };
    const auto width_of = [&](int part) { return first_layer(part).inputs.size(); };
    const Index width = width_of(grid.model_part());
    if (data.sparse()) {
      inputs_.entries = moves.send<SparseValue<T>>([&](Range some, int part) {
        const LayerShare layer = first_layer(part);
        return pack_sparse(rows.subspan(some.begin, some.size()), layer.inputs,
                           !layer.by_inputs || part == 0);
      });
      for (Index i = 0; i < std::ssize(inputs_.entries); ++i) {
        if (inputs_.entries[i].column == width) inputs_.starts.push_back(i + 1);
      }
      return;
    }
    inputs_.width = width;
    inputs_.values = moves.send_dense<T>(width_of, [&](Range some, int part, T* out) {
      const Range inputs = first_layer(part).inputs;
      parallel_ranges(threads, some.size(), 128, [&](Range block) {
        const auto row_at = [own = &rows[some.begin + block.begin]](Index i) { return own[i]; };
        data.parts().preprocessor.write(data.x(), block.size(), row_at, inputs,
                                        out + block.begin * inputs.size());
      });
    });
  }

  /// The row count of all data parts, and this part's range of the global row indices.
  [[nodiscard]] Index total() const { return total_; }
  [[nodiscard]] Range held() const { return held_; }

  [[nodiscard]] const RowBlock<T>& inputs() const { return inputs_; }

  /// A row's factor in the loss.
  [[nodiscard]] T weight(Index row) const {
    const T own = weights_.empty() ? 1 : weights_[row];
    return data_.classifies()
               ? own * static_cast<T>(data_.class_weights[static_cast<Index>(targets_[row])])
               : own;
  }

  /// Writes a row's target vector, which is one-hot for a class.
  void write_targets(Index row, T* targets, Index outputs) const {
    if (data_.classifies()) {
      std::fill_n(targets, outputs, T{0});
      targets[static_cast<Index>(targets_[row])] = 1;
    } else {
      std::copy_n(targets_.data() + row * outputs, outputs, targets);
    }
  }

 private:
  [[nodiscard]] Buffer<SparseValue<T>> pack_sparse(std::span<const Index> rows, Range inputs,
                                                   bool has_biases) const {
    Buffer<SparseValue<T>> packed;
    for (const Index row : rows) {
      data_.parts().preprocessor.for_each_input(
          FeatureRow{data_.x(), row}, [&](Index input, double value) {
            if (inputs.contains(input) && value != 0)
              packed.push_back(
                  {static_cast<std::int32_t>(input - inputs.begin), static_cast<T>(value)});
          });
      packed.push_back({static_cast<std::int32_t>(inputs.size()), static_cast<T>(has_biases)});
    }
    return packed;
  }

  const TrainingData& data_;
  Index total_ = 0;
  Range held_;
  RowBlock<T> inputs_;
  Buffer<T> targets_;  // Each row's class index, or its real targets.
  Buffer<T> weights_;  // Empty if all are 1.
};

}  // namespace lodemill::detail
