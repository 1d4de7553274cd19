/* Takes many walks through trees a few levels down. None waits for another, so that their cache
 * misses overlap.
 *
 * A walk stops when it reaches a leaf, or at a node that single precision cannot decide: value and
 * threshold are equal, or one is NaN. It then repeats its last step, which is cheaper than leaving
 * at once, and moves to the other list after the last level.
 */
#pragma once

#include <stdint.h>

#include "compiler.h"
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

static inline void descend_portable(const WalkNode *nodes, const float *values, int n_levels,
                                    Walks *active, Walks *stopped) {
    int32_t next[WALKS];
    int n = active->n;
    for (int level = 0; level < n_levels; level++)
        for (int i = 0; i < n; i++) {
            if (level > 0) active->node[i] = next[i] < 0 ? active->node[i] : next[i];
            const WalkNode *node = nodes + active->node[i];
            float value = values[active->row[i] + node->feature];
            next[i] = node->children[value > node->threshold];
            if (!is_below_or_above(value, node->threshold)) next[i] = active->node[i];
        }
    active->n = stopped->n = 0;
    for (int i = 0; i < n; i++) {
        int stops = (next[i] < 0) | (next[i] == active->node[i]);
        append_walk(stopped, next[i], active->row[i], active->slot[i], stops);
        append_walk(active, next[i], active->row[i], active->slot[i], !stops);
    }
}

#if HAS_AVX2_VARIANT

/* The nodes that eight walks are at. */
typedef struct {
    __m256 threshold, left, right;
    uint32_t place[8]; /* of the value to compare */
} EightNodes;

TARGET_AVX2 __m256i load_eight_avx2(const int32_t *numbers) {
    return _mm256_loadu_si256((const __m256i *)numbers);
}

TARGET_AVX2 __m256 load_two_nodes_avx2(const WalkNode *nodes, const int32_t *numbers) {
    return _mm256_loadu2_m128(&nodes[(uint32_t)numbers[4]].threshold,
                              &nodes[(uint32_t)numbers[0]].threshold);
}

TARGET_AVX2 void load_nodes_avx2(const WalkNode *nodes, const int32_t *numbers, const int32_t *rows,
                                 EightNodes *out) {
    __m256 a = load_two_nodes_avx2(nodes, numbers), b = load_two_nodes_avx2(nodes, numbers + 1);
    __m256 c = load_two_nodes_avx2(nodes, numbers + 2), d = load_two_nodes_avx2(nodes, numbers + 3);
    __m256 tests[2] = {_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d)};
    __m256 children[2] = {_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)};
    __m256i features = (__m256i)_mm256_shuffle_ps(tests[0], tests[1], 0xee);
    _mm256_storeu_si256((__m256i *)out->place, _mm256_add_epi32(load_eight_avx2(rows), features));
    out->threshold = _mm256_shuffle_ps(tests[0], tests[1], 0x44);
    out->left = _mm256_shuffle_ps(children[0], children[1], 0x44);
    out->right = _mm256_shuffle_ps(children[0], children[1], 0xee);
}

/* The gather instruction is slower than this on many processors. */
TARGET_AVX2 __m256 load_values_avx2(const float *values, const uint32_t *at) {
    return _mm256_setr_ps(values[at[0]], values[at[1]], values[at[2]], values[at[3]],
                          values[at[4]], values[at[5]], values[at[6]], values[at[7]]);
}

/* The child that each walk goes to, or -1 for those that are undecided. */
TARGET_AVX2 __m256 choose_children_avx2(const EightNodes *at, const float *values,
                                        __m256 *undecided) {
    __m256 value = load_values_avx2(values, at->place);
    __m256 goes_right = _mm256_cmp_ps(value, at->threshold, _CMP_GT_OQ);
    *undecided = _mm256_cmp_ps(value, at->threshold, _CMP_EQ_UQ);
    return _mm256_or_ps(_mm256_blendv_ps(at->left, at->right, goes_right), *undecided);
}

TARGET_AVX2 int append_chosen_avx2(Walks *walks, int n, __m256i node, __m256i row, __m256i slot,
                                   int mask) {
    store_chosen_avx2((uint32_t *)walks->node + n, node, mask);
    store_chosen_avx2((uint32_t *)walks->row + n, row, mask);
    store_chosen_avx2((uint32_t *)walks->slot + n, slot, mask);
    return n + count_bits(mask);
}

TARGET_AVX2 void descend_avx2(const WalkNode *nodes, const float *values, int n_levels,
                              Walks *active, Walks *stopped) {
    EightNodes at[WALKS / 8];
    __m256 undecided;
    int n = active->n, n_active = 0, n_stopped = 0;
    _mm256_storeu_si256((__m256i *)(active->node + n), _mm256_set1_epi32(active->node[0]));
    _mm256_storeu_si256((__m256i *)(active->row + n), _mm256_set1_epi32(active->row[0]));

    /* Two short loops keep more loads in flight than one long chain would. */
    for (;;) {
        for (ptrdiff_t i = 0, k = 0; i < n; i += 8, k++)
            load_nodes_avx2(nodes, active->node + i, active->row + i, at + k);
        if (--n_levels == 0) break;
        for (ptrdiff_t i = 0, k = 0; i < n; i += 8, k++) {
            float *node = (float *)active->node + i;
            __m256 next = choose_children_avx2(at + k, values, &undecided);
            _mm256_storeu_ps(node, _mm256_blendv_ps(next, _mm256_loadu_ps(node), next));
        }
    }
    for (ptrdiff_t i = 0, k = 0; i < n; i += 8, k++) {
        __m256 next = choose_children_avx2(at + k, values, &undecided);
        int stops = _mm256_movemask_ps(next), lanes = n - i < 8 ? (1 << (n - i)) - 1 : 255;
        next = _mm256_blendv_ps(next, (__m256)load_eight_avx2(active->node + i), undecided);
        __m256i row = load_eight_avx2(active->row + i), slot = load_eight_avx2(active->slot + i);
        n_stopped = append_chosen_avx2(stopped, n_stopped, (__m256i)next, row, slot, lanes & stops);
        n_active = append_chosen_avx2(active, n_active, (__m256i)next, row, slot, lanes & ~stops);
    }
    active->n = n_active, stopped->n = n_stopped;
}

#else
#define descend_avx2 descend_portable
#endif
