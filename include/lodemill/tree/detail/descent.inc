// Takes many rows through a small tree at once.

/// The most nodes for which testing all splits is faster than following each row's path.
inline Index most_swept_nodes() { return std::min(255, 4 * LODEMILL_VECTOR_BYTES); }

/// `sweep` for `Count` vectors of rows from the row `first`.
template <int Count>
[[gnu::always_inline]] inline void sweep_vectors(const BinnedTree& tree,
                                                 std::span<const SweptSplit> splits, Index first,
                                                 std::uint8_t* leaves) {
  using S = Simd<std::uint8_t>;
  std::array<Vector<std::uint8_t>, Count> places{};
  for (const SweptSplit& split : splits) {
    const auto left = S::all(split.left);
    const auto right = S::all(split.right);
    const std::uint64_t* const words =
        split.categorical ? tree.sets[tree.set_of[split.node]].words.data() : nullptr;
    if (words != nullptr) {
#pragma GCC unroll 4
      for (int i = 0; i < Count; ++i) {
        const auto next =
            bits_at(words, S::load(split.bins + first + i * S::lanes)) != 0 ? right : left;
        places[i] = places[i] == split.node ? next : places[i];
      }
      continue;
    }
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      const auto next =
          S::load(split.bins + first + i * S::lanes) - split.shift > split.limit ? right : left;
      places[i] = places[i] == split.node ? next : places[i];
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) S::store(leaves + first + i * S::lanes, places[i]);
}

/// Writes the leaf of each of `count` rows. Each split in turn moves on the rows that have reached
/// it. Arrays must have room for a multiple of 64 rows.
[[gnu::flatten]] inline void sweep(const BinnedTree& tree, std::span<const SweptSplit> splits,
                                   Index count, std::uint8_t* leaves) {
  constexpr Index lanes = Simd<std::uint8_t>::lanes;
  Index first = 0;
  for (; first + 3 * lanes < count; first += 4 * lanes)
    sweep_vectors<4>(tree, splits, first, leaves);
  for (; first < count; first += lanes) sweep_vectors<1>(tree, splits, first, leaves);
}
