/* Finds the leaves of a block of rows by replaying a tree's splits in the order they were made.
 *
 * Each row holds one byte, the leaf it is in so far. Split k moves the rows of its leaf that go
 * right to leaf k + 1. That takes no gather and no branch, so one instruction serves many rows.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "compiler.h"

#define REPLAY_ROWS 256

typedef struct {
    int32_t plane;        /* which REPLAY_ROWS bytes hold the bins to test */
    int32_t category_set; /* which 32-byte set of bins goes right; -1 for a numeric split */
    uint8_t leaf;         /* the leaf being split */
    int8_t limit;         /* numeric bins from this one on go right, as signed bytes */
} ReplayStep;

static inline void replay_portable(const ReplayStep *steps, ptrdiff_t n_steps,
                                   const uint8_t *planes, const uint8_t *category_sets,
                                   uint8_t *restrict leaves) {
    memset(leaves, 0, REPLAY_ROWS);
    for (ptrdiff_t k = 0; k < n_steps; k++) {
        const ReplayStep step = steps[k];
        const uint8_t *bins = planes + (ptrdiff_t)step.plane * REPLAY_ROWS;
        const uint8_t new_leaf = (uint8_t)(k + 1);
        if (step.category_set < 0) {
            for (int i = 0; i < REPLAY_ROWS; i++) {
                int goes_right = (int8_t)bins[i] >= step.limit;
                leaves[i] = (goes_right & (leaves[i] == step.leaf)) ? new_leaf : leaves[i];
            }
        } else {
            const uint8_t *set = category_sets + (ptrdiff_t)step.category_set * 32;
            for (int i = 0; i < REPLAY_ROWS; i++) {
                int goes_right = (set[bins[i] >> 3] >> (bins[i] & 7)) & 1;
                leaves[i] = (goes_right & (leaves[i] == step.leaf)) ? new_leaf : leaves[i];
            }
        }
    }
}

#if HAS_AVX2_VARIANT

#define REPLAY_VECTORS (REPLAY_ROWS / 32)

/* 0xFF for each bin whose bit is clear. Shuffles act as 16-entry lookup tables. */
TARGET_AVX2 __m256i not_in_set_avx2(__m256i bins, const uint8_t *set) {
    __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set));
    __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(set + 16)));
    __m256i index = _mm256_and_si256(_mm256_srli_epi16(bins, 3), _mm256_set1_epi8(15));
    __m256i byte = _mm256_blendv_epi8(_mm256_shuffle_epi8(low, index),
                                      _mm256_shuffle_epi8(high, index), bins);
    __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)0x8040201008040201),
                                      _mm256_and_si256(bins, _mm256_set1_epi8(7)));
    return _mm256_cmpeq_epi8(_mm256_and_si256(byte, bit), _mm256_setzero_si256());
}

TARGET_AVX2 __m256i move_avx2(__m256i state, __m256i stays, __m256i leaf, __m256i new_leaf) {
    __m256i moves = _mm256_andnot_si256(stays, _mm256_cmpeq_epi8(state, leaf));
    return _mm256_blendv_epi8(state, new_leaf, moves);
}

/* Unrolled early, or gcc would keep the state in memory. */
#define FOR_EACH_VECTOR UNROLL_8 for (int v = 0; v < REPLAY_VECTORS; v++)

TARGET_AVX2 void replay_avx2(const ReplayStep *steps, ptrdiff_t n_steps, const uint8_t *planes,
                             const uint8_t *category_sets, uint8_t *restrict leaves) {
    __m256i state[REPLAY_VECTORS]; /* few enough to stay in registers */
    __m256i new_leaf = _mm256_setzero_si256();
    FOR_EACH_VECTOR state[v] = _mm256_setzero_si256();
    /* A loop for each kind of split. With one, gcc hoists what they share out of registers. */
    for (const ReplayStep *step = steps, *end = steps + n_steps; step < end;) {
        for (; step < end && step->category_set < 0; step++) {
            const __m256i *bins = (const __m256i *)(planes + (ptrdiff_t)step->plane * REPLAY_ROWS);
            __m256i leaf = _mm256_set1_epi8((char)step->leaf);
            __m256i limit = _mm256_set1_epi8(step->limit);
            new_leaf = _mm256_add_epi8(new_leaf, _mm256_set1_epi8(1));
            FOR_EACH_VECTOR {
                __m256i stays = _mm256_cmpgt_epi8(limit, _mm256_loadu_si256(bins + v));
                state[v] = move_avx2(state[v], stays, leaf, new_leaf);
            }
        }
        for (; step < end && step->category_set >= 0; step++) {
            const __m256i *bins = (const __m256i *)(planes + (ptrdiff_t)step->plane * REPLAY_ROWS);
            const uint8_t *set = category_sets + (ptrdiff_t)step->category_set * 32;
            __m256i leaf = _mm256_set1_epi8((char)step->leaf);
            new_leaf = _mm256_add_epi8(new_leaf, _mm256_set1_epi8(1));
            FOR_EACH_VECTOR {
                __m256i stays = not_in_set_avx2(_mm256_loadu_si256(bins + v), set);
                state[v] = move_avx2(state[v], stays, leaf, new_leaf);
            }
        }
    }
    FOR_EACH_VECTOR _mm256_storeu_si256((__m256i *)leaves + v, state[v]);
}

#else
#define replay_avx2 replay_portable
#endif
