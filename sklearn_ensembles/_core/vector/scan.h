/* Skips the cuts of a histogram that cannot be the best, several at a time.
 *
 * It skips no cut that passes the test of best_prefix in splitting.pyx. The portable variant skips
 * nothing and leaves all to that loop.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

#define SCAN_STEP 4
#define SCAN_LEAP 16

typedef struct {
    double total_gradient, total_hessian, l2;
    double bar; /* the score to beat */
    int64_t min_rows, max_rows; /* on the left */
    int row_bits;
} ScanLimits;

#if HAS_AVX2_VARIANT

/* Exact for integers below 2^51 in size, which land in the mantissa of 1.5 * 2^52. */
TARGET_AVX2 __m256d to_double_avx2(__m256i integers) {
    __m256d offset = _mm256_set1_pd(0x1.8p52);
    __m256i bits = _mm256_add_epi64(integers, _mm256_castpd_si256(offset));
    return _mm256_sub_pd(_mm256_castsi256_pd(bits), offset);
}

/* Which of four pairs of a left gradient and packed hessian score above `bar`. */
TARGET_AVX2 __m256d beat_avx2(__m256i gradient, __m256i packed, const ScanLimits *limits,
                              double bar) {
    __m256i row_bits = _mm256_set1_epi64x(limits->row_bits);
    __m256d left_gradient = to_double_avx2(gradient);
    __m256d right_gradient = limits->total_gradient - left_gradient;
    __m256d hessian = to_double_avx2(_mm256_srlv_epi64(packed, row_bits));
    __m256d left_hessian = hessian + limits->l2;
    __m256d right_hessian = (limits->total_hessian - hessian) + limits->l2;
    return _mm256_cmp_pd(left_gradient * left_gradient * right_hessian +
                             right_gradient * right_gradient * left_hessian,
                         bar * left_hessian * right_hessian, _CMP_GE_OQ);
}

/* Adds SCAN_STEP bins to `left`, unless a cut after one of them may be the best. */
TARGET_AVX2 int skip_step_avx2(const __m128i *bins, __m128i *left, const ScanLimits *limits) {
    __m128i first = _mm_add_epi64(*left, _mm_loadu_si128(bins));
    __m128i second = _mm_add_epi64(first, _mm_loadu_si128(bins + 1));
    __m128i third = _mm_add_epi64(second, _mm_loadu_si128(bins + 2));
    __m128i fourth = _mm_add_epi64(third, _mm_loadu_si128(bins + 3));
    __m256i even = _mm256_set_m128i(third, first), odd = _mm256_set_m128i(fourth, second);
    __m256i packed = _mm256_unpackhi_epi64(even, odd);
    __m256i rows = packed & (((int64_t)1 << limits->row_bits) - 1);
    __m256i allowed = (rows > limits->min_rows - 1) & (rows < limits->max_rows + 1);
    __m256d beats = beat_avx2(_mm256_unpacklo_epi64(even, odd), packed, limits, limits->bar);
    if (!_mm256_testz_pd(beats, _mm256_castsi256_pd(allowed))) return 0;
    *left = fourth;
    return 1;
}

/* The same for SCAN_LEAP bins. The left sums of their cuts lie in a box: the gradient between
 * adding only the negative bins and only the others, the hessian between adding none and all.
 * The score is convex, so it is highest in a corner. */
TARGET_AVX2 int skip_leap_avx2(const __m128i *bins, __m128i *left, const ScanLimits *limits) {
    __m256i all = _mm256_setzero_si256(), falling = all, zero = all;
    for (int i = 0; i < SCAN_LEAP; i += 2) {
        __m256i two = _mm256_loadu_si256((const __m256i *)(bins + i));
        all += two, falling += two & (two < zero);
    }
    __m128i low = *left + _mm256_castsi256_si128(falling) + _mm256_extracti128_si256(falling, 1);
    __m128i end = *left + _mm256_castsi256_si128(all) + _mm256_extracti128_si256(all, 1);
    int64_t row_mask = ((int64_t)1 << limits->row_bits) - 1;
    if ((end[1] & row_mask) >= limits->min_rows && ((*left)[1] & row_mask) <= limits->max_rows) {
        __m128i extremes = _mm_unpacklo_epi64(low, *left + end - low);
        __m256i gradients = _mm256_set_m128i(extremes, extremes);
        __m256i packed = _mm256_permute4x64_epi64(_mm256_set_m128i(end, *left), 0xf5);
        double bar = limits->bar * (1 - 1e-14); /* for rounding */
        if (_mm256_movemask_pd(beat_avx2(gradients, packed, limits, bar))) return 0;
    }
    *left = end;
    return 1;
}

/* `bins` and `left` are Sums. Adds the skipped bins to `left`, and returns their number. */
TARGET_AVX2 ptrdiff_t skip_cuts_avx2(const void *bins, ptrdiff_t n_bins, void *left,
                                     const ScanLimits *shared_limits) {
    const ScanLimits limits = *shared_limits;
    const __m128i *bin = (const __m128i *)bins;
    __m128i running = _mm_loadu_si128((const __m128i *)left);
    ptrdiff_t i = 0, end = 0;
    while (i == end && i + SCAN_STEP <= n_bins) {
        while (i + SCAN_LEAP <= n_bins && skip_leap_avx2(bin + i, &running, &limits))
            i += SCAN_LEAP;
        end = i + SCAN_LEAP;
        while (i < end && i + SCAN_STEP <= n_bins && skip_step_avx2(bin + i, &running, &limits))
            i += SCAN_STEP;
    }
    _mm_storeu_si128((__m128i *)left, running);
    return i;
}

#else
#define skip_cuts_avx2(bins, n_bins, left, limits) 0
#endif
