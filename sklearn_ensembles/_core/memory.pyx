"""Scratch memory for C structs."""

import numpy as np

from libc.stdint cimport uint8_t, uintptr_t

from .vector.simd cimport CACHE_LINE_BYTES


# AddressSanitizer is told where a block really ends. The spare bytes keep the block out of
# NumPy's cache of small arrays, which would hand it out again with the marks still on it.
cdef extern from *:
    """
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #define SPARE_BYTES 1024
    #define forbid(start, size) __asan_poison_memory_region(start, size)
    #else
    #define SPARE_BYTES 1
    #define forbid(start, size) ((void)0)
    #endif
    """
    enum: SPARE_BYTES
    void forbid(void*, size_t)


cdef class Arena:
    """Owns zeroed blocks of memory, and frees them when it is itself collected."""

    def __cinit__(self):
        self.blocks = []

    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t item_size) except NULL:
        # NumPy raises MemoryError for us, and pages that are never touched cost nothing.
        cdef Py_ssize_t n_bytes = count * item_size + CACHE_LINE_BYTES + SPARE_BYTES
        cdef uint8_t[::1] block = np.zeros(n_bytes, np.uint8)
        cdef Py_ssize_t before = CACHE_LINE_BYTES - <uintptr_t>&block[0] % CACHE_LINE_BYTES
        self.blocks.append(block.base)
        forbid(&block[0], before)
        forbid(&block[before + count * item_size], SPARE_BYTES)
        return &block[before]
