/* Takes many walks through trees one level down. None waits for another, so that their cache
 * misses overlap.
 *
 * A walk stops when it reaches a leaf, or at a node that single precision cannot decide: value and
 * threshold are equal, or one is NaN. Stopped walks move to the other list.
 */
#pragma once

#include <math.h>
#include <stdint.h>

#include "instruction_sets.h"
#include "separate.h"

#define WALKS 128

typedef struct {
    float threshold; /* NaN for a category set */
    int32_t feature;
    int32_t children[2]; /* a node, or ~leaf */
} WalkNode;

/* With room for a vector past the end. */
typedef struct {
    int32_t node[WALKS + 8]; /* or ~leaf */
    int32_t row[WALKS + 8];  /* where its values start */
    int32_t slot[WALKS + 8]; /* where its leaf goes */
    int n;
} Walks;

static inline void append_walk(Walks *walks, int32_t node, int32_t row, int32_t slot, int counts) {
    walks->node[walks->n] = node, walks->row[walks->n] = row, walks->slot[walks->n] = slot;
    walks->n += counts;
}

static inline void descend_portable(const WalkNode *nodes, const float *values, Walks *active,
                                    Walks *stopped) {
    int32_t next[WALKS];
    int n = active->n;
    for (int i = 0; i < n; i++) {
        const WalkNode *node = nodes + active->node[i];
        float value = values[active->row[i] + node->feature];
        next[i] = node->children[value > node->threshold];
        if (!islessgreater(value, node->threshold)) next[i] = active->node[i];
    }
    active->n = stopped->n = 0;
    for (int i = 0; i < n; i++) {
        int stops = (next[i] < 0) | (next[i] == active->node[i]);
        append_walk(stopped, next[i], active->row[i], active->slot[i], stops);
        append_walk(active, next[i], active->row[i], active->slot[i], !stops);
    }
}

#if HAS_AVX2_VARIANT

TARGET_AVX2 __m256 load_nodes_avx2(const WalkNode *nodes, const int32_t *numbers) {
    return _mm256_loadu2_m128(&nodes[numbers[4]].threshold, &nodes[numbers[0]].threshold);
}

TARGET_AVX2 int append_chosen_avx2(Walks *walks, int n, __m256i node, __m256i row, __m256i slot,
                                   int mask) {
    store_chosen_avx2((uint32_t *)walks->node + n, node, mask);
    store_chosen_avx2((uint32_t *)walks->row + n, row, mask);
    store_chosen_avx2((uint32_t *)walks->slot + n, slot, mask);
    return n + __builtin_popcount(mask);
}

TARGET_AVX2 void descend_avx2(const WalkNode *nodes, const float *values, Walks *active,
                              Walks *stopped) {
    __m256 thresholds[WALKS / 8], lefts[WALKS / 8], rights[WALKS / 8];
    int32_t places[WALKS];
    float found[WALKS];
    int n = active->n, n_active = 0, n_stopped = 0;
    _mm256_storeu_si256((__m256i *)(active->node + n), _mm256_set1_epi32(active->node[0]));
    _mm256_storeu_si256((__m256i *)(active->row + n), _mm256_set1_epi32(active->row[0]));

    /* Three short loops keep more loads in flight than one long chain would. */
    for (int i = 0; i < n; i += 8) {
        const int32_t *at = active->node + i;
        __m256 a = load_nodes_avx2(nodes, at), b = load_nodes_avx2(nodes, at + 1);
        __m256 c = load_nodes_avx2(nodes, at + 2), d = load_nodes_avx2(nodes, at + 3);
        __m256 tests[2] = {_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d)};
        __m256 children[2] = {_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)};
        __m256i features = (__m256i)_mm256_shuffle_ps(tests[0], tests[1], 0xee);
        __m256i rows = _mm256_loadu_si256((const __m256i *)(active->row + i));
        _mm256_storeu_si256((__m256i *)(places + i), _mm256_add_epi32(rows, features));
        thresholds[i / 8] = _mm256_shuffle_ps(tests[0], tests[1], 0x44);
        lefts[i / 8] = _mm256_shuffle_ps(children[0], children[1], 0x44);
        rights[i / 8] = _mm256_shuffle_ps(children[0], children[1], 0xee);
    }
    for (int i = 0; i < n; i += 8)
        for (int j = i; j < i + 8; j++) found[j] = values[places[j]];
    for (int i = 0; i < n; i += 8) {
        __m256 value = _mm256_loadu_ps(found + i), threshold = thresholds[i / 8];
        __m256 goes_right = _mm256_cmp_ps(value, threshold, _CMP_GT_OQ);
        __m256 undecided = _mm256_cmp_ps(value, threshold, _CMP_EQ_UQ);
        __m256 next = _mm256_blendv_ps(lefts[i / 8], rights[i / 8], goes_right);
        next = _mm256_blendv_ps(next, _mm256_loadu_ps((float *)active->node + i), undecided);
        int lanes = n - i < 8 ? (1 << (n - i)) - 1 : 255;
        int stops = _mm256_movemask_ps(_mm256_or_ps(next, undecided));
        __m256i row = _mm256_loadu_si256((const __m256i *)(active->row + i));
        __m256i slot = _mm256_loadu_si256((const __m256i *)(active->slot + i));
        n_stopped = append_chosen_avx2(stopped, n_stopped, (__m256i)next, row, slot, lanes & stops);
        n_active = append_chosen_avx2(active, n_active, (__m256i)next, row, slot, lanes & ~stops);
    }
    active->n = n_active, stopped->n = n_stopped;
}

#else
#define descend_avx2 descend_portable
#endif
