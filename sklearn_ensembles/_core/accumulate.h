/* Two things the histogram loop needs that Cython cannot spell. */
#pragma once

#include <stdint.h>

typedef int64_t SumsVector __attribute__((vector_size(16), aligned(8), may_alias));

/* Gradient, hessian and row count in one 128-bit add, which every 64-bit processor has. */
#define load_sums(from) (*(const SumsVector *)(from))
#define add_sums(to, sums) (*(SumsVector *)(to) += (sums))

#define prefetch(address) __builtin_prefetch(address)
