/* Skips the cuts of a histogram that cannot be the best, four at a time.
 *
 * This is the test of best_prefix in splitting.pyx, with the same arithmetic. The portable variant
 * skips nothing and leaves all to that loop.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "instruction_sets.h"

#define SCAN_STEP 4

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

/* `bins` and `left` are Sums. Adds the skipped bins to `left`, and returns their number. */
TARGET_AVX2 ptrdiff_t skip_cuts_avx2(const void *bins, ptrdiff_t n_bins, void *left,
                                     const ScanLimits *limits) {
    const __m128i *bin = (const __m128i *)bins;
    const __m256i row_bits = _mm256_set1_epi64x(limits->row_bits);
    const __m256i row_mask = _mm256_set1_epi64x(((int64_t)1 << limits->row_bits) - 1);
    const __m256i too_few = _mm256_set1_epi64x(limits->min_rows - 1);
    const __m256i too_many = _mm256_set1_epi64x(limits->max_rows + 1);
    const double l2 = limits->l2, bar = limits->bar;
    const double total_gradient = limits->total_gradient, total_hessian = limits->total_hessian;
    __m128i running = _mm_loadu_si128((const __m128i *)left);
    ptrdiff_t i = 0;
    for (; i + SCAN_STEP <= n_bins; i += SCAN_STEP) {
        __m128i first = _mm_add_epi64(running, _mm_loadu_si128(bin + i));
        __m128i second = _mm_add_epi64(first, _mm_loadu_si128(bin + i + 1));
        __m128i third = _mm_add_epi64(second, _mm_loadu_si128(bin + i + 2));
        __m128i fourth = _mm_add_epi64(third, _mm_loadu_si128(bin + i + 3));
        __m256i even = _mm256_set_m128i(third, first), odd = _mm256_set_m128i(fourth, second);
        __m256i packed = _mm256_unpackhi_epi64(even, odd);

        __m256d left_gradient = to_double_avx2(_mm256_unpacklo_epi64(even, odd));
        __m256d right_gradient = total_gradient - left_gradient;
        __m256d hessian = to_double_avx2(_mm256_srlv_epi64(packed, row_bits));
        __m256d left_hessian = hessian + l2, right_hessian = (total_hessian - hessian) + l2;
        __m256d beats = _mm256_cmp_pd(left_gradient * left_gradient * right_hessian +
                                          right_gradient * right_gradient * left_hessian,
                                      bar * left_hessian * right_hessian, _CMP_GT_OQ);
        __m256i rows = _mm256_and_si256(packed, row_mask);
        __m256i allowed = _mm256_and_si256(_mm256_cmpgt_epi64(rows, too_few),
                                           _mm256_cmpgt_epi64(too_many, rows));
        if (!_mm256_testz_pd(beats, _mm256_castsi256_pd(allowed))) break;
        running = fourth;
    }
    _mm_storeu_si128((__m128i *)left, running);
    return i;
}

#else
#define skip_cuts_avx2(bins, n_bins, left, limits) 0
#endif
