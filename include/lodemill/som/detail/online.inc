// The steps of online training, on `UnitTiles`. Each lane is one unit, and adds its terms in the
// order of the features, so no result depends on which units share a tile.

/// Lowers `least` and `nearest`, lane by lane, with the units of `Count` vectors from unit `first`
/// on.
template <Index Count>
[[gnu::always_inline]] inline void compare_units(const UnitTiles& tiles, const double* row,
                                                 Index first, Vector<double>& least,
                                                 Vector<double>& nearest) {
  using S = Simd<double>;
  std::array<Vector<double>, Count> sums{};
  const double* const values = tiles.of_unit(first);
  const Index step = S::lanes == UnitTiles::size ? tiles.width * S::lanes : S::lanes;
  for (Index i = 0; i < tiles.width; ++i) {
    if (std::isnan(row[i])) continue;
#pragma GCC unroll 4
    for (Index nth = 0; nth < Count; ++nth) {
      const auto difference = row[i] - S::load(values + i * UnitTiles::size + nth * step);
      sums[nth] += difference * difference;
    }
  }
#pragma GCC unroll 4
  for (Index nth = 0; nth < Count; ++nth) {
    nearest = sums[nth] < least ? S::load(&tiles.indices[first + nth * S::lanes]) : nearest;
    least = S::min(sums[nth], least);
  }
}

/// The nearest of the `units`, which are whole tiles, to a row.
inline UnitDistance nearest_in_tiles(const UnitTiles& tiles, const double* row, Range units) {
  using S = Simd<double>;
  constexpr Index per_tile = UnitTiles::size / S::lanes;
  constexpr Index together = per_tile == 1 ? 4 : per_tile;
  auto least = S::all(HUGE_VAL);
  auto nearest = S::all(-1);
  Index first = units.begin;
  for (; first + together * S::lanes <= units.end; first += together * S::lanes)
    compare_units<together>(tiles, row, first, least, nearest);
  for (; first < units.end; first += S::lanes) compare_units<1>(tiles, row, first, least, nearest);
  const double squared = S::least(least);
  return {squared,
          static_cast<std::int32_t>(S::least(least == squared ? nearest : S::all(HUGE_VAL)))};
}

/// The square of the distance along an axis of the lattice that closes after `period`.
[[gnu::always_inline]] inline Vector<double> squared_offsets(Vector<double> offsets,
                                                             double period) {
  using S = Simd<double>;
  const auto direct = S::max(offsets, -offsets);
  const auto shortest = S::min(direct, period - direct);
  return shortest * shortest;
}

/// Moves those of the `units` that are within reach towards a row, and returns their number.
/// `Missing` says whether the row has missing values.
template <bool Missing>
Index update_tiles(UnitTiles& tiles, const double* row, Range units, const UnitUpdate& update) {
  using S = Simd<double>;
  const Index width = tiles.width;
  Vector<double> moved{};
  // The rates come first, so that the latencies of their exponentials overlap.
  for (Index first = units.begin; first < units.end; first += S::lanes) {
    const auto squared =
        squared_offsets(S::load(&tiles.xs[first]) - update.x, tiles.periods[0]) +
        tiles.squared_row_spacing *
            squared_offsets(S::load(&tiles.ys[first]) - update.y, tiles.periods[1]);
    const auto near = squared <= update.squared_reach;
    moved += near ? S::all(1) : Vector<double>{};
    S::store(&tiles.rates[first],
             near ? update.rate * exp_of<double>(update.decay * (near ? squared : Vector<double>{}))
                  : Vector<double>{});
  }
  for (Index first = units.begin; first < units.end; first += S::lanes) {
    const auto rates = S::load(&tiles.rates[first]);
    if (S::sum(rates) == 0) continue;
    double* values = tiles.of_unit(first);
#pragma GCC unroll 4
    for (Index i = 0; i < width; ++i, values += UnitTiles::size) {
      if (const double value = row[i]; !Missing || !std::isnan(value))
        S::store(values, S::load(values) + rates * (value - S::load(values)));
    }
  }
  return static_cast<Index>(S::sum(moved));
}
