#pragma once

#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/detail/samples.hpp"
#include "lodemill/bp/detail/shard.hpp"
#include "lodemill/core/detail/team.hpp"

namespace lodemill::detail {

/// The forward and backward passes of a chunk of rows. Each thread takes its own rows through all
/// layers, so threads synchronise only for the all-reduces over the model parts.
template <class T>
class Propagation {
 public:
  Propagation(const Shard<T>& shard, Output output, bool sparse, Index most_rows, Team& team)
      : shard_{shard},
        output_{output},
        team_{team},
        sparse_rows_(sparse ? most_rows : 0),
        row_weights_(most_rows),
        scratch_(team.size()) {
    for (Index layer = 0; layer < shard.count(); ++layer) {
      values_.emplace_back(layer == 0 && sparse ? 0 : most_rows, shard[layer].depth());
      deltas_.emplace_back(most_rows, shard[layer].outputs.size());
      slopes_.emplace_back(is_gated(shard.activation(layer)) ? most_rows : 0,
                           shard[layer].outputs.size());
      // With this room for transposing and for sums over the parts, a step allocates nothing.
      const Index outputs = shard[layer].outputs.size();
      for (auto& own : scratch_) ensure_size(own, (outputs + panel_width<T>)*panel_width<T>);
      if (shard.parts().size() > 1)
        ensure_size(scratch_[0], most_rows * std::max(outputs, shard[layer].inputs.size()));
    }
    values_.emplace_back(most_rows, output.width);
  }

  /// Returns the loss of thread `member`'s share of `rows`, and leaves `weight` times its gradient
  /// in the last layer's deltas. Called by every thread, on all ranks.
  double forward(int member, const Samples<T>& samples, std::span<const Index> rows,
                 const T* weights, T weight) {
    const Range own = rows_of(member, std::ssize(rows));
    load(samples, rows, own);
    const Index last = shard_.count() - 1;
    for (Index layer = 0; layer <= last; ++layer) {
      multiply_weights(layer, own, weights);
      const Index width = shard_[layer].outputs.size();
      if (shard_[layer].by_inputs)
        all_reduce_parts(member, values_[layer + 1], std::ssize(rows), width);
      if (layer == last) break;
      LODEMILL_KERNEL(activate<T>)
      (shard_.activation(layer), values_[layer + 1].from(own.begin, 0), own.size(), width,
       slopes_of(layer, own.begin));
      for (Index row = own.begin; row < own.end; ++row)
        values_[layer + 1][row][width] = static_cast<T>(shard_.has_biases(layer + 1));
    }
    return LODEMILL_KERNEL(loss_and_deltas<T>)(
        output_, values_.back().from(own.begin, 0), deltas_.back().from(own.begin, 0),
        std::span{row_weights_}.subspan(own.begin, own.size()), weight);
  }

  /// Propagates the deltas back to the first layer. Called by every thread, on all ranks.
  void backward(int member, Index rows, const T* weights) {
    const Range own = rows_of(member, rows);
    for (Index layer = shard_.count() - 1; layer > 0; --layer) {
      const Index inputs = shard_[layer].inputs.size();
      LODEMILL_KERNEL(multiply_by_transposed<T>)
      (own.size(), deltas_[layer].factor(own.begin),
       {weights + shard_.offset(layer, 0), inputs, shard_[layer].outputs.size()},
       deltas_[layer - 1].from(own.begin, 0), scratch_[member]);
      if (!shard_[layer].by_inputs) all_reduce_parts(member, deltas_[layer - 1], rows, inputs);
      LODEMILL_KERNEL(differentiate<T>)
      (shard_.activation(layer - 1),
       is_gated(shard_.activation(layer - 1)) ? slopes_of(layer - 1, own.begin)
                                              : values_[layer].from(own.begin, 0),
       deltas_[layer - 1].from(own.begin, 0), own.size(), inputs);
    }
  }

  [[nodiscard]] bool is_sparse(Index layer) const { return layer == 0 && !sparse_rows_.empty(); }

  /// Writes or adds the gradient of some `inputs` of one panel of a dense layer, over `rows`.
  void dense_gradient(Index layer, Index panel_index, Range inputs, Index rows, T* gradient,
                      bool add, std::span<const T> next) {
    LODEMILL_KERNEL(multiply_panel<T>)
    (inputs.size(), rows, shard_[layer].outputs.size() - panel_index * panel,
     values_[layer].transposed(inputs.begin), deltas_[layer].from(0, panel_index * panel),
     {gradient, panel}, add, next);
  }

  /// Adds the gradient of some panels of a sparse first layer to `gradient`, in `Shard` layout.
  void sparse_gradient(Range panels, Index rows, T* gradient) {
    LODEMILL_KERNEL(add_outer_products<T>)
    (std::span{sparse_rows_}.first(rows), deltas_[0].from(0, panels.begin * panel), panels.size(),
     shard_[0].depth(), gradient + shard_.offset(0, panels.begin));
  }

 private:
  static constexpr Index panel = panel_width<T>;

  [[nodiscard]] Range rows_of(int member, Index rows) const {
    if (team_.size() == 1) return {0, rows};
    const Range tiles = share({0, ceil_div(rows, tile_rows)}, team_.size(), member);
    return {std::min(rows, tiles.begin * tile_rows), std::min(rows, tiles.end * tile_rows)};
  }

  Strided<T> slopes_of(Index layer, Index row) {
    return is_gated(shard_.activation(layer)) ? slopes_[layer].from(row, 0) : Strided<T>{};
  }

  void load(const Samples<T>& samples, std::span<const Index> rows, Range own) {
    for (Index i = own.begin; i < own.end; ++i) {
      if (is_sparse(0)) {
        sparse_rows_[i] = samples.inputs().sparse_row(rows[i]);
        __builtin_prefetch(sparse_rows_[i].data());
        __builtin_prefetch(&sparse_rows_[i].back());
      } else {
        const auto next = samples.inputs().dense_row(rows[std::min(i + 1, own.end - 1)]);
        prefetch(next.data(), std::ssize(next));
        const auto row = samples.inputs().dense_row(rows[i]);
        *std::copy_n(row.data(), row.size(), values_[0][i]) = static_cast<T>(shard_.has_biases(0));
      }
      row_weights_[i] = samples.weight(rows[i]);
      samples.write_targets(rows[i], deltas_.back()[i], output_.width);
    }
  }

  void multiply_weights(Index layer, Range own, const T* weights) {
    const Strided<T> sums = values_[layer + 1].from(own.begin, 0);
    const Panels<T> panels{weights + shard_.offset(layer, 0), shard_[layer].inputs.size(),
                           shard_[layer].outputs.size()};
    if (is_sparse(layer))
      return LODEMILL_KERNEL(multiply_sparse<T>)(
          std::span{sparse_rows_}.subspan(own.begin, own.size()), panels, sums);
    LODEMILL_KERNEL(multiply_panels<T>)
    (own.size(), panels.inputs + 1, panels.outputs, values_[layer].factor(own.begin), panels.data,
     sums);
  }

  void all_reduce_parts(int member, PaddedMatrix<T>& matrix, Index rows, Index width) {
    if (shard_.parts().size() == 1) return;
    team_.barrier();
    if (member == 0) {
      T* const packed = ensure_size(scratch_[0], rows * width);
      for (Index row = 0; row < rows; ++row) std::copy_n(matrix[row], width, packed + row * width);
      all_reduce<Sum>(shard_.parts(), std::span(packed, rows * width));
      for (Index row = 0; row < rows; ++row) std::copy_n(packed + row * width, width, matrix[row]);
    }
    team_.barrier();
  }

  const Shard<T>& shard_;
  Output output_;
  Team& team_;
  std::vector<std::span<const SparseValue<T>>> sparse_rows_;
  std::vector<PaddedMatrix<T>> values_;  // Each layer's inputs and a 1; then the outputs.
  std::vector<PaddedMatrix<T>> deltas_;  // dL/dz for each layer's pre-activations z.
  std::vector<PaddedMatrix<T>> slopes_;  // The derivatives of the gated activations.
  std::vector<T> row_weights_;
  std::vector<Buffer<T>> scratch_;
};

}  // namespace lodemill::detail
