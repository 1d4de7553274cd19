"""Scratch memory for C structs."""

import numpy as np

from libc.stdint cimport uint8_t, uintptr_t

cdef Py_ssize_t CACHE_LINE = 64


cdef class Arena:
    """Owns zeroed blocks of memory, and frees them when it is itself collected."""

    def __cinit__(self):
        self.blocks = []

    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t item_size) except NULL:
        # NumPy raises MemoryError for us, and pages that are never touched cost nothing.
        cdef uint8_t[::1] block = np.zeros(count * item_size + CACHE_LINE + 1, np.uint8)
        self.blocks.append(block.base)
        return &block[CACHE_LINE - <uintptr_t>&block[0] % CACHE_LINE]
