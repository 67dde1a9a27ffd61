// Exact distances between rows and units. A missing value is left out.

/// The square of a number or a vector, or 0 for NaN.
template <class Difference>
[[gnu::always_inline]] inline Difference square(Difference difference) {
  const Difference squared = difference * difference;
  return squared >= 0 ? squared : Difference{};
}

/// The exact squared distance over the non-missing values of `row`. Never inlined, so that all
/// callers round alike.
[[gnu::noinline]] inline double masked_squared_distance(const double* row, const double* unit,
                                                        Index width) {
  using S = Simd<double>;
  Vector<double> even{};
  Vector<double> odd{};
  Index i = 0;
  for (; i + 2 * S::lanes <= width; i += 2 * S::lanes) {
    even += square(S::load(row + i) - S::load(unit + i));
    odd += square(S::load(row + i + S::lanes) - S::load(unit + i + S::lanes));
  }
  if (i + S::lanes <= width) even += square(S::load(row + i) - S::load(unit + i));
  if (const Index last = width - S::lanes; last >= 0) {
    // The last vector overlaps those before it.
    const auto squares = square(S::load(row + last) - S::load(unit + last));
    return S::sum(even + odd + S::after(S::lanes - width % S::lanes, squares));
  }
  double sum = 0;
  for (; i < width; ++i) sum += square(row[i] - unit[i]);
  return sum;
}

/// The two nearest of the `units` in `vectors`, by brute force.
inline BestTwo nearest_two(const double* row, const double* vectors, Range units, Index width) {
  BestTwo nearest;
  for (Index unit = units.begin; unit < units.end; ++unit) {
    if (const double squared = masked_squared_distance(row, vectors + unit * width, width);
        squared < nearest.second.squared)
      nearest.offer({squared, static_cast<std::int32_t>(unit)});
  }
  return nearest;
}
