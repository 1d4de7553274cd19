/* What the histogram loops need and Cython cannot spell. No variants are needed. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "compiler.h"

/* Gradient, hessian and row count in one add. Sums must be aligned to 16 bytes to be added to. */
typedef TwoIntegers SumsVector;
#define add_sums(to, sums) add_integers_to((SumsVector *)(to), sums)

static inline SumsVector load_sums(const void *from) {
    SumsVector sums;
    memcpy(&sums, from, sizeof sums);
    return sums;
}

/* Rounds a gradient and hessian, scaled to below 2^51: they land in the mantissa of 1.5 * 2^52. */
static inline SumsVector round_pair(const double *pair, double gradient_scale,
                                    double hessian_scale) {
    const TwoDoubles offset = {0x1.8p52, 0x1.8p52}, scales = {gradient_scale, hessian_scale};
    TwoDoubles shifted = add_doubles(multiply_doubles(*(const TwoDoubles *)pair, scales), offset);
    return subtract_integers(bits_of_doubles(shifted), bits_of_doubles(offset));
}

/* Adds 8 rows to one feature's histogram. Shifting their bins out of a word spares 7 loads. */
static inline void add_eight(void *histogram, const uint8_t *bins, const SumsVector *sums) {
    uint64_t word;
    memcpy(&word, bins, sizeof word);
    word = little_endian(word);
    add_sums((char *)histogram + (word << 4 & 0xff0), sums[0]);
    UNROLL_8
    for (int i = 1; i < 8; i++)
        add_sums((char *)histogram + (word >> (8 * i - 4) & 0xff0), sums[i]);
}

/* Turns 8 bins into byte positions in a histogram, given where each feature's bins start. */
static inline void locate_bins(const uint8_t *bins, const uint16_t *starts, uint16_t *positions) {
#if HAS_SSE2 /* which compilers miss here */
    __m128i wide = _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *)bins), _mm_setzero_si128());
    wide = _mm_add_epi16(_mm_slli_epi16(wide, 4), _mm_loadu_si128((const __m128i *)starts));
    _mm_storeu_si128((__m128i *)positions, wide);
#else
    for (int i = 0; i < 8; i++) positions[i] = (uint16_t)(starts[i] + sizeof(SumsVector) * bins[i]);
#endif
}
