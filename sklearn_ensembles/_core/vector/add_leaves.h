/* Adds the leaf values of several trees to a block of rows, tree by tree in order.
 *
 * A row's scores stay in registers for all those trees, and one add serves two outputs.
 */
#pragma once

#include "replay.h"

#define TREES_AT_ONCE 8

typedef struct {
    const double *values[TREES_AT_ONCE]; /* each with shape (n_leaves, width) */
    uint8_t leaves[TREES_AT_ONCE][REPLAY_ROWS];
    ptrdiff_t width;
} ReachedLeaves;

ALWAYS_INLINE void add_rows(const ReachedLeaves *restrict reached, ptrdiff_t width, ptrdiff_t n,
                            double *restrict scores, ptrdiff_t stride) {
    for (ptrdiff_t row = 0; row < n; row++) {
        const double *values[TREES_AT_ONCE];
        for (int tree = 0; tree < TREES_AT_ONCE; tree++)
            values[tree] = reached->values[tree] + reached->leaves[tree][row] * width;
        for (ptrdiff_t k = 0; k + 1 < width; k += 2) {
            double *first = scores + k * stride + row, *second = first + stride;
            TwoDoubles sums = {*first, *second};
            for (int tree = 0; tree < TREES_AT_ONCE; tree++)
                sums = add_doubles(sums, *(const TwoDoubles *)(values[tree] + k));
            *first = lane_of(sums, 0), *second = lane_of(sums, 1);
        }
        if (width & 1) {
            double *last = scores + (width - 1) * stride + row, sum = *last;
            for (int tree = 0; tree < TREES_AT_ONCE; tree++) sum += values[tree][width - 1];
            *last = sum;
        }
    }
}

static void add_leaves(const ReachedLeaves *reached, ptrdiff_t n, double *scores,
                       ptrdiff_t stride) {
    if (reached->width == 1)
        add_rows(reached, 1, n, scores, stride);
    else
        add_rows(reached, reached->width, n, scores, stride);
}
