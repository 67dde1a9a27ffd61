#pragma once

#include "lodemill/bp/detail/forward.hpp"

namespace lodemill::detail {

/// Forward-mode differentiation takes a direction among the features to the outputs, and
/// reverse-mode takes one among the outputs back to the features.
enum class Mode { forward, reverse };

/// The derivatives of a network's outputs by its features, along some directions for each row.
///
/// A forward pass keeps each layer's slopes. The tangents then pass the same products, with one
/// matrix row for each pair of a data row and a direction.
template <class T, class Space>
class Differentiation {
 public:
  /// See `ForwardPass` for `dense`.
  Differentiation(const Network& network, Mode mode, Index directions, bool dense, Index most_rows)
      : parts_{network.parts()},
        panels_{mode == Mode::forward
                    ? network.panels<T>()
                    : std::get<std::vector<Buffer<T>>>(network.transposed_panels())},
        mode_{mode},
        directions_{directions},
        forward_{network, dense, std::clamp<Index>(most_tangents / directions, 1, most_rows)} {
    Index widest = parts_.preprocessor.inputs();
    for (const Layer& layer : parts_.layers) widest = std::max(widest, layer.outputs);
    const Index stride = padded_stride<T>(widest);
    at_once_ = std::clamp<Index>(Space::bytes / (3 * stride * Index{sizeof(T)} * block()), 1,
                                 std::min(directions, most_tangents));
    for (Strided<T>& own : tangents_)
      own = {space_.template take<T>(block() * at_once_ * stride), stride};
    kept_ = space_.template take<Strided<T>>(std::ssize(parts_.layers));
    for (std::size_t i = 0; i < parts_.layers.size(); ++i) {
      const Index width = padded_width<T>(parts_.layers[i].outputs);
      kept_[i] = {space_.template take<T>(block() * width), width};
    }
    forward_.keep(kept_);
    feature_slopes_ = space_.template take<double>(block() * width());
    output_slopes_ = space_.template take<double>(block() * outputs());
  }

  [[nodiscard]] Index block() const { return forward_.block(); }

  /// Runs the forward pass on up to `block()` rows, at which `run` then differentiates.
  void at(const Features& x, Range rows) {
    find_output_slopes(forward_(x, rows), rows.size());
    for (Index i = 0; i < rows_; ++i) find_feature_slopes(i, FeatureRow{x, rows.begin + i});
  }
  void at(RowView row) {
    find_output_slopes(forward_(row), 1);
    find_feature_slopes(0, row);
  }

  /// `seed(i, direction, j)` is component j of a direction of the i-th row. Calls `put(i,
  /// direction, k, value)` with each component k of its image.
  template <class Seed, class Put>
  void run(Seed seed, Put put) {
    const bool forward = mode_ == Mode::forward;
    const Index given = forward ? width() : outputs();
    const Index found = forward ? outputs() : width();
    const double* const given_slopes = forward ? feature_slopes_ : output_slopes_;
    const double* const found_slopes = forward ? output_slopes_ : feature_slopes_;
    const OneHot& one_hot = parts_.preprocessor.one_hot();
    for (Index first = 0; first < directions_; first += at_once_) {
      const Index count = std::min(at_once_, directions_ - first);
      // Each tangent is scaled to a size of 1, since the user's units may be beyond a float's
      // range.
      std::array<double, most_tangents> sizes;
      for (Index i = 0, tangent = 0; i < rows_; ++i) {
        for (Index direction = first; direction < first + count; ++direction, ++tangent) {
          const auto component = [&](Index j) {
            return seed(i, direction, j) * given_slopes[i * given + j];
          };
          double size = 1e-300;
          for (Index j = 0; j < given; ++j) size += std::abs(component(j));
          sizes[tangent] = size;
          T* const own = tangents_[0][tangent];
          std::fill_n(own, padded_width<T>(forward ? one_hot.inputs() : given), T{0});
          const double inverse = 1 / size;
          for (Index j = 0; j < given; ++j)
            own[forward ? one_hot.first_input(j) : j] = static_cast<T>(component(j) * inverse);
        }
      }
      const Strided<T> images = forward ? push_forward(count) : pull_back(count);
      for (Index i = 0, tangent = 0; i < rows_; ++i) {
        for (Index direction = first; direction < first + count; ++direction, ++tangent) {
          for (Index k = 0; k < found; ++k)
            put(i, direction, k,
                images[tangent][forward ? k : one_hot.first_input(k)] * sizes[tangent] *
                    found_slopes[i * found + k]);
        }
      }
    }
  }

 private:
  static constexpr Index most_tangents = 48;

  [[nodiscard]] Index width() const { return parts_.preprocessor.schema().width; }
  [[nodiscard]] Index outputs() const { return parts_.layers.back().outputs; }

  void find_output_slopes(Strided<T> last, Index rows) {
    rows_ = rows;
    for (Index k = 0; k < outputs(); ++k) {
      const Transform transform = transform_of(parts_.target_transforms, k);
      const double spread = 1 / parts_.targets.scale(k);
      for (Index i = 0; i < rows; ++i) {
        output_slopes_[i * outputs() + k] =
            transform.scale == Scale::linear
                ? spread
                : spread *
                      transform.inverse_slope(transform.undo(parts_.targets.undo(k, last[i][k])));
      }
    }
  }

  template <class Row>
  [[gnu::flatten]] void find_feature_slopes(Index i, const Row& row) {
    double* const slopes = feature_slopes_ + i * width();
    Index next = 0;
    const auto zeros_until = [&](Index end) {
      for (; next < end; ++next) slopes[next] = parts_.preprocessor.slope(next, 0);
    };
    for_each_with_zeros(row, width(), {}, [&](Index feature, double value) {
      zeros_until(feature);
      slopes[next++] = parts_.preprocessor.slope(feature, value);
    });
    zeros_until(width());
  }

  /// A layer's activation has a symmetric Jacobian, so this serves both modes.
  void apply_slopes(std::size_t layer, Strided<T> tangents, Index count) const {
    const auto apply = LODEMILL_KERNEL(differentiate<T>);
    const Layer& own = parts_.layers[layer];
    if (count == 1) return apply(own.activation, kept_[layer], tangents, rows_, own.outputs);
    for (Index i = 0; i < rows_; ++i)
      apply(own.activation, {kept_[layer][i], 0}, tangents.from(i * count, 0), count, own.outputs);
  }

  /// Takes the `count` tangents of each row from the inputs to the outputs.
  Strided<T> push_forward(Index count) {
    auto [from, to] = tangents_;
    for (std::size_t i = 0; i < parts_.layers.size(); ++i, std::swap(from, to)) {
      const Layer& layer = parts_.layers[i];
      for (Index row = 0; row < rows_ * count; ++row) from[row][layer.inputs] = 0;
      LODEMILL_KERNEL(multiply_panels<T>)
      (rows_ * count, layer.inputs + 1, layer.outputs, {from.data, from.stride, 1},
       panels_[i].data(), to);
      apply_slopes(i, to, count);
    }
    return from;
  }

  Strided<T> pull_back(Index count) {
    auto [from, to] = tangents_;
    for (std::size_t i = parts_.layers.size(); i-- > 0; std::swap(from, to)) {
      const Layer& layer = parts_.layers[i];
      apply_slopes(i, from, count);
      LODEMILL_KERNEL(multiply_panels<T>)
      (rows_ * count, layer.outputs, layer.inputs, {from.data, from.stride, 1}, panels_[i].data(),
       to);
    }
    return from;
  }

  const NetworkParts& parts_;
  const std::vector<Buffer<T>>& panels_;
  Mode mode_;
  Index directions_;
  Index at_once_ = 1;  // How many directions of a row go through the layers together.
  Index rows_ = 0;
  ForwardPass<T, RowWorkspace> forward_;
  std::array<Strided<T>, 2> tangents_;
  Strided<T>* kept_;
  double* feature_slopes_;  // The derivative of each row's inputs by its features,
  double* output_slopes_;   // and of its outputs by the last layer's activations.
  Space space_;
};

/// Calls `put(row, direction, k, value)` for the images of `seed(row, direction, j)`, on any of the
/// `threads`. See `Differentiation::run`.
template <class Seed, class Put>
void differentiate_rows(const Network& network, const Features& x, Mode mode, Index directions,
                        int threads, Seed seed, Put put) {
  const Preprocessor& preprocessor = network.parts().preprocessor;
  preprocessor.require_fit(x);
  in_precision(network, x.rows(), threads, [&]<class T>(T /*type*/, Range some) {
    Differentiation<T, BatchWorkspace> pass{network, mode, directions, takes_dense(preprocessor, x),
                                            some.size()};
    for (Index first = some.begin; first < some.end; first += pass.block()) {
      pass.at(x, {first, std::min(first + pass.block(), some.end)});
      pass.run([&](Index i, Index direction, Index j) { return seed(first + i, direction, j); },
               [&](Index i, Index direction, Index k, double value) {
                 put(first + i, direction, k, value);
               });
    }
  });
}

template <class Seed, class Put>
void differentiate_rows(const Network& network, RowView row, Mode mode, Index directions,
                        int /*threads*/, Seed seed, Put put) {
  const Preprocessor& preprocessor = network.parts().preprocessor;
  preprocessor.require_fit(row.size());
  in_precision(network, 1, 1, [&]<class T>(T /*type*/, Range /*rows*/) {
    Differentiation<T, BatchWorkspace> pass{network, mode, directions,
                                            takes_dense(preprocessor, row), 1};
    pass.at(row);
    pass.run(seed, put);
  });
}

/// Calls `put(row, output, feature, derivative)`, by the mode that has fewer directions.
template <class Rows, class Put>
void for_each_derivative(const Network& network, const Rows& x, int threads, Put put) {
  const Index outputs = network.schema().outputs();
  const bool forward = network.schema().width <= outputs;
  differentiate_rows(
      network, x, forward ? Mode::forward : Mode::reverse,
      std::min(network.schema().width, outputs), threads,
      [](Index /*row*/, Index direction, Index j) { return j == direction ? 1.0 : 0.0; },
      [&](Index row, Index direction, Index k, double value) {
        put(row, forward ? k : direction, forward ? direction : k, value);
      });
}

/// Writes the image of `vector_at(row, j)`, of this `size`, for each of `count` rows.
template <class Rows, class VectorAt>
void write_products(const Network& network, Mode mode, const Rows& x, Index count, Index size,
                    VectorAt vector_at, ResultView results, int threads) {
  const Schema& schema = network.schema();
  const bool forward = mode == Mode::forward;
  if (const Index wanted = forward ? schema.width : schema.outputs(); size != wanted && count > 0)
    fail("each vector needs a number for each of the ", wanted, forward ? " features" : " outputs",
         ", not ", size);
  results.require_shape(count, forward ? schema.outputs() : schema.width);
  differentiate_rows(
      network, x, mode, 1, threads,
      [&](Index row, Index /*direction*/, Index j) { return vector_at(row, j); },
      [&](Index row, Index /*direction*/, Index k, double value) { results.set(row, k, value); });
}

}  // namespace lodemill::detail
