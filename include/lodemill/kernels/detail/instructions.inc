// The few vector operations that need the intrinsics of an instruction set.

// The intrinsic of this width, such as _mm256_sqrt_ps for sqrt_ps.
#if LODEMILL_VECTOR_BYTES == 64
#define LODEMILL_X86(name) _mm512_##name
#elif LODEMILL_VECTOR_BYTES == 32
#define LODEMILL_X86(name) _mm256_##name
#elif defined(__SSE2__)
#define LODEMILL_X86(name) _mm_##name
#endif

template <class T>
[[gnu::always_inline]] inline Vector<T> square_root(Vector<T> x) {
#ifdef LODEMILL_X86
  if constexpr (sizeof(T) == 4)
    return LODEMILL_X86(sqrt_ps)(x);
  else
    return LODEMILL_X86(sqrt_pd)(x);
#elif defined(__aarch64__)
  if constexpr (sizeof(T) == 4)
    return vsqrtq_f32(x);
  else
    return vsqrtq_f64(x);
#else
  for (Index i = 0; i < Simd<T>::lanes; ++i) x[i] = std::sqrt(x[i]);
  return x;
#endif
}

/// `sum` plus `a` times each lane of `b`.
template <bool Vnni, class T>
[[gnu::always_inline]] inline Vector<T> add_product(Vector<T> sum, T a, Vector<T> b) {
  return sum + a * b;
}

/// `sum` plus the dot product of the pair `a` with that in each lane of `b`.
/// AVX-512 VNNI gives the same integers in one instruction, so it needs no set of its own.
template <bool Vnni>
[[gnu::always_inline]] inline Vector<ShortPair> add_product(Vector<ShortPair> sum, ShortPair a,
                                                            Vector<ShortPair> b) {
  const auto each = Simd<ShortPair>::all(a);
#if LODEMILL_VECTOR_BYTES == 64
  if constexpr (Vnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(each), "v"(b));
    return sum;
  }
#endif
#ifdef LODEMILL_X86
  using Bits = Vector<long long>;
  return sum + Vector<ShortPair>(LODEMILL_X86(madd_epi16)(Bits(each), Bits(b)));
#else
  return sum + (each << 16 >> 16) * (b << 16 >> 16) + (each >> 16) * (b >> 16);
#endif
}

/// A bit for each lane in which `a` is at most `b`.
[[gnu::always_inline]] inline std::uint64_t at_most(Vector<float> a, Vector<float> b) {
#if LODEMILL_VECTOR_BYTES == 64
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(LODEMILL_X86)
  return LODEMILL_X86(movemask_ps)(Vector<float>(a <= b));
#else
  return Simd<std::int32_t>::sum((a <= b) & Vector<std::int32_t>{1, 2, 4, 8});
#endif
}

/// A bit for each of the 64 bytes at `text` that is from `low` to `high`.
[[gnu::always_inline]] inline std::uint64_t bytes_within(const char* text, char low, char high) {
  using S = Simd<unsigned char>;
  const auto span = S::all(static_cast<unsigned char>(high - low));
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (Index first = 0; first < 64; first += S::lanes) {
    const auto bytes = S::load(reinterpret_cast<const unsigned char*>(text + first)) -
                       static_cast<unsigned char>(low);
#if LODEMILL_VECTOR_BYTES == 64
    bits = _mm512_cmple_epu8_mask(__m512i(bytes), __m512i(span));
#elif defined(LODEMILL_X86)
    bits |= std::uint64_t{static_cast<unsigned>(
                LODEMILL_X86(movemask_epi8)(Vector<long long>(bytes <= span)))}
            << first;
#else
    for (Index i = 0; i < S::lanes; ++i) bits |= std::uint64_t{bytes[i] <= span[i]} << (first + i);
#endif
  }
  return bits;
}

#if LODEMILL_VECTOR_BYTES > 16
/// The bytes at some `places` among the 16 of `low` and `high`.
[[gnu::always_inline]] inline Vector<std::uint8_t> bytes_at(std::uint64_t low, std::uint64_t high,
                                                            Vector<std::uint8_t> places) {
  Vector<std::uint64_t> table{};
  for (Index i = 0; i < Simd<std::uint64_t>::lanes; ++i) table[i] = i % 2 == 0 ? low : high;
  using Bits = Vector<long long>;
  return Vector<std::uint8_t>(LODEMILL_X86(shuffle_epi8)(Bits(table), Bits(places)));
}
#endif

/// For each byte of `numbers`, 0 unless that bit of the 256 in `words` is set.
[[gnu::always_inline]] inline Vector<std::uint8_t> bits_at(const std::uint64_t* words,
                                                           Vector<std::uint8_t> numbers) {
#if LODEMILL_VECTOR_BYTES > 16
  const Vector<std::uint8_t> places = numbers >> 3 & 15;
  return (numbers < 128 ? bytes_at(words[0], words[1], places)
                        : bytes_at(words[2], words[3], places)) &
         bytes_at(0x8040201008040201, 0, numbers & 7);
#else
  Vector<std::uint8_t> found{};
  for (Index i = 0; i < Simd<std::uint8_t>::lanes; ++i)
    found[i] = words[numbers[i] / 64] >> numbers[i] % 64 & 1U;
  return found;
#endif
}

#undef LODEMILL_X86
