// Compiles the file that LODEMILL_KERNELS names once for each instruction set, in a namespace of
// that set's name. The file includes nothing, since whatever it included would be compiled for the
// set too, and could replace the copy that other CPUs need.

#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "unswitch-loops")
#endif

#define LODEMILL_VECTOR_BYTES 16
namespace lodemill::detail::baseline {
#include LODEMILL_KERNELS
}
#undef LODEMILL_VECTOR_BYTES

#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push([[gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt")]], apply_to = function)
#else
#pragma GCC target("avx2,fma,bmi,bmi2,lzcnt,popcnt")
#endif
#define LODEMILL_VECTOR_BYTES 32
namespace lodemill::detail::avx2 {
#include LODEMILL_KERNELS
}
#undef LODEMILL_VECTOR_BYTES

#ifdef __clang__
#pragma clang attribute pop
#pragma clang attribute push(                                                    \
        [[gnu::target("avx512bw,avx512dq,avx512vl,fma,bmi,bmi2,lzcnt,popcnt")]], \
            apply_to = function)
#else
#pragma GCC target("avx512bw,avx512dq,avx512vl")
#endif
#define LODEMILL_VECTOR_BYTES 64
namespace lodemill::detail::avx512 {
#include LODEMILL_KERNELS
}
#undef LODEMILL_VECTOR_BYTES
#ifdef __clang__
#pragma clang attribute pop
#endif
#endif

#ifndef __clang__
#pragma GCC pop_options
#endif
#undef LODEMILL_KERNELS
