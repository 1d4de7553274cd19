/* All that is particular to a compiler: first as gcc and clang spell it, then as MSVC does. */
#pragma once

#include <math.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#define HAS_SSE2 1
#else
#define HAS_SSE2 0
#endif

/* The AVX2 variants apply operators to vectors, which MSVC cannot. On Windows, gcc does not align
 * the stack for them. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#include <immintrin.h>
#define HAS_AVX2_VARIANT 1
#define TARGET_AVX2 static inline __attribute__((target("avx2")))
#define cpu_has_avx2() (__builtin_cpu_supports("avx2") != 0)
#define count_bits(word) __builtin_popcount(word)
#define rarely(condition) __builtin_expect(condition, 0)
#else
#define HAS_AVX2_VARIANT 0
#define TARGET_AVX2 static inline
#define cpu_has_avx2() 0
#endif

#if defined(__GNUC__)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL_8 _Pragma("GCC unroll 8")
#define prefetch(address) __builtin_prefetch(address)
#define prefetch_for_later(address) __builtin_prefetch(address, 0, 2)
#define lowest_bit(word) __builtin_ctzll(word)
#define is_below_or_above(a, b) islessgreater(a, b)

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define little_endian(word) __builtin_bswap64(word)
#else
#define little_endian(word) (word)
#endif

/* Two numbers that one instruction works on. In memory, integers must be aligned to 16 bytes. */
typedef int64_t TwoIntegers __attribute__((vector_size(16), may_alias));
typedef double TwoDoubles __attribute__((vector_size(16), aligned(8), may_alias));
#define add_integers_to(place, two) (*(place) += (two))
#define subtract_integers(a, b) ((a) - (b))
#define add_doubles(a, b) ((a) + (b))
#define multiply_doubles(a, b) ((a) * (b))
#define bits_of_doubles(two) ((TwoIntegers)(two))
#define lane_of(two, index) (two)[index]

/* Sequentially consistent, on int64_t. */
#define shared_load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define shared_store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define shared_exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define shared_replace(place, old, value) __sync_bool_compare_and_swap(place, old, value)
#define shared_increment(place) __atomic_fetch_add(place, 1, __ATOMIC_SEQ_CST)

static inline void spin_once(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#elif defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)

#include <intrin.h>

#define ALWAYS_INLINE static __forceinline
#define UNROLL_8
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#define prefetch_for_later(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#define is_below_or_above(a, b) (((a) < (b)) | ((a) > (b))) /* islessgreater is a call there */
#define little_endian(word) (word)

static inline int lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}

typedef __m128i TwoIntegers;
typedef struct {
    double lanes[2];
} TwoDoubles;
#define subtract_integers(a, b) _mm_sub_epi64(a, b)
#define lane_of(two, index) (two).lanes[index]

ALWAYS_INLINE void add_integers_to(TwoIntegers *place, TwoIntegers two) {
    *place = _mm_add_epi64(*place, two);
}

ALWAYS_INLINE TwoDoubles add_doubles(TwoDoubles a, TwoDoubles b) {
    return (TwoDoubles){{a.lanes[0] + b.lanes[0], a.lanes[1] + b.lanes[1]}};
}

ALWAYS_INLINE TwoDoubles multiply_doubles(TwoDoubles a, TwoDoubles b) {
    return (TwoDoubles){{a.lanes[0] * b.lanes[0], a.lanes[1] * b.lanes[1]}};
}

ALWAYS_INLINE TwoIntegers bits_of_doubles(TwoDoubles two) {
    return _mm_castpd_si128(_mm_set_pd(two.lanes[1], two.lanes[0]));
}

/* On x86-64 a plain load is enough, since every store is locked. */
#define shared_load(place) (*(volatile int64_t *)(place))
#define shared_store(place, value) ((void)_InterlockedExchange64(place, value))
#define shared_exchange(place, value) _InterlockedExchange64(place, value)
#define shared_replace(place, old, value) \
    (_InterlockedCompareExchange64(place, value, old) == (old))
#define shared_increment(place) _InterlockedExchangeAdd64(place, 1)
#define spin_once() _mm_pause()

#else
#error "The kernels need gcc or clang, or MSVC for x86-64."
#endif
