/* Decides which rows join a sample. Both variants are the same source, and give the same bits. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

typedef struct {
    double gradient_rate, hessian_rate, least;
    uint64_t seed;
} Odds;

/* The probability of drawing a row with this gradient and hessian. 1 or more is certain. */
ALWAYS_INLINE double chance_of(const double *pair, Odds odds) {
    return fabs(pair[0]) * odds.gradient_rate + fabs(pair[1]) * odds.hessian_rate + odds.least;
}

/* A number in (0, 1), from MurmurHash3's 32-bit finaliser: vectors cannot multiply 64 bits. */
ALWAYS_INLINE double uniform_of(uint32_t row, uint64_t seed) {
    uint32_t bits = row * 0x9E3779B1u + (uint32_t)seed;
    bits = (bits ^ bits >> 16 ^ (uint32_t)(seed >> 32)) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    return ((int32_t)(bits >> 1) + 0.5) * 0x1p-31;
}

ALWAYS_INLINE void mark_drawn_portable(const double *pairs, const uint32_t *rows, ptrdiff_t n,
                                       Odds odds, uint8_t *restrict is_drawn) {
    for (ptrdiff_t i = 0; i < n; i++)
        is_drawn[i] = uniform_of(rows[i], odds.seed) < chance_of(pairs + 2 * i, odds);
}

TARGET_AVX2 void mark_drawn_avx2(const double *pairs, const uint32_t *rows, ptrdiff_t n, Odds odds,
                                 uint8_t *restrict is_drawn) {
    mark_drawn_portable(pairs, rows, n, odds, is_drawn);
}
