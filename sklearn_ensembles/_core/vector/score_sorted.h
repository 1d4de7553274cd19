/* Scores the cut after each row of sorted lanes. */
#pragma once

#include "lanes.h"

#if HAS_AVX2_VARIANT

static inline const void *row_at(const void *rows, uint32_t key) {
    return (const char *)rows + (uint16_t)key;
}

TARGET_AVX2 void load_rows_avx2(const void *rows, const uint32_t *keys, __m256i *first,
                                __m256i *second) {
    load_pairs_avx2(row_at(rows, keys[0]), row_at(rows, keys[1]), row_at(rows, keys[2]),
                    row_at(rows, keys[3]), first, second);
}

TARGET_AVX2 __m256i bins_avx2(const uint32_t *keys) {
    return _mm256_srli_epi64(widen_avx2(keys), 16);
}

/* No cut parts equal bins, and that between missing values and the rest counts when they are last.
 * Moves `bins` on to those of the next keys. */
TARGET_AVX2 __m256i is_no_cut_avx2(__m256i *bins, const uint32_t *next_keys, __m256i missing) {
    __m256i before = *bins;
    *bins = bins_avx2(next_keys);
    return (before == *bins) | (before == missing);
}

TARGET_AVX2 void score_sorted_sums_avx2(Lanes *lanes, NodeSums node) {
    uint32_t(*keys)[SORTED_LANES] = lanes->keys;
    ptrdiff_t first = lanes->min_rows - 1, end = lanes->n_rows - lanes->min_rows;
    for (int lane = 0; lane < lanes->n_lanes; lane += 4) {
        double(*out)[4] = lanes->gains[lane / 4];
        __m256i missing = -widen_avx2(lanes->missing_last + lane) & 0xffff;
        __m256i bins = bins_avx2(keys[first] + lane), left_target = {0}, left_packed = {0};
        __m256d top = _mm256_set1_pd(-1);
        for (ptrdiff_t i = 0; i < end; i++) {
            __m256i target, packed;
            load_rows_avx2(node.sums, keys[i] + lane, &target, &packed);
            left_target += target, left_packed += packed;
            if (i < first) continue;
            __m256i is_no_cut = is_no_cut_avx2(&bins, keys[i + 1] + lane, missing);
            __m256d gains = squared_error_gains_avx2(&node, left_target, left_packed);
            top = note_gains_avx2(gains, is_no_cut, top, out[i]);
        }
        _mm256_storeu_pd(lanes->top + lane, top);
    }
}

TARGET_AVX2 void score_sorted_classes_avx2(Lanes *lanes, NodeClasses node) {
    uint32_t(*keys)[SORTED_LANES] = lanes->keys;
    ptrdiff_t first = lanes->min_rows - 1, end = lanes->n_rows - lanes->min_rows;
    for (int lane = 0; lane < lanes->n_lanes; lane += 4) {
        double(*out)[4] = lanes->gains[lane / 4];
        __m256i missing = -widen_avx2(lanes->missing_last + lane) & 0xffff;
        __m256i bins = bins_avx2(keys[first] + lane);
        __m256d top = _mm256_set1_pd(-1), left_weight = {0}, *left = node.left;
        for (ptrdiff_t k = 0; k < node.n_classes; k++) left[k] = left_weight;
        for (ptrdiff_t i = 0; i < end; i++) {
            __m256i weight, slot, own = {0};
            load_rows_avx2(node.terms, keys[i] + lane, &weight, &slot);
            left_weight += (__m256d)weight;
            __m256d share = left_weight / node.weight, squares = {0};
            for (ptrdiff_t k = 0; k < node.n_classes; k++, own += 1) {
                left[k] += (__m256d)(weight & (slot == own));
                __m256d excess = left[k] - share * node.total[k];
                squares += excess * excess;
            }
            if (i < first) continue;
            __m256i is_no_cut = is_no_cut_avx2(&bins, keys[i + 1] + lane, missing);
            __m256d gains = squares / (share * (node.weight - left_weight));
            top = note_gains_avx2(gains, is_no_cut, top, out[i]);
        }
        _mm256_storeu_pd(lanes->top + lane, top);
    }
}

#else
#define score_sorted_sums_avx2(lanes, node) ((void)0)
#define score_sorted_classes_avx2(lanes, node) ((void)0)
#endif
