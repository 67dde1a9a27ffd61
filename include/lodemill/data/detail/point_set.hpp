#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Points in blocks of 16, each coordinate by coordinate, so that a SIMD vector spans points. The
/// last block is padded with distant points.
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

  /// The first points, projected on `axes`. Their limit `most` is rounded down to whole blocks.
  [[nodiscard]] PointSet project(std::span<const Index> axes, Index most) const {
    PointSet part{std::ssize(axes)};
    part.size_ = std::min(size_, most / block * block);
    part.values_.resize(part.padded_size() * part.dimensions_);
    for (Index first = 0; first < part.size_; first += block) {
      for (Index i = 0; i < part.dimensions_; ++i)
        std::memcpy(&part.values_[part.start(first) + i * block], (*this)[first] + axes[i] * block,
                    block * sizeof(float));
    }
    return part;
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

/// Axis-aligned ellipsoids that hold no training point. With `whitening`, their space has a point's
/// own coordinates followed by its whitened ones.
struct Holes {
  std::vector<float> whitening = {};  ///< Empty, or a lower triangular matrix, row after row.
  PointSet centres{};
  PointSet weights{};  ///< The inverse of each radius; 0 for a coordinate that does not matter.

  /// Appends the whitened coordinates, if any, after the first `dimensions` of `point`.
  void extend(float* point, Index dimensions) const {
    const float* factor = whitening.data();
    for (Index i = 0; !whitening.empty() && i < dimensions; ++i) {
      float sum = 0;
      for (Index j = 0; j <= i; ++j) sum += *factor++ * point[j];
      point[dimensions + i] = sum;
    }
  }

  friend bool operator==(const Holes&, const Holes&) = default;
};

/// Up to 256 balls.
struct Balls {
  PointSet centres{};
  std::vector<float> radii = {};

  friend bool operator==(const Balls&, const Balls&) = default;
};

}  // namespace lodemill::detail
