/* Sorts a node's rows by eight features at once.
 *
 * The sort is a bitonic network. Its steps do not depend on the data, so all lanes can take them
 * together, and there is no comparison for the processor to mispredict.
 */
#pragma once

#include "lanes.h"

#if HAS_AVX2_VARIANT

typedef __m256i Keys;

TARGET_AVX2 void order(Keys *low, Keys *high) {
    Keys a = *low, b = *high;
    *low = _mm256_min_epu32(a, b), *high = _mm256_max_epu32(a, b);
}

/* Two steps on four keys, which are loaded and stored only once. */
TARGET_AVX2 void order_four(Keys *first, ptrdiff_t b, ptrdiff_t c, ptrdiff_t d, int is_mirrored) {
    Keys k[4] = {first[0], first[b], first[c], first[d]};
    order(k, k + 2 + is_mirrored), order(k + 1, k + 3 - is_mirrored);
    order(k, k + 1), order(k + 2, k + 3);
    first[0] = k[0], first[b] = k[1], first[c] = k[2], first[d] = k[3];
}

/* The last three steps of a merge. */
TARGET_AVX2 void order_eight(Keys *keys, int is_mirrored) {
    Keys k[8];
    for (int i = 0; i < 8; i++) k[i] = keys[i];
    for (int i = 0; i < 4; i++) order(k + i, is_mirrored ? k + 7 - i : k + i + 4);
    order_four(k, 1, 2, 3, 0), order_four(k + 4, 1, 2, 3, 0);
    for (int i = 0; i < 8; i++) keys[i] = k[i];
}

/* Makes the keys of eight rows, and sorts them. Rows past the end get the greatest key. */
TARGET_AVX2 void sort_eight(const Lanes *lanes, int32_t start, Keys *keys) {
    Keys k[8];
    __m256i missing_last = _mm256_loadu_si256((const __m256i *)lanes->missing_last);
    for (int32_t i = 0, row = start; i < 8; i++, row++) {
        __m128i low = _mm_loadl_epi64((const __m128i *)lanes->bins[0][row]);
        __m128i high = _mm_loadl_epi64((const __m128i *)lanes->bins[1][row]);
        __m256i bins = _mm256_cvtepu16_epi32(_mm_unpacklo_epi64(low, high));
        k[i] = _mm256_slli_epi32(_mm256_sub_epi32(bins, missing_last), 16) |
               _mm256_set1_epi32(row < lanes->n_rows ? 16 * row : -1);
    }
    for (int i = 0; i < 8; i += 2) order(k + i, k + i + 1);
    order_four(k, 1, 2, 3, 1), order_four(k + 4, 1, 2, 3, 1);
    order_eight(k, 1);
    for (int i = 0; i < 8; i++) keys[i] = k[i];
}

/* Sorts each run of `size` among `n` keys. A run must be bitonic, as mirrored steps leave it. */
TARGET_AVX2 void finish_runs(Keys *keys, ptrdiff_t size, ptrdiff_t n) {
    for (ptrdiff_t quarter = size / 4; size >= 16; size = quarter, quarter /= 4)
        for (Keys *run = keys; run < keys + n; run += size)
            for (Keys *k = run; k < run + quarter; k++)
                order_four(k, quarter, 2 * quarter, 3 * quarter, 0);
    if (size == 8)
        for (Keys *k = keys; k < keys + n; k += 8) order_eight(k, 0);
    else
        for (Keys *k = keys; k < keys + n; k += 4) order_four(k, 1, 2, 3, 0);
}

/* Merges each pair of sorted runs into one of `size`, which divides `n`. */
TARGET_AVX2 void merge_pairs(Keys *keys, ptrdiff_t size, ptrdiff_t n) {
    ptrdiff_t quarter = size / 4;
    for (Keys *run = keys; run < keys + n; run += size)
        for (ptrdiff_t i = 0, mirror = size - 1; i < quarter; i++, mirror -= 2)
            order_four(run + i, quarter, mirror - quarter, mirror, 1);
    finish_runs(keys, quarter, n);
}

/* Merges a sorted run of `size` with a shorter one. Keys that are absent count as the greatest,
 * so they would never move, and their steps are left out. */
TARGET_AVX2 void merge_uneven(Keys *keys, ptrdiff_t size, ptrdiff_t n_after) {
    for (ptrdiff_t i = 0; i < n_after; i++) order(keys + size - 1 - i, keys + size + i);
    for (;;) {
        finish_runs(keys, size, size);
        if (n_after == 0) return;
        for (keys += size; size > n_after;) size /= 2;
        n_after -= size;
        for (ptrdiff_t i = 0; i < n_after; i++) order(keys + i, keys + size + i);
    }
}

TARGET_AVX2 void sort_lanes_avx2(const Lanes *lanes) {
    Keys *keys = (Keys *)lanes->keys;
    ptrdiff_t n = (lanes->n_rows + 7) / 8 * 8;
    for (int32_t start = 0; start < n; start += 8) sort_eight(lanes, start, keys + start);
    for (ptrdiff_t size = 16, half = 8; half < n; half = size, size *= 2) {
        ptrdiff_t n_even = n & -size;
        merge_pairs(keys, size, n_even);
        if (n - n_even > half) merge_uneven(keys + n_even, half, n - n_even - half);
    }
}

#else
#define sort_lanes_avx2(lanes) ((void)0)
#endif
