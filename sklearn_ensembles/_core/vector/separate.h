/* Copies rows to a left and a right list, in order, without a branch on their flags. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

static inline void separate_portable(const uint32_t *rows, const uint16_t *goes_right, ptrdiff_t n,
                                     uint32_t *left, uint32_t *right) {
    ptrdiff_t to_left = 0, to_right = right - left;
    for (ptrdiff_t i = 0; i < n; i++) {
        ptrdiff_t is_right = goes_right[i];
        left[to_left + ((to_right - to_left) & -is_right)] = rows[i];
        to_left += 1 - is_right;
        to_right += is_right;
    }
}

#if HAS_AVX2_VARIANT

/* For each 8-bit mask, the positions of its set bits. */
static uint8_t set_bits[256][8];

static inline void prepare_separate(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0, n = 0; bit < 8; bit++)
            if (mask >> bit & 1) set_bits[mask][n++] = (uint8_t)bit;
}

TARGET_AVX2 void store_chosen_avx2(uint32_t *to, __m256i rows, int mask) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)set_bits[mask]));
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(rows, order));
}

TARGET_AVX2 void separate_avx2(const uint32_t *rows, const uint16_t *goes_right, ptrdiff_t n,
                               uint32_t *left, ptrdiff_t n_left, uint32_t *right) {
    /* A store writes 8 rows, so it must stop 8 short of what belongs to other threads. */
    const uint32_t *left_end = left + n_left, *right_end = right + (n - n_left);
    ptrdiff_t i = 0;
    for (; left_end - left >= 8 && right_end - right >= 8; i += 8) {
        __m128i flags = _mm_loadu_si128((const __m128i *)(goes_right + i));
        int mask = _mm_movemask_epi8(_mm_slli_epi16(_mm_packs_epi16(flags, flags), 7)) & 255;
        __m256i some = _mm256_loadu_si256((const __m256i *)(rows + i));
        store_chosen_avx2(left, some, mask ^ 255);
        store_chosen_avx2(right, some, mask);
        left += 8 - count_bits(mask);
        right += count_bits(mask);
    }
    separate_portable(rows + i, goes_right + i, n - i, left, right);
}

#else
#define prepare_separate() ((void)0)
#define separate_avx2(rows, goes_right, n, left, n_left, right) ((void)0)
#endif
