// The vector types of one instruction set.

template <class Body>
[[gnu::flatten, gnu::noinline]] auto run_inlined(Body& body) {
  return body();
}

/// The compiler's vector of the set's width.
template <class T, Index Bytes = LODEMILL_VECTOR_BYTES>
struct Simd {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr Index lanes = Bytes / sizeof(T);

  [[gnu::always_inline]] static Vector all(T value) { return value - Vector{}; }

  [[gnu::always_inline]] static Vector load(const T* values) {
    Vector vector;
    std::memcpy(&vector, values, sizeof vector);
    return vector;
  }

  [[gnu::always_inline]] static void store(T* values, Vector vector) {
    std::memcpy(values, &vector, sizeof vector);
  }

  [[gnu::always_inline]] static Vector min(Vector a, Vector b) { return a < b ? a : b; }
  [[gnu::always_inline]] static Vector max(Vector a, Vector b) { return a > b ? a : b; }

  /// The lane indices: 0, 1, 2...
  [[gnu::always_inline]] static Vector iota() {
    return numbers(std::make_integer_sequence<int, lanes>{});
  }

  /// The first `count` lanes of `vector`, and then zeros.
  [[gnu::always_inline]] static Vector first(Index count, Vector vector) {
    return iota() < static_cast<T>(count) ? vector : Vector{};
  }

  /// Zeros in the first `count` lanes, and then the rest of `vector`.
  [[gnu::always_inline]] static Vector after(Index count, Vector vector) {
    return iota() < static_cast<T>(count) ? Vector{} : vector;
  }

  /// The last lane of `before`, and then all but the last of `vector`.
  [[gnu::always_inline]] static Vector shift_in(Vector before, Vector vector) {
    return lanes_from<lanes - 1>(before, vector, std::make_integer_sequence<int, lanes>{});
  }

  /// The sum and the minimum of the lanes.
  [[gnu::always_inline]] static T sum(Vector vector) { return fold<true>(vector); }
  [[gnu::always_inline]] static T least(Vector vector) { return fold<false>(vector); }

 private:
  template <int... Lane>
  [[gnu::always_inline]] static Vector numbers(std::integer_sequence<int, Lane...> /*lanes*/) {
    return Vector{Lane...};
  }

  /// Consecutive lanes of `low` followed by `high`, starting at lane `First`.
  template <int First, class Any, int... Lane>
  [[gnu::always_inline]] static auto lanes_from(Any low, Any high,
                                                std::integer_sequence<int, Lane...> /*count*/) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(low, high, (First + Lane)...);
#else
    constexpr int size = sizeof low / sizeof(T);
    using Run = typename Simd<T, sizeof...(Lane) * sizeof(T)>::Vector;
    return Run{(First + Lane < size ? low : high)[(First + Lane) % size]...};
#endif
  }

  template <bool Add, class Any>
  [[gnu::always_inline]] static T fold(Any vector) {
    constexpr std::make_integer_sequence<int, sizeof vector / sizeof(T) / 2> half;
    if constexpr (half.size() == 1) {
      return Add ? vector[0] + vector[1] : vector[0] < vector[1] ? vector[0] : vector[1];
    } else {
      const auto low = lanes_from<0>(vector, vector, half);
      const auto high = lanes_from<half.size()>(vector, vector, half);
      return fold<Add>(Add ? low + high : low < high ? low : high);
    }
  }
};

template <class T>
using Vector = typename Simd<T>::Vector;
