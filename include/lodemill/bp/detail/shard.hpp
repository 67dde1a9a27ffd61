#pragma once

#include "lodemill/bp/detail/division.hpp"
#include "lodemill/bp/layer.hpp"
#include "lodemill/core/buffer.hpp"
#include "lodemill/kernels/detail/product.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

inline std::vector<Index> widths_of(std::span<const Layer> layers) {
  std::vector widths{layers.front().inputs};
  for (const Layer& layer : layers) widths.push_back(layer.outputs);
  return widths;
}

/// The memory layout of this rank's share of the weights, gradients or moments: layer after layer,
/// in zero-padded panels.
template <class T>
class Shard {
 public:
  static constexpr Index panel = panel_width<T>;

  /// Only the sizes and activations of `layers` matter. `parts` are the ranks that divide them.
  Shard(std::span<const Layer> layers, const Communicator& parts)
      : layers_{layers},
        parts_{parts},
        shares_{divide_layers(widths_of(layers), parts.size(), parts.rank())} {
    for (Index layer = 0; layer < count(); ++layer)
      starts_.push_back(starts_.back() + panels(layer) * panel * shares_[layer].depth());
  }

  [[nodiscard]] Index count() const { return std::ssize(shares_); }
  [[nodiscard]] const LayerShare& operator[](Index layer) const { return shares_[layer]; }
  [[nodiscard]] Activation activation(Index layer) const { return layers_[layer].activation; }
  [[nodiscard]] Index panels(Index layer) const {
    return ceil_div(shares_[layer].outputs.size(), panel);
  }
  [[nodiscard]] bool has_biases(Index layer) const {
    return !shares_[layer].by_inputs || parts_.rank() == 0;
  }
  [[nodiscard]] const Communicator& parts() const { return parts_; }

  /// The length of an array in this layout, and the offset of a row of a layer's panel in it.
  [[nodiscard]] Index size() const { return starts_.back(); }
  [[nodiscard]] Index offset(Index layer, Index panel_index, Index row = 0) const {
    return starts_[layer] + (panel_index * shares_[layer].depth() + row) * panel;
  }

  /// This rank's share of values for the whole network.
  [[nodiscard]] Buffer<T> scatter(std::span<const double> all) const {
    if (std::ssize(all) != first_number(count()))
      fail("there are ", all.size(), " values for ", first_number(count()), " weights");
    Buffer<T> values(size(), T{0});
    for_each([&](Index number, Index own) { values[own] = static_cast<T>(all[number]); });
    return values;
  }

  /// The values for the whole network, from each rank's share. Collective.
  [[nodiscard]] std::vector<double> gather(std::span<const T> values) const {
    auto all = large_vector<double>(first_number(count()));
    for_each([&](Index number, Index own) { all[number] = values[own]; });
    all_reduce<Sum>(parts_, all);
    return all;
  }

  /// The number of weights on this rank, without padding.
  [[nodiscard]] Index own_weights() const {
    Index weights = 0;
    for (Index layer = 0; layer < count(); ++layer)
      weights += own_rows(layer) * shares_[layer].outputs.size();
    return weights;
  }

 private:
  [[nodiscard]] Index own_rows(Index layer) const {
    return shares_[layer].inputs.size() + (has_biases(layer) ? 1 : 0);
  }

  [[nodiscard]] Index first_number(Index layer) const {
    return connections_of(layers_.first(layer));
  }

  /// Calls `visit(index in the whole network, offset in this layout)` for each weight held.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index layer = 0; layer < count(); ++layer) {
      const auto [inputs, outputs, by_inputs] = shares_[layer];
      const Index first = first_number(layer) + outputs.begin;
      for (Index row = 0; row < own_rows(layer); ++row) {
        const Index input = row < inputs.size() ? inputs.begin + row : layers_[layer].inputs;
        for (Index i = 0; i < outputs.size(); ++i)
          visit(first + input * layers_[layer].outputs + i,
                offset(layer, i / panel, row) + i % panel);
      }
    }
  }

  std::span<const Layer> layers_;
  const Communicator& parts_;
  std::vector<LayerShare> shares_;
  std::vector<Index> starts_ = {0};
};

}  // namespace lodemill::detail
