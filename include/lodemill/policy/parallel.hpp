#pragma once

#include "lodemill/parallel/grid.hpp"

namespace lodemill {

/// An algorithm's estimate of what a shape costs, in any unit. It depends on the problem alone.
using ShapeCost = std::function<double(Shape)>;

/// Chooses the shape of the process grid. `wanted` is the user's option, 0 x 0 if it is not set.
template <class Policy>
concept Layout = requires(int ranks, Shape wanted, const ShapeCost& cost) {
  { Policy::shape(ranks, wanted, cost) } -> std::same_as<Shape>;
};

namespace detail {

inline Shape fixed_shape(Shape shape, Shape wanted) {
  if (wanted != Shape{} && wanted != shape) {
    fail("shape ", wanted.data, 'x', wanted.model,
         " needs the hybrid parallel policy; this one is ", shape.data, 'x', shape.model);
  }
  return shape;
}

}  // namespace detail

/// Data parallelism: each rank has some of the rows, and all of the model.
struct Data {
  static Shape shape(int ranks, Shape wanted, const ShapeCost& /*cost*/) {
    return detail::fixed_shape({ranks, 1}, wanted);
  }
};

/// Model parallelism: each rank has all of the rows, and some of the model.
struct Node {
  static Shape shape(int ranks, Shape wanted, const ShapeCost& /*cost*/) {
    return detail::fixed_shape({1, ranks}, wanted);
  }
};

/// Divides both the rows and the model, on the grid that the option `shape` gives, or else on the
/// one of least predicted cost. A tie goes to dividing the rows.
struct Hybrid {
  static Shape shape(int ranks, Shape wanted, const ShapeCost& cost) {
    if (wanted != Shape{}) return wanted;
    Shape best{ranks, 1};
    for (int model = 2; model <= ranks; ++model) {
      const Shape other{ranks / model, model};
      if (ranks % model == 0 && cost(other) < cost(best)) best = other;
    }
    return best;
  }
};

/// How the ranks divide the work: `Data`, `Node`, `Hybrid`, or a class that meets `Layout`.
template <class Policy = Hybrid>
struct ParallelPolicy {
  using type = Policy;
};

}  // namespace lodemill
