#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Points in blocks of 16, each coordinate by coordinate, so that a SIMD vector spans points. The
/// last block is filled up with points that are never near.
class PointSet {
 public:
  static constexpr Index block = 16;
  /// The largest magnitude of a coordinate.
  static constexpr double limit = 1e9;

  explicit PointSet(Index dimensions = 0) : dimensions_{dimensions} {}

  [[nodiscard]] Index dimensions() const { return dimensions_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index padded_size() const { return ceil_div(size_, block) * block; }

  void add(const float* point) {
    if (size_ % block == 0) values_.resize(values_.size() + block * dimensions_, 1e15F);
    set(size_++, point);
  }
  void set(Index index, const float* point) {
    for (Index i = 0; i < dimensions_; ++i) values_[start(index) + i * block] = point[i];
  }
  void get(Index index, float* point) const {
    for (Index i = 0; i < dimensions_; ++i) point[i] = (*this)[index][i * block];
  }

  /// A point's first coordinate. The others follow at a distance of `block`.
  const float* operator[](Index index) const { return values_.data() + start(index); }

  friend bool operator==(const PointSet&, const PointSet&) = default;

 private:
  [[nodiscard]] Index start(Index index) const {
    return (index & -block) * dimensions_ + (index & (block - 1));
  }

  Index dimensions_;
  Index size_ = 0;
  Buffer<float> values_;
};

/// Up to 256 balls.
struct Balls {
  PointSet centres{};
  std::vector<float> radii = {};

  friend bool operator==(const Balls&, const Balls&) = default;
};

}  // namespace lodemill::detail
