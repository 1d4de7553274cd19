/* What the histogram loops need and Cython cannot spell. No variants are needed. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Gradient, hessian and row count in one add. Sums must be aligned to 16 bytes to be added to. */
typedef int64_t SumsVector __attribute__((vector_size(16), may_alias));
#define add_sums(to, sums) (*(SumsVector *)(to) += (sums))

static inline SumsVector load_sums(const void *from) {
    SumsVector sums;
    memcpy(&sums, from, sizeof sums);
    return sums;
}

/* Adds 8 rows to one feature's histogram. Shifting their bins out of a word spares 7 loads. */
static inline void add_eight(void *histogram, const uint8_t *bins, const SumsVector *sums) {
    uint64_t word;
    memcpy(&word, bins, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    add_sums((char *)histogram + (word << 4 & 0xff0), sums[0]);
#pragma GCC unroll 8
    for (int i = 1; i < 8; i++) add_sums((char *)histogram + (word >> (8 * i - 4) & 0xff0), sums[i]);
}

/* Turns 8 bins into byte positions in a histogram, given where each feature's bins start. */
static inline void locate_bins(const uint8_t *bins, const uint16_t *starts, uint16_t *positions) {
    typedef uint8_t Bytes __attribute__((vector_size(16)));
    typedef uint16_t Words __attribute__((vector_size(32)));
    typedef uint16_t HalfWords __attribute__((vector_size(16)));
    int64_t eight;
    HalfWords first, wide;
    memcpy(&eight, bins, sizeof eight);
    memcpy(&first, starts, sizeof first);
    /* Widening all 16 bytes and keeping half is what compilers turn into one instruction. */
    Words all = __builtin_convertvector((Bytes)(SumsVector){eight, 0}, Words);
    memcpy(&wide, &all, sizeof wide);
    wide = wide * (uint16_t)sizeof(SumsVector) + first;
    memcpy(positions, &wide, sizeof wide);
}

#define prefetch(address) __builtin_prefetch(address)
#define prefetch_for_later(address) __builtin_prefetch(address, 0, 2)
