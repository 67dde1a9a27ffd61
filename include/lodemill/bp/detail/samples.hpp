#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "lodemill/bp/detail/division.hpp"
#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/bp/detail/training_data.hpp"
#include "lodemill/parallel/detail/redistribution.hpp"

namespace lodemill::detail {

/// The rows of this rank's data part, as the inputs that its share of the first layer takes.
template <class T>
class Samples {
 public:
  /// `rows` are those of `data` to use. Collective.
  Samples(const Grid& grid, const TrainingData& data, std::span<const Index> rows, int threads)
      : data_{data}, chosen_{rows}, threads_{threads} {
    const Redistribution spread{grid, std::ssize(rows)};
    total_ = spread.total();
    held_ = spread.held();
    const auto widths = widths_of(data.parts().layers);
    const auto first_layer = [&](int part) {
      return divide_layers(widths, grid.shape().model, part).front();
    };
    width_ = first_layer(grid.model_part()).inputs.size();
    targets_ = spread.send([&](Range some, int /*part*/) { return pack_targets(some); });
    if (!data.sparse()) {
      values_ = spread.send(
          [&](Range some, int part) { return pack_dense(some, first_layer(part).inputs); });
      return;
    }
    inputs_ = spread.send([&](Range some, int part) {
      const LayerShare layer = first_layer(part);
      return pack_sparse(some, layer.inputs, !layer.by_inputs || part == 0);
    });
    for (Index i = 0; i < std::ssize(inputs_); ++i) {
      if (inputs_[i].place == width_) starts_.push_back(i + 1);
    }
  }

  /// The rows of all data parts, and the numbers of this one's.
  [[nodiscard]] Index total() const { return total_; }
  [[nodiscard]] Range held() const { return held_; }

  [[nodiscard]] std::span<const T> dense_row(Index row) const {
    return std::span{values_}.subspan(row * width_, width_);
  }

  /// It ends with the input of the biases.
  [[nodiscard]] std::span<const Input<T>> sparse_row(Index row) const {
    return {inputs_.data() + starts_[row], inputs_.data() + starts_[row + 1]};
  }

  /// Writes what each of the `outputs` should be.
  void write_targets(Index row, T* targets, Index outputs) const {
    if (data_.classifies()) {
      std::fill_n(targets, outputs, T{0});
      targets[static_cast<Index>(targets_[row])] = 1;
    } else {
      std::copy_n(targets_.data() + row * outputs, outputs, targets);
    }
  }

 private:
  [[nodiscard]] Buffer<T> pack_targets(Range some) const {
    const Index each = data_.classifies() ? 1 : data_.parts().layers.back().outputs;
    Buffer<T> packed(some.size() * each);
    for (Index i = 0; i < some.size(); ++i) {
      for (Index k = 0; k < each; ++k)
        packed[i * each + k] = static_cast<T>(data_.target(chosen_[some.begin + i], k));
    }
    return packed;
  }

  [[nodiscard]] Buffer<T> pack_dense(Range some, Range inputs) const {
    Buffer<T> packed(some.size() * inputs.size());
    parallel_ranges(threads_, some.size(), 256, [&](Range block) {
      std::fill_n(packed.data() + block.begin * inputs.size(), block.size() * inputs.size(), T{0});
      data_.for_each_input(chosen_.subspan(some.begin + block.begin, block.size()),
                           [&](Index i, Index input, double value) {
                             if (inputs.contains(input))
                               packed[(block.begin + i) * inputs.size() + input - inputs.begin] =
                                   static_cast<T>(value);
                           });
    });
    return packed;
  }

  [[nodiscard]] Buffer<Input<T>> pack_sparse(Range some, Range inputs, bool has_biases) const {
    Buffer<Input<T>> packed;
    for (Index i = some.begin; i < some.end; ++i) {
      data_.for_each_input(chosen_.subspan(i, 1), [&](Index /*row*/, Index input, double value) {
        if (inputs.contains(input) && value != 0)
          packed.push_back(
              {static_cast<std::int32_t>(input - inputs.begin), static_cast<T>(value)});
      });
      packed.push_back({static_cast<std::int32_t>(inputs.size()), static_cast<T>(has_biases)});
    }
    return packed;
  }

  const TrainingData& data_;
  std::span<const Index> chosen_;
  int threads_;
  Index total_ = 0;
  Range held_;
  Index width_ = 0;
  Buffer<T> values_;
  Buffer<Input<T>> inputs_;
  std::vector<Index> starts_ = {0};
  Buffer<T> targets_;  // The place of each row's class, or its real targets.
};

}  // namespace lodemill::detail
