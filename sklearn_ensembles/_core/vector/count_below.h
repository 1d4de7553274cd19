/* Counts the thresholds below a value in two vector steps, where a binary search takes eight.
 *
 * They are compared in single precision, and then exactly where that ties. The portable variant
 * is find_bins in thresholds.pyx.
 */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

/* Up to 255 ascending thresholds in rows of 16, followed by infinities. */
typedef struct {
    float row_ends[16];
    float rows[16][16];
    double exact[256];
} ThresholdTable;

static inline void fill_table(ThresholdTable *table, const double *thresholds, ptrdiff_t n) {
    for (int i = 0; i < 16; i++) table->row_ends[i] = INFINITY;
    for (int i = 0; i <= (n | 15); i++) { /* later rows are never read */
        table->exact[i] = i < n ? thresholds[i] : INFINITY;
        table->row_ends[i / 16] = table->rows[i / 16][i % 16] = (float)table->exact[i];
    }
}

#if HAS_AVX2_VARIANT

TARGET_AVX2 unsigned count_in_row_avx2(const float *row, const float *one) {
    __m256 value = _mm256_broadcast_ss(one);
    __m256i low = (__m256i)_mm256_cmp_ps(_mm256_loadu_ps(row), value, _CMP_LT_OQ);
    __m256i high = (__m256i)_mm256_cmp_ps(_mm256_loadu_ps(row + 8), value, _CMP_LT_OQ);
    return count_bits(_mm256_movemask_epi8(_mm256_packs_epi32(low, high))) / 2u;
}

/* Writes 1 + the number of thresholds below each of up to 256 values, or 0 for NaN. */
TARGET_AVX2 void count_below_avx2(const ThresholdTable *table, const double *values, ptrdiff_t n,
                                  uint16_t *restrict bins) {
    /* Short loops keep more values in flight than one long chain would. */
    float rounded[256];
    for (ptrdiff_t i = 0; i < n; i++) rounded[i] = (float)values[i];
    for (ptrdiff_t i = 0; i < n; i++) bins[i] = count_in_row_avx2(table->row_ends, rounded + i);
    for (ptrdiff_t i = 0; i < n; i++)
        bins[i] = 16 * bins[i] + count_in_row_avx2(table->rows[bins[i]], rounded + i);
    for (ptrdiff_t i = 0; i < n; i++)
        while (rarely(table->exact[bins[i]] < values[i])) bins[i]++;
    for (ptrdiff_t i = 0; i < n; i++) bins[i] += !isnan(rounded[i]);
}

#else
#define count_below_avx2(table, values, n, bins) ((void)0)
#endif
