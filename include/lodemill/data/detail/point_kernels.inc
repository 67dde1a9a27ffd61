// The distances from one point to all of a `PointSet`.

/// The squared distances to a vector's worth of points, from number `first` on.
[[gnu::always_inline]] inline Vector<float> distances_to(const PointSet& points, Index first,
                                                         const float* point) {
  Vector<float> sums{};
  const float* const others = points[first];
#pragma GCC unroll 2
  for (Index i = 0; i < points.dimensions(); ++i) {
    const Vector<float> gaps = Simd<float>::load(others + i * PointSet::block) - point[i];
    sums += gaps * gaps;
  }
  return sums;
}

/// Writes the `padded_size` squared distances, and returns the least.
inline float write_distances(const PointSet& points, const float* point, float* squares) {
  using S = Simd<float>;
  Vector<float> least = S::all(HUGE_VALF);
  for (Index first = 0; first < points.padded_size(); first += S::lanes) {
    const Vector<float> own = distances_to(points, first, point);
    S::store(squares + first, own);
    least = S::min(least, own);
  }
  return S::least(least);
}

/// The nearest of up to 256 points. A point's index replaces the last 8 bits of its distance, so
/// that one minimum finds both.
inline NearestPoint nearest_point(const PointSet& points, const float* point) {
  using S = Simd<std::int32_t>;
  Vector<std::int32_t> least = S::all(std::numeric_limits<std::int32_t>::max());
  Vector<std::int32_t> indices = S::iota();
  for (Index first = 0; first < points.size(); first += S::lanes, indices += int{S::lanes})
    least =
        S::min(least, (Vector<std::int32_t>(distances_to(points, first, point)) & -256) | indices);
  const std::int32_t best = S::least(least);
  return {best & 255, std::bit_cast<float>(best & -256)};
}

/// The least squared distance to a hole's centre, in units of its radii.
inline float least_relative_distance(const Holes& holes, const float* point) {
  using S = Simd<float>;
  Vector<float> least = S::all(HUGE_VALF);
  for (Index first = 0; first < holes.centres.size(); first += S::lanes) {
    Vector<float> sums{};
    for (Index i = 0; i < holes.centres.dimensions(); ++i) {
      const Index place = i * PointSet::block;
      const Vector<float> gaps = (S::load(holes.centres[first] + place) - point[i]) *
                                 S::load(holes.weights[first] + place);
      sums += gaps * gaps;
    }
    least = S::min(sums, least);
  }
  return S::least(least);
}

/// The sum and the `count` of the points whose `squares` are below `limit`.
inline void sum_within(const PointSet& points, const float* squares, float limit, float* sum,
                       double& count) {
  using S = Simd<float>;
  for (Index i = -1; i < points.dimensions(); ++i) {
    Vector<float> sums{};
    for (Index first = 0; first < points.size(); first += S::lanes) {
      const Vector<float> terms = i < 0 ? S::all(1) : S::load(points[first] + i * PointSet::block);
      sums += S::load(squares + first) < limit ? terms : Vector<float>{};
    }
    if (i < 0)
      count = S::sum(sums);
    else
      sum[i] = S::sum(sums);
  }
}
