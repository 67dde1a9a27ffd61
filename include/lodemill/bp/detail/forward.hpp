#pragma once

#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/model.hpp"
#include "lodemill/core/detail/workspace.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill::detail {

/// A model's forward pass on blocks of rows, by the kernels that trained it. Each sum runs in the
/// order of its inputs, so a row's bits do not depend on its block or on how it is stored.
template <class T, class Space>
class ForwardPass {
 public:
  /// Unless the rows are `dense`, the first layer takes only their non-zeros.
  ForwardPass(const Network& network, bool dense, Index most_rows)
      : parts_{network.parts()},
        panels_{network.panels<T>()},
        dense_{dense && network.layers().front().inputs <= 4096} {
    std::array<Index, 2> widths{dense_ ? parts_.layers.front().inputs : 0, 0};
    for (std::size_t i = 0; i < parts_.layers.size(); ++i)
      widths[(i + 1) % 2] = std::max(widths[(i + 1) % 2], parts_.layers[i].outputs);
    const std::array strides{padded_stride<T>(widths[0]), padded_stride<T>(widths[1])};
    if (most_rows > 1) {
      // Small layers keep their block in the L1 cache, and large ones need many rows to
      // amortise loading their weights.
      const Index row_bytes = (strides[0] + strides[1]) * Index{sizeof(T)};
      block_ = std::clamp<Index>(std::min(std::max<Index>(48, network.connections() / 512),
                                          Space::bytes / row_bytes / tile_rows * tile_rows),
                                 1, most_rows);
    }
    for (const int i : {0, 1})
      values_[i] = {space_.template take<T>(block_ * strides[i]), strides[i]};
  }

  [[nodiscard]] Index block() const { return block_; }

  /// From now on, each layer leaves in `kept` what `differentiate` needs of it.
  void keep(const Strided<T>* kept) { kept_ = kept; }

  /// The last layer's activations for a `block` of rows, which last until the next call.
  Strided<T> operator()(const Features& x, Range rows) {
    if (dense_) {
      const bool plain = vectorized([&] {
        return parts_.preprocessor.write(
            x, rows.size(), [first = rows.begin](Index i) { return first + i; },
            {0, parts_.preprocessor.inputs()}, values_[0].data, values_[0].stride);
      });
      if (!plain) bound_inputs(rows.size());
    }
    for (Index i = 0; !dense_ && i < rows.size(); ++i)
      multiply_nonzeros(FeatureRow{x, rows.begin + i}, values_[1][i]);
    return run_layers(rows.size());
  }

  Strided<T> operator()(RowView row) {
    if (!dense_) {
      multiply_nonzeros(row, values_[1].data);
    } else if (!vectorized([&] { return parts_.preprocessor.write(row, values_[0].data); })) {
      bound_inputs(1);
    }
    return run_layers(1);
  }

 private:
  /// Keeps the sums of floats finite for any input that the preprocessor accepts.
  static T bounded(T input) {
    constexpr auto limit = static_cast<T>(sizeof(T) == 4 ? Preprocessor::plain_limit : 1e200);
    return std::min(std::max(input, -limit), limit);
  }

  void bound_inputs(Index rows) {
    const Index inputs = parts_.preprocessor.inputs();
    for (Index row = 0; row < rows; ++row)
      std::transform(values_[0][row], values_[0][row] + inputs, values_[0][row],
                     [](T input) { return bounded(input); });
  }

  template <class Row>
  void multiply_nonzeros(const Row& row, T* sums) const {
    const Panels<T> weights{panels_.front().data(), parts_.layers.front().inputs,
                            parts_.layers.front().outputs};
    const auto add = LODEMILL_KERNEL(add_weights<T>);
    std::fill_n(sums, padded_width<T>(weights.outputs), T{0});
    parts_.preprocessor.for_each_input(row, [&](Index input, double value) {
      if (value != 0) add(weights, input, bounded(static_cast<T>(value)), sums);
    });
    add(weights, weights.inputs, 1, sums);
  }

  Strided<T> run_layers(Index rows) {
    for (std::size_t i = 0; i < parts_.layers.size(); ++i) {
      const Layer& layer = parts_.layers[i];
      const Strided<T> inputs = values_[i % 2];
      if (i > 0 || dense_) {
        for (Index row = 0; row < rows; ++row) inputs[row][layer.inputs] = 1;
        LODEMILL_KERNEL(multiply_panels<T>)
        (rows, layer.inputs + 1, layer.outputs, {inputs.data, inputs.stride, 1}, panels_[i].data(),
         values_[1 - i % 2]);
      }
      const Strided<T> kept = kept_ != nullptr ? kept_[i] : Strided<T>{};
      LODEMILL_KERNEL(activate<T>)(layer.activation, values_[1 - i % 2], rows, layer.outputs, kept);
      for (Index row = 0; kept_ != nullptr && !is_gated(layer.activation) && row < rows; ++row)
        std::copy_n(values_[1 - i % 2][row], padded_width<T>(layer.outputs), kept[row]);
    }
    return values_[parts_.layers.size() % 2];
  }

  const MaskedTraps masked_;
  const NetworkParts& parts_;
  const std::vector<Buffer<T>>& panels_;
  bool dense_;
  Index block_ = 1;
  std::array<Strided<T>, 2> values_;  // A layer reads one and writes the other, alternately.
  const Strided<T>* kept_ = nullptr;
  Space space_;
};

/// Whether the first layer multiplies whole rows, or else only their non-zeros.
inline bool takes_dense(const Preprocessor& preprocessor, const Features& x) {
  return x.sparse() == nullptr && preprocessor.inputs() < 5 * x.width();
}
inline bool takes_dense(const Preprocessor& preprocessor, RowView row) {
  return preprocessor.inputs() <= std::min(Network::stack_width, 5 * row.size());
}

/// Calls `run(T{}, rows)` for ranges of `count` rows on any of the `threads`, where `T` is the
/// network's precision.
template <class Run>
void in_precision(const Network& network, Index count, int threads, Run run) {
  const auto each = [&](Range some) {
    network.panels<float>().empty() ? run(0.0, some) : run(0.0F, some);
  };
  parallel_ranges(threads, count, std::clamp<Index>(ceil_div(count, std::max(1, threads)), 48, 960),
                  std::cref(each));
}

/// Calls `use(rows, activations)` for blocks of `x`, on any of the `threads`.
template <class Use>
void run_forward(const Network& network, const Features& x, int threads, Use use) {
  const Preprocessor& preprocessor = network.parts().preprocessor;
  preprocessor.require_fit(x);
  in_precision(network, x.rows(), threads, [&]<class T>(T /*type*/, Range some) {
    ForwardPass<T, BatchWorkspace> pass{network, takes_dense(preprocessor, x), some.size()};
    for (Index first = some.begin; first < some.end; first += pass.block()) {
      const Range rows{first, std::min(first + pass.block(), some.end)};
      use(rows, pass(x, rows));
    }
  });
}

template <class Use>
void run_forward(const Network& network, RowView row, int /*threads*/, Use use) {
  const Preprocessor& preprocessor = network.parts().preprocessor;
  preprocessor.require_fit(row.size());
  const bool dense = takes_dense(preprocessor, row);
  if (network.panels<float>().empty())
    return use(Range{0, 1}, ForwardPass<double, RowWorkspace>{network, dense, 1}(row));
  use(Range{0, 1}, ForwardPass<float, RowWorkspace>{network, dense, 1}(row));
}

}  // namespace lodemill::detail
