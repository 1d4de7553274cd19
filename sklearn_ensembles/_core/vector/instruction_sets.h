/* What the vector kernels need to compile an AVX2 variant beside the portable one. */
#pragma once

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#include <immintrin.h>
#define HAS_AVX2_VARIANT 1
#define TARGET_AVX2 static inline __attribute__((target("avx2")))
#define cpu_has_avx2() (__builtin_cpu_supports("avx2") != 0)
#else
#define HAS_AVX2_VARIANT 0
#define TARGET_AVX2 static inline
#define cpu_has_avx2() 0
#endif
