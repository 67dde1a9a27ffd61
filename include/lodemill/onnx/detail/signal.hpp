#pragma once

#include "lodemill/bp/layer.hpp"
#include "lodemill/io/detail/onnx_reader.hpp"

namespace lodemill::detail::onnx {

/// One number for all columns, or one for each.
struct PerColumn {
  std::vector<double> values;

  [[nodiscard]] Index size() const { return std::ssize(values); }
  double operator[](Index column) const { return values[values.size() == 1 ? 0 : column]; }

  template <class Operation>
  [[nodiscard]] PerColumn with(const PerColumn& other, Operation operation) const {
    if (size() == 0 || other.size() == 0 ||
        (size() != other.size() && std::min(size(), other.size()) > 1))
      fail("its operands have ", size(), " and ", other.size(), " columns");
    PerColumn result{std::vector<double>(std::max(size(), other.size()))};
    for (Index i = 0; i < result.size(); ++i) result.values[i] = operation((*this)[i], other[i]);
    return result;
  }

  friend PerColumn operator+(const PerColumn& a, const PerColumn& b) {
    return a.with(b, std::plus{});
  }
  friend PerColumn operator-(const PerColumn& a, const PerColumn& b) {
    return a.with(b, std::minus{});
  }
  friend PerColumn operator*(const PerColumn& a, const PerColumn& b) {
    return a.with(b, std::multiplies{});
  }
  friend PerColumn operator/(const PerColumn& a, const PerColumn& b) {
    return a.with(b, std::divides{});
  }

  /// Whether they agree to the rounding of floats.
  [[nodiscard]] bool near(const PerColumn& other) const {
    const auto differ = [](double a, double b) {
      return std::abs(a - b) <= 1e-6 * std::abs(a) ? 0.0 : 1.0;
    };
    return std::ranges::max(with(other, differ).values) == 0;
  }
};

inline PerColumn all(double value) { return {{value}}; }

/// The map from z to `scale` z + `shift`.
struct Affine {
  PerColumn scale = all(1);
  PerColumn shift = all(0);

  [[nodiscard]] Affine times(const PerColumn& factor) const {
    return {scale * factor, shift * factor};
  }
  [[nodiscard]] Affine plus(const PerColumn& term) const { return {scale, shift + term}; }
  [[nodiscard]] bool near(const Affine& other) const {
    return scale.near(other.scale) && shift.near(other.shift);
  }
  [[nodiscard]] Index size() const { return std::max(scale.size(), shift.size()); }
  /// Whether all scales are positive, so that a `Standardization` can represent it.
  [[nodiscard]] bool is_increasing() const { return std::ranges::min(scale.values) > 1e-200; }
};

/// A tensor of the graph, as a function of z, the sums of the last dense layer before it:
/// outer(activation(inner(z))). Without an activation, `inner` is the identity.
struct Signal {
  /// What an exporter may build an activation or a classifier's outputs from.
  enum class Form { plain, erf, two_classes };

  Index stage = 0;      ///< The number of dense layers before it. With none, z is the input.
  Index width = 0;      ///< 0 while it is not known.
  bool flat = true;     ///< Whether its last axis has all of a row's values.
  bool labels = false;  ///< Whether it is the index of a row's largest value.
  Form form = Form::plain;
  Activation activation = Activation::linear;
  Affine inner = {};
  Affine outer = {};
  Index axes = 2;

  /// Whether an attribute names the last axis.
  [[nodiscard]] bool is_last(double axis) const {
    return axis == -1 || axis == static_cast<double>(axes - 1);
  }

  [[nodiscard]] bool is_linear() const {
    return form == Form::plain && activation == Activation::linear;
  }
};

/// The product of a `linear` signal and a `gate` of the same sums, if that is a SiLU or a GELU.
inline std::optional<Signal> gated_product(const Signal& linear, Signal gate) {
  if (!linear.is_linear() || linear.stage != gate.stage) return {};
  const bool erf = gate.form == Signal::Form::erf;
  if (erf && gate.outer.scale.near(all(-1) * gate.outer.shift)) {  // erf is odd.
    gate.inner = gate.inner.times(all(-1));
    gate.outer.scale = gate.outer.shift;
  }
  if (erf ? !gate.outer.scale.near(gate.outer.shift)
          : gate.form != Signal::Form::plain || gate.activation != Activation::sigmoid ||
                !gate.outer.shift.near(all(0)))
    return {};
  // 1 + erf(u / sqrt 2) is 2 Phi(u).
  if (erf) gate.inner = gate.inner.times(all(std::numbers::sqrt2));
  const auto first_finite = [](double a, double b) {
    return std::isfinite(a) ? a : std::isfinite(b) ? b : 1;
  };
  const PerColumn factor = (linear.outer.scale / gate.inner.scale)
                               .with(linear.outer.shift / gate.inner.shift, first_finite);
  if (!gate.inner.times(factor).near(linear.outer)) return {};
  gate.outer = Affine{}.times(factor * gate.outer.scale * all(erf ? 2 : 1));
  gate.activation = erf ? Activation::gelu : Activation::silu;
  gate.form = Signal::Form::plain;
  return gate;
}

}  // namespace lodemill::detail::onnx
