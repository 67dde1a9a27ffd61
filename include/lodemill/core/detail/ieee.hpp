#pragma once

// NaN marks a missing value, and sums have a fixed order. Fast-math would silently break both.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error \
    "lodemill needs IEEE arithmetic with NaNs, so compile this file with -fno-fast-math, or link lodemill::compiled."
#endif

namespace lodemill::detail {

// Clang, and Intel's compiler, which is built on it, can assume that there are no NaNs without
// defining a macro. They then know the result of a test for one.
#ifdef __clang__
#if __has_attribute(error)
[[gnu::error(
    "lodemill needs IEEE arithmetic with NaNs, so compile this file with -fno-fast-math, or with "
    "Intel's compiler -fp-model=precise.")]] void
nans_are_assumed_away();

[[gnu::used]] inline void require_nans(double value) {
  if (__builtin_constant_p(__builtin_isnan(value))) nans_are_assumed_away();
}
#endif
#endif

}  // namespace lodemill::detail
