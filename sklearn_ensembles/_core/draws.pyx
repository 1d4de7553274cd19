"""Random draws for rows, each a function of the seed and the row's number."""

import numpy as np

from .common cimport row_t


def derive_seed(uint64_t seed, uint64_t index):
    """An independent seed for part `index` of the work that `seed` seeds."""
    return draw(seed, index)


def sample_rows(Py_ssize_t n_rows, double fraction, uint64_t seed):
    """Keep each row with probability `fraction`, and one at least. Returns (kept, left out)."""
    # Each row is written to both lists and counted in one, which needs no branch.
    cdef row_t[::1] kept = np.empty(n_rows, np.uint32)
    cdef row_t[::1] left_out = np.empty(n_rows, np.uint32)
    cdef uint64_t limit = <uint64_t>(fraction * 2.0 ** 53)
    cdef Py_ssize_t row, n_kept = 0
    with nogil:
        for row in range(n_rows):
            kept[n_kept] = row
            left_out[row - n_kept] = row
            n_kept += (draw(seed, row) >> 11) < limit
    if n_kept == 0:
        row = draw_below(seed, n_rows, n_rows)
        return np.array([row], np.uint32), np.delete(left_out, row)
    return kept.base[:n_kept], left_out.base[:n_rows - n_kept]


def uniform_draws(uint64_t seed, Py_ssize_t first_row, Py_ssize_t n_rows):
    """A number in [0, 1) for each of some consecutive rows. `sample_rows` uses the same draws."""
    cdef double[::1] draws = np.empty(n_rows)
    cdef Py_ssize_t i
    with nogil:
        for i in range(n_rows):
            draws[i] = (draw(seed, first_row + i) >> 11) * 2.0 ** -53
    return draws.base
