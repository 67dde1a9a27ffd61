#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "lodemill/bp/detail/activations.hpp"
#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/detail/samples.hpp"
#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/core/detail/team.hpp"

namespace lodemill::detail {

/// The forward and backward passes of a chunk of rows. Each thread of a team takes its own rows
/// through all layers, so threads meet only where the model parts add up their sums.
template <class T>
class Propagation {
 public:
  Propagation(const Shard<T>& shard, Output output, bool sparse, Index most_rows, Team& team)
      : shard_{shard},
        output_{output},
        team_{team},
        sparse_rows_(sparse ? most_rows : 0),
        scratch_(team.size()) {
    for (Index layer = 0; layer < shard.count(); ++layer) {
      values_.emplace_back(layer == 0 && sparse ? 0 : most_rows, shard[layer].depth());
      deltas_.emplace_back(most_rows, shard[layer].outputs.size());
    }
    values_.emplace_back(most_rows, output.width);
  }

  /// Returns the loss of the member's share of `rows`, and leaves `weight` times its slope at the
  /// last layer. Called by the whole team, on all ranks.
  double forward(int member, const Samples<T>& samples, std::span<const Index> rows,
                 const T* weights, T weight) {
    const Range own = rows_of(member, std::ssize(rows));
    load(samples, rows, own);
    const Index last = shard_.count() - 1;
    for (Index layer = 0; layer <= last; ++layer) {
      weigh(layer, own, weights);
      const Index width = shard_[layer].outputs.size();
      if (shard_[layer].by_inputs)
        add_over_parts(member, values_[layer + 1], std::ssize(rows), width);
      for (Index row = own.begin; row < own.end && layer < last; ++row) {
        activate(shard_.activation(layer), values_[layer + 1][row], width);
        values_[layer + 1][row][width] = static_cast<T>(shard_.has_biases(layer + 1));
      }
    }
    double loss = 0;
    for (Index row = own.begin; row < own.end; ++row)
      loss += output_.loss_and_deltas(values_.back()[row], deltas_.back()[row], weight);
    return loss;
  }

  /// Takes the slopes back to the first layer. Called likewise.
  void backward(int member, Index rows, const T* weights) {
    const Range own = rows_of(member, rows);
    for (Index layer = shard_.count() - 1; layer > 0; --layer) {
      const Index inputs = shard_[layer].inputs.size();
      multiply_by_transposed<T>(
          own.size(), deltas_[layer].factor(own.begin),
          {weights + shard_.place(layer, 0), inputs, shard_[layer].outputs.size()},
          deltas_[layer - 1].from(own.begin, 0), scratch_[member]);
      if (!shard_[layer].by_inputs) add_over_parts(member, deltas_[layer - 1], rows, inputs);
      for (Index row = own.begin; row < own.end; ++row)
        differentiate(shard_.activation(layer - 1), values_[layer][row], deltas_[layer - 1][row],
                      inputs);
    }
  }

  [[nodiscard]] bool is_sparse(Index layer) const { return layer == 0 && !sparse_rows_.empty(); }

  /// Writes or adds the gradient of some `inputs` of one panel of a dense layer, over `rows`.
  void dense_gradient(Index layer, Index number, Range inputs, Index rows, T* gradient, bool add,
                      std::span<const T> next) {
    multiply_panel<T>(inputs.size(), rows, values_[layer].transposed(inputs.begin),
                      deltas_[layer].from(0, number * panel), {gradient, panel}, add, next);
  }

  /// Adds the gradient of some panels of a sparse first layer to an array of the shard.
  void sparse_gradient(Range panels, Index rows, T* gradient) {
    for (Index row = 0; row < rows; ++row) {
      for (Index number = panels.begin; number < panels.end; ++number)
        add_outer_product(sparse_rows_[row], deltas_[0][row] + number * panel,
                          gradient + shard_.place(0, number));
    }
  }

 private:
  static constexpr Index panel = panel_width<T>;

  [[nodiscard]] Range rows_of(int member, Index rows) const {
    if (team_.size() == 1) return {0, rows};
    const Range tiles = share({0, ceil_div(rows, tile_rows)}, team_.size(), member);
    return {std::min(rows, tiles.begin * tile_rows), std::min(rows, tiles.end * tile_rows)};
  }

  void load(const Samples<T>& samples, std::span<const Index> rows, Range own) {
    for (Index i = own.begin; i < own.end; ++i) {
      if (is_sparse(0)) {
        sparse_rows_[i] = samples.sparse_row(rows[i]);
        __builtin_prefetch(sparse_rows_[i].data());
        __builtin_prefetch(&sparse_rows_[i].back());
      } else {
        const auto next = samples.dense_row(rows[std::min(i + 1, own.end - 1)]);
        prefetch(next.data(), std::ssize(next));
        const auto row = samples.dense_row(rows[i]);
        *std::copy_n(row.data(), row.size(), values_[0][i]) = static_cast<T>(shard_.has_biases(0));
      }
      samples.write_targets(rows[i], deltas_.back()[i], output_.width);
    }
  }

  void weigh(Index layer, Range own, const T* weights) {
    PaddedMatrix<T>& sums = values_[layer + 1];
    if (!is_sparse(layer)) {
      return multiply_panels(own.size(), shard_[layer].depth(), values_[layer].factor(own.begin),
                             weights + shard_.place(layer, 0), shard_.panels(layer),
                             sums.from(own.begin, 0));
    }
    for (Index row = own.begin; row < own.end; ++row) {
      for (Index number = 0; number < shard_.panels(0); ++number)
        multiply_sparse(sparse_rows_[row], weights + shard_.place(0, number),
                        sums[row] + number * panel);
    }
  }

  void add_over_parts(int member, PaddedMatrix<T>& matrix, Index rows, Index width) {
    if (shard_.parts().size() == 1) return;
    team_.barrier();
    if (member == 0) {
      T* const packed = room_for(scratch_[0], rows * width);
      for (Index row = 0; row < rows; ++row) std::copy_n(matrix[row], width, packed + row * width);
      all_reduce<Sum>(shard_.parts(), std::span(packed, rows * width));
      for (Index row = 0; row < rows; ++row) std::copy_n(packed + row * width, width, matrix[row]);
    }
    team_.barrier();
  }

  const Shard<T>& shard_;
  Output output_;
  Team& team_;
  std::vector<std::span<const Input<T>>> sparse_rows_;
  std::vector<PaddedMatrix<T>>
      values_;  // Each layer's inputs, with a 1 for biases; then the outputs.
  std::vector<PaddedMatrix<T>> deltas_;  // The slope of the loss by the sums of each layer.
  std::vector<Buffer<T>> scratch_;
};

}  // namespace lodemill::detail
