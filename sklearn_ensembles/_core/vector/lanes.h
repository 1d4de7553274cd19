/* The rows of a tree's node under several features at once, one feature in each lane of a vector.
 *
 * The kernels that score their cuts add exactly, and then follow the formulas of
 * deep/criteria.pyx operation by operation. That file is their portable variant: it takes one
 * feature at a time, which is faster than lanes without vectors, and gives the same bits.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

#define SORTED_LANES 8
#define TALLIED_LANES 4

typedef struct {
    ptrdiff_t n_rows;
    ptrdiff_t min_rows; /* on each side of a cut */
    int n_lanes;        /* in use */
    uint32_t missing_last[SORTED_LANES]; /* 1 or 0 */
    uint16_t (*bins[2])[4];              /* per four lanes and row, with room for 8 more rows */

    /* If the rows are sorted: per row, bin << 16 | 16 * row. The lower half is where the row's
     * Sums or Term start. `missing_last` is taken from the bin, so that bin 0 wraps around. */
    uint32_t (*keys)[SORTED_LANES];

    /* If the rows are tallied */
    ptrdiff_t n_bins;
    int64_t *table;                       /* a histogram per lane; all zero between uses */
    uint32_t (*left_rows)[TALLIED_LANES]; /* of the cut after each bin */

    double (*gains[2])[4];    /* per four lanes: of the cut after each key or bin, or NaN */
    double top[SORTED_LANES]; /* the greatest gain, or -1 */
} Lanes;

/* What a row adds to one of several sums, such as its weight to that of its class. */
typedef struct {
    double value;
    int64_t slot;
} Term;

/* A node with one numeric target. Weights add up to less than 2**52. */
typedef struct {
    const void *sums; /* per row: the Sums of common.pxd */
    int row_bits;
    double weight, mean;
} NodeSums;

/* A node with classes. */
typedef struct {
    const Term *terms;   /* per row */
    const double *total; /* per class */
    void *left;          /* aligned scratch: 32 bytes per class */
    ptrdiff_t n_classes;
    int row_bits;
    double weight, weight_unit;
} NodeClasses;

#if HAS_AVX2_VARIANT

/* The two fields of four Sums or Terms. */
TARGET_AVX2 void load_pairs_avx2(const void *a, const void *b, const void *c, const void *d,
                                 __m256i *first, __m256i *second) {
    __m256i even = _mm256_loadu2_m128i(c, a), odd = _mm256_loadu2_m128i(d, b);
    *first = _mm256_unpacklo_epi64(even, odd), *second = _mm256_unpackhi_epi64(even, odd);
}

TARGET_AVX2 __m256i widen_avx2(const uint32_t *four) {
    return _mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)four));
}

/* AVX2 cannot convert 64-bit integers, but a weight fits in the mantissa of 2**52 units. */
TARGET_AVX2 __m256d weights_avx2(__m256i weight_and_rows, int row_bits, double unit) {
    __m256i steps = _mm256_srlv_epi64(weight_and_rows, _mm256_set1_epi64x(row_bits));
    return _mm256_or_pd((__m256d)steps, _mm256_set1_pd(0x1p52 * unit)) - 0x1p52 * unit;
}

/* A target goes in two halves, and only their sum is rounded. */
TARGET_AVX2 __m256d targets_avx2(__m256i targets) {
    __m256d low = (__m256d)_mm256_blend_epi32(targets, (__m256i)_mm256_set1_pd(0x1p52), 0xaa);
    __m256d high = (__m256d)_mm256_srli_epi64(targets, 32);
    high = _mm256_xor_pd(high, _mm256_set1_pd(0x1p84 + 0x1p63));
    return high - (0x1p84 + 0x1p63 + 0x1p52) + low;
}

TARGET_AVX2 __m256d squared_error_gains_avx2(const NodeSums *node, __m256i target, __m256i packed) {
    __m256d left_weight = weights_avx2(packed, node->row_bits, 1);
    __m256d excess = targets_avx2(target) - node->mean * left_weight;
    return excess * excess * node->weight / (left_weight * (node->weight - left_weight));
}

/* Returns the new top. A lane of all ones is NaN, which the maximum passes over. */
TARGET_AVX2 __m256d note_gains_avx2(__m256d gains, __m256i is_no_cut, __m256d top, double *out) {
    gains = _mm256_or_pd(gains, (__m256d)is_no_cut);
    _mm256_storeu_pd(out, gains);
    return _mm256_max_pd(gains, top);
}

#endif
