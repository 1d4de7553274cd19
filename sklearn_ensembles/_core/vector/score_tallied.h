/* Scores the cut after each bin of tallied lanes, and clears their table.
 *
 * The table holds Sums by bin and lane, or else their weights and rows by bin, class and lane.
 */
#pragma once

#include "lanes.h"

#if HAS_AVX2_VARIANT

/* All ones in the lanes whose missing bin is on the left of every cut. */
TARGET_AVX2 __m256i missing_first_avx2(const Lanes *lanes) {
    return widen_avx2(lanes->missing_last) - 1;
}

/* Notes the rows up to a bin, which holds `added`. Returns all ones where no cut follows it. */
TARGET_AVX2 __m256i note_rows_avx2(const Lanes *lanes, ptrdiff_t bin, __m256i packed, __m256i added,
                                   int row_bits) {
    __m256i rows = packed & (((int64_t)1 << row_bits) - 1);
    __m256i narrow = _mm256_permutevar8x32_epi32(rows, _mm256_set_epi32(0, 0, 0, 0, 6, 4, 2, 0));
    _mm_storeu_si128((__m128i *)lanes->left_rows[bin], _mm256_castsi256_si128(narrow));
    return (added == 0) | (rows < lanes->min_rows) | (rows > lanes->n_rows - lanes->min_rows);
}

TARGET_AVX2 void take_sums_avx2(__m128i *four, __m256i *target, __m256i *packed) {
    load_pairs_avx2(four, four + 1, four + 2, four + 3, target, packed);
    ((__m256i *)four)[0] = ((__m256i *)four)[1] = _mm256_setzero_si256();
}

TARGET_AVX2 void score_tallied_sums_avx2(Lanes *given, NodeSums node) {
    const Lanes lanes = *given; /* a copy, which no store can change, stays in registers */
    __m128i(*table)[TALLIED_LANES] = (void *)lanes.table;
    __m256i left_target, left_packed, target, packed;
    __m256d top = _mm256_set1_pd(-1);
    take_sums_avx2(table[0], &left_target, &left_packed);
    left_target &= missing_first_avx2(given), left_packed &= missing_first_avx2(given);
    for (ptrdiff_t bin = 1; bin < lanes.n_bins; bin++) {
        take_sums_avx2(table[bin], &target, &packed);
        left_target += target, left_packed += packed;
        __m256i is_no_cut = note_rows_avx2(&lanes, bin, left_packed, packed, node.row_bits);
        __m256d gains = squared_error_gains_avx2(&node, left_target, left_packed);
        top = note_gains_avx2(gains, is_no_cut, top, lanes.gains[0][bin]);
    }
    _mm256_storeu_pd(given->top, top);
}

TARGET_AVX2 void score_tallied_classes_avx2(Lanes *given, NodeClasses node) {
    const Lanes lanes = *given;
    __m256i *cells = (__m256i *)lanes.table, *left = node.left, left_packed = {0}, zero = {0};
    __m256d top = _mm256_set1_pd(-1);
    for (ptrdiff_t k = 0; k < node.n_classes; k++) {
        left[k] = cells[k] & missing_first_avx2(given), cells[k] = zero;
        left_packed += left[k];
    }
    for (ptrdiff_t bin = 1; bin < lanes.n_bins; bin++) {
        __m256i packed = zero;
        cells += node.n_classes;
        for (ptrdiff_t k = 0; k < node.n_classes; k++) packed += cells[k];
        left_packed += packed;
        __m256d left_weight = weights_avx2(left_packed, node.row_bits, node.weight_unit);
        __m256d share = left_weight / node.weight, squares = {0};
        for (ptrdiff_t k = 0; k < node.n_classes; k++) {
            __m256i own = left[k] += cells[k];
            __m256d excess =
                weights_avx2(own, node.row_bits, node.weight_unit) - share * node.total[k];
            squares += excess * excess, cells[k] = zero;
        }
        __m256i is_no_cut = note_rows_avx2(&lanes, bin, left_packed, packed, node.row_bits);
        __m256d gains = squares / (share * (node.weight - left_weight));
        top = note_gains_avx2(gains, is_no_cut, top, lanes.gains[0][bin]);
    }
    _mm256_storeu_pd(given->top, top);
}

#else
#define score_tallied_sums_avx2(lanes, node) ((void)0)
#define score_tallied_classes_avx2(lanes, node) ((void)0)
#endif
