/* Brings memory into cache by reading it. A processor drops prefetch hints that come in a burst,
 * but not loads, and loads whose results nothing waits for still overlap. */
#pragma once

#include <stddef.h>

#define CACHE_LINE_BYTES 64

static inline void fetch(const void *start, ptrdiff_t n_bytes) {
    for (ptrdiff_t i = 0; i < n_bytes; i += CACHE_LINE_BYTES)
        (void)((const volatile char *)start)[i];
}
